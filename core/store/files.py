"""Where the store keeps files. Each is named for its content or its inputs, and never changes."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marrowmap.core.atomic import atomic_write


class Files:
    def __init__(self, home: Path) -> None:
        self._home = home

    def upload(self, token: str) -> Path:
        """A file that is arriving, or waits to be read."""
        return self._folder("uploads") / token

    def original(self, sha256: str) -> Path:
        """A file exactly as the lab gave it."""
        return self._folder("originals") / sha256

    def model(self, key: str) -> Path:
        """The folder of a fitted model, such as an atlas."""
        return self._folder("models") / key

    def keep_original(self, path: Path, sha256: str) -> None:
        """Add ``path`` to the originals. It is left in place, for a job that has to start again."""
        if not self.original(sha256).exists():
            with path.open("rb") as source, atomic_write(self.original(sha256)) as target:
                shutil.copyfileobj(source, target, 2**22)

    def save_array(self, key: str, name: str, array: NDArray[Any]) -> None:
        with atomic_write(self._folder("arrays") / f"{key}.{name}.npy") as stream:
            np.save(stream, array, allow_pickle=False)

    def array(self, key: str, name: str) -> NDArray[Any]:
        """A saved array, mapped read-only rather than read."""
        return np.asarray(np.load(self._folder("arrays") / f"{key}.{name}.npy", mmap_mode="r"))

    def delete_arrays(self, key: str) -> None:
        for path in self._folder("arrays").glob(f"{key}.*"):
            path.unlink(missing_ok=True)

    def _folder(self, name: str) -> Path:
        folder = self._home / name
        folder.mkdir(exist_ok=True)
        return folder
