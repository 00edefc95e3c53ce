"""Results that can be computed again, as bytes under string keys."""

from collections.abc import Callable
from pathlib import Path

import diskcache

_MOST_BYTES = 2**30


class Cache:
    def __init__(self, folder: Path) -> None:
        self._disk = diskcache.Cache(str(folder), size_limit=_MOST_BYTES)

    def remember(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """The bytes under ``key``, computed and kept if they are not there."""
        value = self._disk.get(key)
        if value is None:
            value = compute()
            self._disk.set(key, value)
        return value

    def close(self) -> None:
        self._disk.close()
