"""What a program asks of the child process, and what it gets back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Literal, TypedDict

from tui_eval.model.errors import Problem

if TYPE_CHECKING:
    from tui_eval.reports.model import RunReport

AnyPath = str | PathLike[str]
REQUEST_FILE = "request"
REPLY_FILE = "reply"


class RunOptions(TypedDict, total=False):
    """The options of `tui-eval run`. One that may be repeated there takes a value or a list."""

    paths: AnyPath | Sequence[AnyPath] | None
    target: str | None
    case: str | Sequence[str] | None
    tag: str | Sequence[str] | None
    layer: str | Sequence[str] | None
    concurrency: int | None
    repeat: int
    no_judge: bool
    fail_fast: bool
    golden_from: str | None
    baseline: str | None
    expect_version: str | None
    max_cost: float | None
    shard: str | None
    commit: str | None
    model: str | None
    prompt_version: str | None
    temperature: float | None
    skills: AnyPath | None
    prompt_change: str | None
    why: str | None
    affects: str | Sequence[str] | None
    db: AnyPath | None
    json: AnyPath | None


class RunError(Exception):
    """A run could not start, or broke off without a report. BLOCK and HOLD are verdicts, and raise nothing."""

    def __init__(self, message: str, problems: Iterable[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = tuple(problems)
        """What is wrong with the options or the workspace. If there are any, nothing was run."""


class RunWarning(UserWarning):
    """Something that `tui-eval run` would print as a warning, such as a filter that matches no case."""


@dataclass(frozen=True)
class Request:
    """A job for the child process."""

    action: Literal["run", "list"]
    workspace: str
    options: dict[str, object]
    import_path: list[str]
    """The caller's `sys.path`, so that a Python agent imports what it would import there."""


@dataclass(frozen=True)
class ListedCase:
    """A case that a run would cover."""

    id: str
    labels: tuple[str, ...] = ()
    """Its layer and tags."""
    skip: str | None = None


@dataclass(frozen=True)
class Reply:
    """What came of a request."""

    report: "RunReport | None" = None
    listed: Sequence[ListedCase] = ()
    warnings: Sequence[str] = ()
    error: RunError | None = None
