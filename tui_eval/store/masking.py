"""What the store's readers ask of whoever knows today's policy. `engine.late_masking` answers."""

from typing import Protocol

from tui_eval.model.grades import JudgeCall
from tui_eval.model.record import Json
from tui_eval.model.result import CaseRow, Event, Evidence


class CaseMasker(Protocol):
    """Masks the stored parts of one case."""

    def row(self, row: CaseRow) -> CaseRow: ...

    def event(self, event: Event) -> Event: ...

    def judge_call(self, call: JudgeCall) -> JudgeCall: ...

    def evidence(self, evidence: Evidence) -> Evidence: ...

    def scenario(self) -> dict[str, Json]: ...


class Masking(Protocol):
    """Knows which of a database's cases hold more than today's policy allows."""

    problem: str | None
    """Why today's policy could not be applied, once that is known."""

    def is_outdated(self, run: int) -> bool:
        """Whether the run was masked under less than is declared today."""
        ...

    def of_case(self, case: int) -> CaseMasker: ...
