"""Signing in through the hospital's OpenID Connect provider, by the code flow with PKCE."""

import logging

import flask
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import request
from flask.typing import ResponseReturnValue
from requests import RequestException

from marrowmap.app.sign_in import admit, form
from marrowmap.app.site import Site
from marrowmap.core.logs import log_fault
from marrowmap.core.store import accounts, audit

_START, _RETURN = "/sign-in/provider", "/sign-in/return"
_FAILED = "Single sign-on did not succeed. Try again, or tell an administrator."
logger = logging.getLogger(__name__)


def register(site: Site) -> None:
    environment, issuer = site.environment, site.environment.oidc_issuer
    assert issuer is not None
    provider = OAuth(site.flask).register(
        "provider",
        client_id=environment.oidc_client_id,
        client_secret=environment.oidc_client_secret,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": 10,
        },
    )

    @site.public_route(_START)
    def start() -> ResponseReturnValue:
        flask.session["next"] = request.args.get("next", "")
        try:
            # Or on a shared computer, the provider would let the next person in as the last.
            return provider.authorize_redirect(site.address(_RETURN), prompt="login")
        except RequestException as error:
            log_fault(logger, "reaching MARROWMAP_OIDC_ISSUER", error)
            return form(site, "sign-in", _FAILED), 502

    @site.public_route(_RETURN)
    def finish() -> ResponseReturnValue:
        try:
            claims = provider.authorize_access_token()["userinfo"]
        except (AuthlibBaseError, RequestException, KeyError) as error:
            log_fault(logger, "single sign-on", error)
            return form(site, "sign-in", _FAILED), 401
        claim = environment.oidc_name_claim
        unproven = claim == "email" and claims.get("email_verified") in (False, "false")
        name = "" if unproven else str(claims.get(claim, ""))
        with site.store.session() as db:
            if user := accounts.vouched_user(db, issuer=issuer, subject=claims["sub"], name=name):
                return admit(db, user, flask.session.get("next", ""))
            audit.record(db, name[:100], "refused", "single sign-on", "has no account for it")
        problem = f"There is no account for “{name}” here. Ask an administrator for one."
        return form(site, "sign-in", problem), 403
