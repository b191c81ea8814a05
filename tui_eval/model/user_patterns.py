"""Runs the regular expressions that users write, for a limited time."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from tui_eval.model.errors import FaultError

if TYPE_CHECKING:
    import regex

SEARCH_SECONDS = 2.0


class PatternError(FaultError):
    """A pattern that gave no answer, which says nothing about the text."""

    def __init__(self, pattern: str, what: str) -> None:
        super().__init__("scenario_error", f"the pattern /{pattern}/ {what}")


@dataclass(frozen=True)
class UserPattern:
    """A regular expression from a scenario or the config. Other threads keep running while it searches."""

    source: str

    def search(self, text: str) -> bool:
        try:
            return bool(_compiled(self.source).search(text, timeout=SEARCH_SECONDS, concurrent=True))
        except (TimeoutError, MemoryError):
            what = f"was stopped after {SEARCH_SECONDS:g}s on {len(text):,} characters"
            raise PatternError(
                self.source, f"{what}; remove a leading .*, or a repeat inside a repeat such as (a+)+"
            ) from None


@lru_cache(maxsize=4096)
def _compiled(source: str) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(source, regex.VERSION0)
    except regex.error as error:
        raise PatternError(source, f"is not a regular expression ({error})") from None
