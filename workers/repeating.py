"""Chores that are done again and again, and must outlast a full disk or a lost connection."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from marrowmap.core.logs import log_fault

_PAUSE_AFTER_FAULT = 1.0
logger = logging.getLogger(__name__)


def repeat(chore: Callable[[], None], name: str, *, every: float, until: threading.Event) -> None:
    """Call ``chore`` every so many seconds. A run of failures is logged once, under ``name``."""
    failing = False
    while True:
        try:
            chore()
        except Exception as error:
            if not failing:
                log_fault(logger, f"{name}, which will be tried again", error)
            failing = True
        else:
            failing = False
        if until.wait(max(every, _PAUSE_AFTER_FAULT) if failing else every):
            return


@contextmanager
def repeating(chore: Callable[[], None], name: str, *, every: float) -> Iterator[None]:
    """``repeat`` on a thread, while the block runs."""
    ended = threading.Event()
    thread = threading.Thread(
        target=lambda: repeat(chore, name, every=every, until=ended), daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
