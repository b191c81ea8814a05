"""A date, such as a birthday, as something to search for in any of the ways that people write it."""

import datetime
import re
from contextlib import suppress

from tui_eval.privacy.spelling import skeleton

_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00:?00)?)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_ORDINAL_ENDINGS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


def dates_in(value: str) -> list[datetime.date]:
    """The days that a value may stand for. There are two for 03/04/1984, and none if it is no date."""
    readings = []
    if found := _YEAR_FIRST.fullmatch(value):
        readings = [found.groups()]
    elif found := _YEAR_LAST.fullmatch(value):
        readings = [found.group(3, 2, 1), found.group(3, 1, 2)]
    dates = []
    for year, month, day in readings:
        with suppress(ValueError):
            dates.append(datetime.date(int(year), int(month), int(day)))
    return dates


def skeletons_of(date: datetime.date) -> set[str]:
    year = str(date.year)
    forms = set()
    for day, month in ((date.day, date.month), (f"{date.day:02}", f"{date.month:02}")):
        forms |= {f"{year}{month}{day}", f"{day}{month}{year}", f"{month}{day}{year}"}
        forms.add(f"{year}年{month}月{day}")
    name = _MONTHS[date.month - 1]
    ordinal = f"{date.day}{_ORDINAL_ENDINGS.get(date.day, 'th')}"
    for month in (name, name[:3]):
        for day in (date.day, f"{date.day:02}", ordinal):
            forms |= {f"{day}{month}{year}", f"{month}{day}{year}"}
    return forms | {f"{ordinal}of{name}{year}"}


def is_date(written: str, dates: list[datetime.date]) -> bool:
    """For text that has the skeleton of one of the dates. Its digits alone cannot tell 1/11 from 11/1."""
    digits = skeleton(written)
    if not digits.isdecimal():
        return True
    if written.isdecimal():
        return len(digits) == len("19840317")
    evened = re.sub(r"\W{1,3}", "-", written)
    return not set(dates).isdisjoint(dates_in(evened))
