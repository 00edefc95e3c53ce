"""Numbers and lists in words, the same on the page, in reports and on the command line."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np


def percent(value: float, digits: int = 2) -> str:
    """``value``, already in percent, to ``digits`` significant figures and never as 1e-05.

    >>> percent(0.004321), percent(54.3, 3)
    ('0.0043%', '54.3%')
    """
    return f"{np.format_float_positional(value, digits, fractional=False, trim='-')}%"


def count(number: int, noun: str, plural: str = "") -> str:
    """
    >>> count(1, "file"), count(1200, "cell")
    ('1 file', '1,200 cells')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def shorten(text: str, most: int) -> str:
    """Cut the middle out of ``text``, since identifiers tend to differ at either end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def natural_order(text: str) -> list[str]:
    """A sort key that puts P2 before P10."""
    return [part.rjust(20, "0") if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def day(time: datetime) -> str:
    """The date in the server's time zone."""
    return f"{time.astimezone():%Y-%m-%d}"


def moment(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def listing(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
