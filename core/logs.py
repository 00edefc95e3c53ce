"""Logging that holds no patient data.

A message from a library, a warning or an exception may quote a file's name, a query or a row. So
only the project's own messages are logged in words; of the rest, the log says where they arose.
"""

import logging
import sys
import threading
import traceback
import warnings

_logger = logging.getLogger(__name__)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_withhold_foreign_text)
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A page load queues its scripts.
    warnings.showwarning = lambda _text, kind, file, line, *_: _logger.warning(
        "%s at %s:%s", kind.__name__, file, line
    )
    sys.excepthook = lambda _kind, error, _stack: log_fault(_logger, "the main thread", error)
    threading.excepthook = lambda end: log_fault(_logger, "a thread", end.exc_value or Exception())


def log_fault(logger: logging.Logger, where: str, error: BaseException) -> None:
    """Log the exception's type and stack, but not its message."""
    logger.error("%s", _describe(where, error))


def _describe(where: str, error: BaseException) -> str:
    stack = "".join(traceback.format_tb(error.__traceback__))
    return f"{type(error).__name__} in {where}\n{stack}"


def _withhold_foreign_text(record: logging.LogRecord) -> bool:
    error = record.exc_info and record.exc_info[1]
    if error or not record.name.startswith("marrowmap."):
        where = f"{record.name} at {record.pathname}:{record.lineno}"
        record.msg = _describe(where, error) if error else f"A message from {where}"
        record.args, record.exc_info, record.exc_text = (), None, None
    return True
