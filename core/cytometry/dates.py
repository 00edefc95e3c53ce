"""Dates as people and instruments write them."""

import datetime
import re
import unicodedata

from marrowmap.core.cytometry.reading import quoted
from marrowmap.core.errors import InputError

# English, French, German, Spanish, Italian, Dutch and Portuguese, without accents.
_MONTHS = (
    "january janvier januar janner enero gennaio januari janeiro",
    "february fevrier februar febrero febbraio februari fevereiro",
    "march mars marz maerz mrz marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juin juni junio giugno junho",
    "july juillet juli julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october octobre oktober octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dicembre dezembro",
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(r"(?:t|,? +)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?(\d\d)?)?$")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b")
_SHORT = re.compile(r"[0-3]\d-(0\d|1[0-2])-([0-2]\d|3[01])\b")  # 24-03-15: either end is a year.
_EXCEL_EPOCH = datetime.date(1899, 12, 30)
_YEARS = range(1950, 2100)


class AmbiguousDateError(InputError):
    """A date such as 03/04/2024. Ask the user, and read again with ``day_first``."""

    def __init__(self, message: str, *, example: str = "") -> None:
        super().__init__(message)
        self.example = example


def parse_date(text: str, *, day_first: bool | None = None) -> datetime.date | None:
    """Read a date; None if blank. ``day_first`` settles the order in one such as 03/04/2024."""
    if not text.strip():
        return None
    readings = date_readings(text)
    if day_first is not None and day_first in readings:
        return readings[day_first]
    if not readings:
        if _SHORT.match(text.strip()):
            raise InputError(f"{quoted(text)} does not show its year. Write it like 2024-03-31.")
        raise InputError(f"{quoted(text)} is not a date. Write it like 2024-03-31.")
    if day_first is not None:
        order = "day" if day_first else "month"
        raise InputError(
            f"{quoted(text)} is not a date with the {order} first. Write it like 2024-03-31."
        )
    if len(dates := set(readings.values())) > 1:
        one, other = (f"{date.day} {date:%B %Y}" for date in readings.values())
        raise AmbiguousDateError(
            f"{quoted(text)} could be {one} or {other}. Write dates like 2024-03-31 or, for a "
            "whole sheet, say whether the day comes first.",
            example=text.strip(),
        )
    return dates.pop()


def date_readings(text: str) -> dict[bool, datetime.date]:
    """What ``text`` means if days come first (True) and if months do (False), where it can."""
    text = unicodedata.normalize("NFKD", text[:100].casefold()).replace("\u2013", "-")
    text = " ".join(re.sub("[\u0300-\u036f]", "", text).split())
    text = _FILLER.sub(" ", _TIME.sub("", _WEEKDAY.sub("", text)))
    if re.fullmatch(r"[3-5][0-9]{4}(\.[0-9]+)?", text):  # A date that lost its format in Excel.
        return dict.fromkeys((True, False), _EXCEL_EPOCH + datetime.timedelta(int(text[:5])))
    if re.fullmatch("[0-9]{8}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    if _SHORT.match(text):
        return {}
    parts = re.findall("[0-9]+|[a-z]+", text)
    if len(parts) != 3 or re.search("[^0-9a-z ./,'-]", text):
        return {}
    a, b, c = parts
    if len(a) == 4 and a.isdigit():
        orders = [(a, b, c)] * 2
    elif a.isalpha():
        orders = [(c, a, b)] * 2
    elif b.isalpha():
        orders = [(c, b, a)] * 2
    else:
        orders = [(c, b, a), (c, a, b)]
    dates = zip((True, False), (_date(*order) for order in orders), strict=True)
    return {day_first: date for day_first, date in dates if date}


def _date(year: str, month: str, day: str) -> datetime.date | None:
    if month.isalpha():
        named = [
            str(number)
            for number, names in enumerate(_MONTHS, 1)
            if len(month) >= 3 and any(name.startswith(month) for name in names.split())
        ]
        month = named[0] if len(named) == 1 else ""
    try:
        if len(year) == 2:
            year = f"{19 if int(year) >= 69 else 20}{year}"  # As POSIX has it.
        date = datetime.date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return date if date.year in _YEARS else None
