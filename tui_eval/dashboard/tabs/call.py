"""One call in the trace: a row that folds, and its arguments beside its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from tui_eval.dashboard.json_text import brief, pairs
from tui_eval.dashboard.lines import Line, Piece, Span, beside, joined, line, spread
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.dashboard.sheet import arrow
from tui_eval.dashboard.table import holds_table
from tui_eval.model.result import CheckResult
from tui_eval.model.text import one_line
from tui_eval.model.trace import CallRole, ToolExecution
from tui_eval.presentation.numbers import took
from tui_eval.presentation.waterfall import seconds_between

_NOT_RUN = {
    "pending": "waits for approval",
    "denied": "was denied, and did not run",
    "incomplete": "waits until another call is decided",
}
_ROLES = {"wrapper": "wrapper", "abandoned": "on an abandoned branch"}
_INDENT = LABEL + 2


@dataclass
class CallRow:
    """A call with what the checks made of it."""

    id: str
    call: ToolExecution
    role: CallRole
    objections: Sequence[CheckResult]
    first_wrong: bool
    running: bool = False
    """Its result may yet come."""

    @property
    def faults(self) -> list[str]:
        faults = {
            "FAILED": self.call.status == "error",
            "NO RESULT": self.call.lacks_result and self.role != "not_run" and not self.running,
            "DUPLICATE RESULT": bool(self.call.extra_results),
            "RESULT WITHOUT A CALL": self.role == "orphan",
        }
        return [name for name, applies in faults.items() if applies]

    @property
    def bad(self) -> bool:
        return bool(self.objections or self.first_wrong or self.faults)

    def write(self, page: Page, *, unasked: bool, start: bool) -> bool:
        """Writes the row that folds, and returns whether it is open."""
        call = self.call
        whole = {
            "name": call.name,
            "callId": call.call_id,
            "arguments": call.arguments,
            "result": call.result,
        }
        opened = page.is_open(self.id, whole, unasked=unasked, start=start)
        page.later(
            lambda: self._line(page, opened=opened),
            id=self.id,
            on_enter=(self.id, not opened),
            value=whole,
            start=start,
        )
        return opened

    def _line(self, page: Page, *, opened: bool) -> Line:
        call = self.call
        labels: list[Piece] = [(f" {fault} ", "fail solid") for fault in self.faults]
        if self.first_wrong:
            labels.append(("first wrong step", "fail"))
        title = joined([self._mark(), (one_line(call.name, 60), "bold"), *labels, self._remark()], " ")
        glance = ""
        if not opened:
            glance = f"  {pairs(call.arguments, 50) if call.arguments else ''}"
            if call.result is not None:
                glance += f" → {brief(call.result, page.width)}"
        label = f"{self._label():<{LABEL}}{'  ' if call.wrapper_id else ''}"
        seconds = seconds_between(call.start, call.end)
        time = ("" if seconds is None else took(seconds), "muted")
        whole = line((label, "muted"), arrow(opened), title, (glance, "muted"))
        return spread(whole, time, page.width) if page.wrapping else joined([whole, time], "  ")

    def _label(self) -> str:
        if self.call.handoff:
            return "Handoff"
        return "Approval" if self.call.status in ("pending", "denied") else "Tool"

    def _remark(self) -> Span:
        if self.role == "not_run":
            return _NOT_RUN[self.call.status], "warn"
        if self.running:
            return "running", "accent"
        if self.call.frontend:
            return "for the caller to run", "muted"
        return _ROLES.get(self.role, "nested" if self.call.wrapper_id else ""), "muted"

    def _mark(self) -> Span:
        if self.objections and not self.faults and all(each.status == "warned" for each in self.objections):
            return "?", "warn bold"
        if self.bad:
            return "✗", "fail bold"
        return ("✓", "pass") if self.call.status == "success" else ("·", "muted")

    def write_inside(self, page: Page) -> None:
        """Small arguments stand beside the result. Large ones, and those of a table, stand above it."""
        size = (page.width - LABEL) * 2 // 5
        sent = page.part(size)
        self._arguments(sent, 0)
        large = len(sent.rows) > 12 or any(row.on_enter for row in sent.rows[1:])
        if page.narrow or not page.wrapping or large or holds_table(self.call.result):
            self._arguments(page, _INDENT)
            self._results(page, _INDENT)
            return
        got = page.part(page.width - _INDENT - size - 3)
        self._results(got, 0)
        left = [row.line for row in sent.rows]
        left[0] = tuple((text.replace("▾", " "), style) for text, style in left[0][:1]) + left[0][1:]
        columns = [left, [row.line for row in got.rows]]
        for index, both in enumerate(beside(columns, [size, got.width], (" │ ", "frame"))):
            row = got.rows[index] if index < len(got.rows) else sent.rows[index]._replace(on_enter=None)
            page.rows.append(row._replace(content=line(" " * _INDENT, both)))

    def _arguments(self, page: Page, indent: int) -> None:
        if self.call.arguments_observed and self.role != "orphan":
            page.tree(f"{self.id} arguments", ("arguments", "muted"), self.call.arguments, indent)
        else:
            page.add(" " * indent, ("  arguments not shown by the target", "muted"))

    def _results(self, page: Page, indent: int) -> None:
        call = self.call
        if self.role == "not_run" or (call.frontend and call.status == "incomplete"):
            page.add(" " * indent, ("  no result, since it did not run here", "muted"))
        elif self.running:
            page.add(" " * indent, ("  no result yet", "muted"))
        elif call.status == "incomplete":
            page.add(" " * indent, (f"  no result came for {call.call_id}", "fail"))
        elif not call.result_observed:
            page.add(" " * indent, ("  result not shown by the target", "muted"))
        else:
            page.tree(f"{self.id} result", ("result", "muted"), call.result, indent)
        for index, extra in enumerate(call.extra_results):
            page.tree(f"{self.id} extra {index}", ("duplicate result", "fail"), extra, indent)
