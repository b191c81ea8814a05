"""The dialogs about a case whose file has been edited."""

from collections.abc import Iterable, Iterator
from typing import Literal

from textual.app import ComposeResult

from tui_eval.dashboard import symbols
from tui_eval.dashboard.dialogs import Dialog
from tui_eval.dashboard.keys import hints, key
from tui_eval.dashboard.lines import Piece, line
from tui_eval.model.errors import UsageError
from tui_eval.model.result import CaseRow
from tui_eval.model.text import counted, one_line
from tui_eval.operations.edited_case import Rechecked

_MOST_LISTED = 3
"""More would not fit on a small screen."""


class AfterEdit(Dialog[Literal["edit", "run"]]):
    """What an edited scenario makes of the stored trace, or what is wrong with its file."""

    BINDINGS = [
        key("E", "dismiss('edit')", "Edit again"),
        key("R", "dismiss('run')", "Run it"),
        key("enter", "dismiss(None)", "Close"),
    ]

    def __init__(self, row: CaseRow, found: Rechecked | UsageError) -> None:
        verb = "Could not recheck" if isinstance(found, UsageError) else "Rechecked"
        super().__init__(f"{verb} {row.info.id}")
        self._row = row
        self._found = found

    def contents(self) -> ComposeResult:
        if isinstance(self._found, UsageError):
            yield from map(self.paragraph, _problems(self._found))
            yield self.paragraph(hints([("E", "Edit again"), ("esc", "Close")]))
            return
        yield from map(self.paragraph, _outcome(self._row, self._found))
        kept = (
            "The agent was not asked, and this run keeps its result. `tui-eval recheck` stores the new one."
        )
        yield self.paragraph((kept, "muted"))
        yield self.paragraph(hints([("E", "Edit again"), ("R", "Run it"), ("esc", "Close")]))


class WhichScenario(Dialog[Literal["edited", "stored"]]):
    """The choice between a case's edited scenario and the one that its run stored."""

    BINDINGS = [
        key("y", "dismiss('edited')", "Run the edited scenario"),
        key("o", "dismiss('stored')", "Run the old one"),
        key("n", "dismiss(None)", "No"),
    ]

    def __init__(self, named: str, paragraphs: Iterable[Piece]) -> None:
        super().__init__(f"The scenario of {named} has changed")
        self._paragraphs = paragraphs

    def contents(self) -> ComposeResult:
        yield from (self.paragraph(each) for each in self._paragraphs if line(each))
        yield self.paragraph(hints([("y", "Run the edited one"), ("o", "Run the old one"), ("n", "No")]))


def _problems(error: UsageError) -> Iterator[Piece]:
    for problem in error.problems[:_MOST_LISTED]:
        yield one_line(str(problem), 220), "fail"
    if more := len(error.problems[_MOST_LISTED:]):
        yield f"`tui-eval check` shows {counted(more, 'more problem')}.", "muted"


def _outcome(row: CaseRow, found: Rechecked) -> Iterator[Piece]:
    before = line(("   was ", "muted"), symbols.badge(row.outcome)) if row.outcome else ""
    if found.standing is None:
        yield line(("Its checks hold", "bold"), before)
        yield "It has no outcome until it is judged again, or has had all its trials."
        return
    finding = found.standing.finding
    yield line(("Now ", "bold"), symbols.badge(finding.outcome), before)
    if "not_recheckable" in finding.causes:
        yield f"Only the agent can settle this: {one_line(finding.reason, 200)}."
    elif finding.outcome == "PASS":
        yield f"{counted(sum(check.status == 'passed' for check in found.checks), 'check')} passed."
    else:
        yield one_line(finding.reason, 200)
        others = [
            each for each in found.checks if each.status == "failed" and each.detail not in finding.reason
        ]
        yield from (one_line(f"{each.name}: {each.detail}", 140) for each in others[: _MOST_LISTED - 1])
