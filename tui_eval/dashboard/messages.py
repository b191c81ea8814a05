"""The messages that go up from the screens to the application.

Each carries the run and cases of the moment when the key was pressed, so that nothing shifts under a question.
A message queues behind keys that were typed ahead. So a key that opens a dialog or a screen does that in its own
action, and only the answer is sent.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from textual.message import Message
from textual.notifications import SeverityLevel

from tui_eval.model.grades import Grade
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run


class ReviewForm(NamedTuple):
    """What a reviewer filled in."""

    verdict: Literal["PASS", "FAIL"]
    reason: str
    author: str
    grades: dict[str, Grade]


@dataclass
class Notice(Message):
    """Something to tell the user."""

    text: str
    severity: SeverityLevel = "information"
    seconds: float | None = None
    """How long it stays, if not as long as its severity says."""


@dataclass
class OpenRun(Message):
    """A request to show another run."""

    run: Run


@dataclass
class PauseOrResume(Message):
    """A request to pause a live run, or to resume a paused or stopped one."""

    run: Run


@dataclass
class CancelRun(Message):
    """A request to stop a live run."""

    run: Run


@dataclass
class Rejudge(Message):
    """A request to have some cases judged again."""

    run: Run
    rows: Sequence[CaseRow]
    on_start: Callable[[], None]


@dataclass
class Rerun(Message):
    """A request to ask the agent some cases again."""

    run: Run
    rows: Sequence[CaseRow]
    on_start: Callable[[], None]


@dataclass
class RecordReview(Message):
    """A request to store a person's verdict on a case."""

    run: Run
    row: CaseRow
    form: ReviewForm
    on_recorded: Callable[[], None]


@dataclass
class EditCase(Message):
    """A request to open a case in the user's editor, and then to recheck it."""

    run: Run
    row: CaseRow


@dataclass
class Promote(Message):
    """A request to write a case as a regression scenario."""

    run: Run
    row: CaseRow


@dataclass
class Export(Message):
    """A request to write a case, or without `row` the whole run, to the path that the user typed."""

    run: Run
    row: CaseRow | None
    path: str
