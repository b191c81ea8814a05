"""Refuses a number that could not be scored once it is locked."""

import re
from collections.abc import Mapping

from tui_eval.datasets.canonical import canonical, plain_text
from tui_eval.datasets.columns import EntryError
from tui_eval.model.artifact import plain_number
from tui_eval.model.record import Json
from tui_eval.model.values import shown

_WITH_COMMA = re.compile(r"[-+]?[0-9][0-9.]*(,[0-9]+)+(\.[0-9]+)?")
_NEVER_NUMBERS = ("id", "stage", "unit")


def _refusal(field: str, text: str) -> EntryError:
    # The comma is not read, because 1,200 is 1.2 in one country and 1200 in another.
    return EntryError(
        f"has the {field} {shown(text)}, which is not a plain number and cannot be scored.",
        "Write it like 1200.5, with a decimal point, and with no thousands separator or unit.",
    )


def _check_number(record: Mapping[str, Json], field: str) -> None:
    if (value := record.get(field)) is None:
        return
    text = plain_text(value) or canonical(value)
    if plain_number(text) is None:
        raise _refusal(field, text)


def check_cells(record: Mapping[str, str]) -> None:
    """Check the record of one spreadsheet row, in which any further field may be a number."""
    _check_number(record, "value")
    for field, text in record.items():
        if field not in _NEVER_NUMBERS and _WITH_COMMA.fullmatch(text):
            raise _refusal(field, text)


def check_records(answer: Json) -> None:
    """Check an answer that has the shape of an artifact."""
    records = answer.get("records") if isinstance(answer, dict) else answer
    for record in records if isinstance(records, list) else ():
        if isinstance(record, dict) and "id" in record:
            _check_number(record, "value")
            _check_number(record, "sequence")
