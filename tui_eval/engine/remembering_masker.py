"""Masks a stored case's row and events, which a view may read many times, and learns from its evidence once."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tui_eval.model.grades import JudgeCall
from tui_eval.model.record import Json
from tui_eval.model.result import CaseRow, Event, Evidence, Finding, Review

if TYPE_CHECKING:
    from tui_eval.engine.stored_case_masker import StoredCaseMasker


class RememberingMasker:
    """A case's masker, which is too large to keep for every case, behind the few texts that lists show."""

    def __init__(self, learnt: Callable[[], "StoredCaseMasker"], masked_texts: dict[str, str]) -> None:
        """`learnt` is called only for what `masked_texts` lacks."""
        self._learnt = learnt
        self._masked_texts = masked_texts

    def row(self, row: CaseRow) -> CaseRow:
        standing = row.standing
        if standing:
            standing = replace(standing, finding=self._finding(standing.finding))
        info = replace(row.info, question=self._text(row.info.question))
        return replace(row, info=info, standing=standing)

    def event(self, event: Event) -> Event:
        if isinstance(event, Review):
            return replace(event, reason=self._text(event.reason))
        return replace(event, finding=self._finding(event.finding))

    def judge_call(self, call: JudgeCall) -> JudgeCall:
        return self._learnt().judge_call(call)

    def evidence(self, evidence: Evidence) -> Evidence:
        return self._learnt().evidence(evidence)

    def scenario(self) -> dict[str, Json]:
        return self._learnt().scenario()

    def _finding(self, found: Finding) -> Finding:
        tool = self._text(found.tool) if found.tool else found.tool
        return replace(found, reason=self._text(found.reason), tool=tool)

    def _text(self, text: str) -> str:
        if not text:
            return text
        if text not in self._masked_texts:
            self._masked_texts[text] = self._learnt().text(text)
        return self._masked_texts[text]
