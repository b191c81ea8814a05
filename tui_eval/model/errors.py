"""The ways work can fail to happen. A failed check is a value, not one of these."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tui_eval.model.text import counted

MOST_ALIKE = 5


@dataclass(frozen=True)
class Problem:
    """One thing wrong with what the user gave us: where, what, and the next step."""

    what: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    subject: str = ""
    """The start of `what` that names the case, if there is one."""

    def __str__(self) -> str:
        where = ""
        if self.line:
            where = f"{self.file}:{self.line}: "
        elif self.file:
            where = f"{self.file}: "
        next_step = f"\n  {self.fix}" if self.fix else ""
        return f"{where}{self.what}{next_step}"


class UsageError(Exception):
    """Bad usage or bad files. Nothing was run."""

    def __init__(self, problems: str | Iterable[Problem], fix: str = "") -> None:
        self.problems = (Problem(problems, fix),) if isinstance(problems, str) else tuple(problems)
        super().__init__("\n".join(_listed(self.problems)))


def _listed(problems: Iterable[Problem]) -> Iterator[str]:
    """A mistake that many cases share is given for the first few, so that it does not bury the others."""
    seen: Counter[tuple[str, str]] = Counter()
    for problem in problems:
        if not problem.subject:
            yield str(problem)
            continue
        mistake = (problem.what.removeprefix(problem.subject), problem.fix)
        seen[mistake] += 1
        if seen[mistake] <= MOST_ALIKE:
            yield str(problem)
    for (what, _), count in seen.items():
        if count > MOST_ALIKE:
            yield f"And in {counted(count - MOST_ALIKE, 'more case')}: {what}"


class FaultError(Exception):
    """A case could not be evaluated. `cause` is a code from `causes.CAUSES`."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail


class StoreError(Exception):
    """The database stopped taking results part way. What it already has is safe."""


def described(error: BaseException) -> str:
    """An exception in words. Even its `__str__` may be broken."""
    error = innermost(error)
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__


def innermost(error: BaseException) -> BaseException:
    """What actually went wrong inside a task group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
