"""Where the store keeps files. Each is named for its content or its inputs, and never changes."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marrowmap.core.atomic import atomic_write
from marrowmap.core.errors import InputError

DELETED = "deleted"
"""Starts the hash or key in a row that is all that is left of a deleted patient."""
LASTING = ("uploads", "originals", "arrays", "models")
"""The folders that a backup holds."""
_LONGEST_PAUSE = 600
"""Seconds for which a file that is still being written may go unchanged."""


class Files:
    def __init__(self, home: Path) -> None:
        self._home = home

    def upload(self, token: str) -> Path:
        """A file that is arriving, or waits to be read."""
        return self.folder("uploads") / token

    def original(self, sha256: str) -> Path:
        """A file exactly as the lab gave it."""
        return self.folder("originals") / sha256

    def model(self, key: str) -> Path:
        """The folder of a fitted model, such as an atlas."""
        return self.folder("models") / key

    def keep_original(self, path: Path, sha256: str) -> None:
        """Add ``path`` to the originals. It is left in place, for a job that has to start again."""
        if not self.original(sha256).exists():
            with path.open("rb") as source, atomic_write(self.original(sha256)) as target:
                shutil.copyfileobj(source, target, 2**22)

    def save_array(self, key: str, name: str, array: NDArray[Any]) -> None:
        with atomic_write(self.folder("arrays") / f"{key}.{name}.npy") as stream:
            np.save(stream, array, allow_pickle=False)

    def array(self, key: str, name: str) -> NDArray[Any]:
        """A saved array, mapped read-only rather than read."""
        if key.startswith(DELETED):
            raise InputError("This rests on a patient who has since been deleted. Build it again.")
        return np.asarray(np.load(self.folder("arrays") / f"{key}.{name}.npy", mmap_mode="r"))

    def delete_arrays(self, key: str) -> None:
        for path in self.folder("arrays").glob(f"{key}.*"):
            path.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        """Remove whatever goes by this token, hash or key."""
        assert name.isalnum()
        self.upload(name).unlink(missing_ok=True)
        self.original(name).unlink(missing_ok=True)
        self.delete_arrays(name)
        for folder in self.model(name), self.upload(f"{name}.unpacked"):
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)

    def remove_abandoned(self) -> None:
        """Remove the half-written files that killed processes have left."""
        for name in LASTING:
            for path in self.folder(name).rglob("*.partial"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > _LONGEST_PAUSE:
                        path.unlink()

    def lasting(self) -> Iterator[str]:
        """The finished files that belong in a backup, as paths from the store's folder."""
        for name in LASTING:
            for parent, _, files in os.walk(self._home / name):
                paths = (Path(parent, file) for file in files if not file.endswith(".partial"))
                yield from (path.relative_to(self._home).as_posix() for path in paths)

    def size(self, folder: str) -> int:
        """The bytes in one of the store's folders."""
        total = 0
        for parent, _, names in os.walk(self._home / folder):
            for name in names:
                with suppress(FileNotFoundError):
                    total += Path(parent, name).stat().st_size
        return total

    def folder(self, name: str) -> Path:
        folder = self._home / name
        folder.mkdir(0o700, exist_ok=True)
        return folder
