"""How a case's outcome relates to its outcome in another run."""

from collections.abc import Mapping
from typing import Literal

from tui_eval.model.result import Outcome

Change = Literal["regressed", "fixed", "still failing", "same", "new", "no verdict"]
_QUALITY: dict[Outcome | None, int] = {"FAIL": 0, "WARN": 1, "PASS": 2}


def change(before: Outcome | None, after: Outcome | None, *, existed: bool = True) -> Change:
    """A case without a verdict on either side has neither regressed nor been fixed."""
    if not existed:
        return "new"
    if before not in _QUALITY or after not in _QUALITY:
        return "no verdict"
    if _QUALITY[after] < _QUALITY[before]:
        return "regressed"
    if after == "PASS":
        return "same" if before == "PASS" else "fixed"
    return "still failing"


def change_since(
    before: Mapping[str, Outcome | None] | None, case_id: str, outcome: Outcome | None
) -> Change | None:
    """Compare a case with the baseline's outcomes. Return None if there is no baseline."""
    if before is None:
        return None
    return change(before.get(case_id), outcome, existed=case_id in before)
