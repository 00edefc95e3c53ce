"""How this installation runs, from its ``MARROWMAP_`` variables. None is needed on a laptop."""

import os
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from marrowmap.core.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost")
_PREFIX = "MARROWMAP_"


class Environment(BaseSettings):
    """docs/deployment.md describes each setting."""

    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("marrowmap"))
    database_url: str | None = Field(None, repr=False)
    redis_url: str | None = Field(None, repr=False)
    host: str = LOOPBACK[0]
    port: int = Field(8050, ge=0, le=65535)
    url: str | None = None
    idle_minutes: float = Field(30, gt=0, le=24 * 60)
    import_roots: Annotated[tuple[Path, ...], NoDecode] = ()
    settle_seconds: float = Field(30, gt=0, le=3600)
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    oidc_name_claim: str = "preferred_username"

    @property
    def host_names(self) -> list[str]:
        """The names that the server answers to."""
        return [*LOOPBACK, *filter(None, [urlsplit(self.url or "").hostname])]

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url or "").scheme == "https"

    @field_validator("database_url")
    @classmethod
    def _postgresql(cls, url: str | None) -> str | None:
        return url and _check_url(url, ("postgresql", "postgres"), "user@host/database")

    @field_validator("redis_url")
    @classmethod
    def _redis(cls, url: str | None) -> str | None:
        return url and _check_url(url, ("redis", "rediss"), ":password@host:6379/0")

    @field_validator("url", "oidc_issuer")
    @classmethod
    def _safe_for_passwords(cls, url: str | None) -> str | None:
        if url and not (url.startswith("http://") and urlsplit(url).hostname in LOOPBACK):
            _check_url(url, ("https",), "name.hospital.example")
        return url

    @field_validator("url")
    @classmethod
    def _whole_site(cls, url: str | None) -> str | None:
        if url and any(urlsplit(url.rstrip("/"))[2:]):
            raise ValueError("MarrowMap needs a host name of its own, with no path after it")
        return url and url.rstrip("/")

    @field_validator("import_roots", mode="before")
    @classmethod
    def _folders(cls, given: Any) -> tuple[Path, ...]:
        names = filter(None, given.split(os.pathsep)) if isinstance(given, str) else given
        roots = list(map(Path, names))
        for root in roots:
            if not (root.is_absolute() and root.is_dir()):
                raise ValueError(f"{root} is not the full path of a folder that exists")
        return tuple(root.resolve() for root in roots)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.host not in LOOPBACK and not self.url:
            raise ValueError(f"{_PREFIX}HOST needs {_PREFIX}URL, the address that users will open")
        provider = self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret
        if any(provider) and not all(provider):
            raise ValueError(
                f"Single sign-on needs all of {_PREFIX}OIDC_ISSUER, {_PREFIX}OIDC_CLIENT_ID "
                f"and {_PREFIX}OIDC_CLIENT_SECRET"
            )
        home = self.home.resolve()
        if any(home.is_relative_to(r) or r.is_relative_to(home) for r in self.import_roots):
            raise ValueError(f"{_PREFIX}IMPORT_ROOTS must not overlap the store's folder, {home}")
        return self


def read_environment(**options: Any) -> Environment:
    """The checked settings. ``options``, from the command line, take precedence unless None."""
    known = {_PREFIX + name.upper() for name in Environment.model_fields}
    for name in os.environ:
        if name.startswith(_PREFIX) and name not in known:  # Or a misspelling would go unnoticed.
            raise InputError(f"{name} is not a setting. These are: {', '.join(sorted(known))}.")
    try:
        return Environment(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        # The values are left out, since some are passwords.
        problems = (
            "".join(f"{_PREFIX}{str(name).upper()}: " for name in problem["loc"][:1])
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        )
        raise InputError(".\n".join(problems) + ".") from None


def _check_url(url: str, schemes: tuple[str, ...], example: str) -> str:
    wanted = f"it must look like {schemes[0]}://{example}, with special characters %-encoded"
    try:
        parts = urlsplit(url)
        usable = parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.query)
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(wanted)
    return url
