"""Notices that the target as a whole is down, so that a run need not wait out every case."""

from tui_eval.model.causes import CAUSES
from tui_eval.model.result import Finding
from tui_eval.presentation.headline import GAVE_UP

GIVE_UP_AFTER = 25
"""Cases in a row that could not reach the target, after which the rest are left for `resume`."""
_TARGET_DOWN = ("timeout", "unreachable", "auth_failed", "evidence_unavailable", "client_error")


class OutageWatch:
    """A count of the attempts in a row that did not reach the target."""

    def __init__(self, case_count: int, repeat: int) -> None:
        self._repeat = repeat
        self._attempts_left = case_count * repeat
        self._failed_in_a_row = 0
        self.reached = 0
        """How many attempts have reached the target."""

    def note(self, found: Finding, reached_at_start: int) -> str | None:
        """Takes the finding of an attempt that has ended. Returns the reason to give up, if there is one."""
        self._attempts_left -= 1
        if not found.causes or found.causes[0] not in _TARGET_DOWN:
            self.reached += 1
            self._failed_in_a_row = 0
            return None
        # An attempt that failed while others got through says nothing about the target as a whole.
        if self.reached == reached_at_start:
            self._failed_in_a_row += 1
        if self._failed_in_a_row < GIVE_UP_AFTER:
            return None
        cause = found.causes[0]
        # The last few are tried if they fail quickly, so that a small suite ends with a whole report.
        few_left = self._attempts_left <= GIVE_UP_AFTER * self._repeat
        if few_left and cause != "timeout":
            return None
        return f"{GIVE_UP_AFTER} {GAVE_UP}: {CAUSES[cause].label.lower()}"
