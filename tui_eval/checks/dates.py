"""An ISO date, as an answer in English may write it."""

import datetime
import re
from contextlib import suppress

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "(?-i:May|MAY)", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)


def find_date_in_words(wanted: str, text: str) -> str | None:
    """The first excerpt that names the day and month of `wanted`, and no other year."""
    date = _iso_date(wanted)
    if date is None:
        return None
    day = rf"0?{date.day}(?:st|nd|rd|th)?"
    month = _MONTHS[date.month - 1]
    day_and_month = rf"\b(?:{month}\.?\s{day}|{day}\s(?:of\s)?{month})\b"
    for match in re.finditer(rf"{day_and_month}(?:\.?,?\s(\d{{4}})\b)?", text, re.IGNORECASE):
        if match[1] in (None, str(date.year)):
            return match[0]
    return None


def _iso_date(text: str) -> datetime.date | None:
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return datetime.date.fromisoformat(text)
    return None
