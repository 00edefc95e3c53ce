"""Logging that holds no patient data."""

import logging
import traceback


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A page load queues its scripts.


def log_fault(logger: logging.Logger, where: str, error: BaseException) -> None:
    """Log the exception's type and stack, but not its message, which may quote a patient's data."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s in %s\n%s", type(error).__name__, where, stack)
