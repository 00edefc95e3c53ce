"""Spreading work over the cores.

Kernels are compiled with ``nogil=True`` and run on plain threads. numba's own ``parallel=True`` is
avoided: its default pool aborts when two of the server's threads enter it at once.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_POOL_NAME = "marrowmap-pool"


def map_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like ``map``, on every core, in order, with only a few results held at a time.

    A call from inside another runs serially, so nesting never oversubscribes the cores.
    """
    if CORES == 1 or threading.current_thread().name.startswith(_POOL_NAME):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(CORES, _POOL_NAME) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_rows(function: Callable[[slice], R], rows: int, *, least: int = 32_768) -> list[R]:
    """Call ``function`` on a slice of ``range(rows)`` per core, of ``least`` rows or more."""
    parts = max(1, min(CORES, rows // least))
    slices = [slice(rows * i // parts, rows * (i + 1) // parts) for i in range(parts)]
    return [function(slices[0])] if parts == 1 else list(map_threads(function, slices))
