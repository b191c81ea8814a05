"""The ways work can fail to happen. A failed check is a value, not one of these."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One thing wrong with what the user gave us: where, what, and the next step."""

    what: str
    fix: str = ""
    file: str | None = None
    line: int | None = None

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
        super().__init__("\n".join(map(str, self.problems)))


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
