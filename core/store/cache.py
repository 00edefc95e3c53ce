"""Results that can be computed again, as bytes under string keys.

A cache that is full or unreachable only makes pages slower.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import diskcache

if TYPE_CHECKING:
    from redis import Redis

_MOST_BYTES = 2**30
_LIFE_IN_REDIS = timedelta(days=7)


class Cache(ABC):
    _backend: Any
    _faults: tuple[type[Exception], ...]

    def remember(self, key: str, compute: Callable[[], bytes]) -> bytes:
        """The bytes under ``key``, computed and kept if they are not there."""
        with suppress(*self._faults):
            if (value := self._get(key)) is not None:
                return value
        value = compute()
        with suppress(*self._faults):
            self._set(key, value)
        return value

    def close(self) -> None:
        self._backend.close()

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def _get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def _set(self, key: str, value: bytes) -> None: ...


class DiskCache(Cache):
    _faults = OSError, sqlite3.OperationalError, diskcache.Timeout

    def __init__(self, folder: Path) -> None:
        # Every value is a file of its own, so that clearing leaves nothing in the index's journal.
        self._backend = diskcache.Cache(str(folder), size_limit=_MOST_BYTES, disk_min_file_size=0)

    def clear(self) -> None:
        self._backend.clear(retry=True)

    def _get(self, key: str) -> bytes | None:
        return self._backend.get(key)

    def _set(self, key: str, value: bytes) -> None:
        self._backend.set(key, value)


class RedisCache(Cache):
    def __init__(self, url: str, *, prefix: str) -> None:
        from redis import RedisError

        self._backend, self._prefix, self._faults = connect_redis(url), prefix, (RedisError,)

    def clear(self) -> None:
        for key in self._backend.scan_iter(f"{self._prefix}*", count=1000):
            self._backend.delete(key)

    def _get(self, key: str) -> bytes | None:
        return self._backend.get(self._prefix + key)

    def _set(self, key: str, value: bytes) -> None:
        self._backend.set(self._prefix + key, value, ex=_LIFE_IN_REDIS)


def connect_redis(url: str) -> "Redis":
    """A client that gives up quickly. The library is loaded only where Redis is used."""
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return Redis.from_url(
        url, socket_connect_timeout=1, socket_timeout=2, retry=Retry(NoBackoff(), 1)
    )


def redis_problem(url: str) -> str:
    """Why Redis does not answer, or nothing if it does."""
    from redis import RedisError

    try:
        with connect_redis(url) as redis:
            redis.ping()
    except RedisError as error:
        return str(error)
    return ""
