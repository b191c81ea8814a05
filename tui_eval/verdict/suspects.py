"""Each failed check and failed call as a possible root cause, with its blame and its step."""

import re
from typing import NamedTuple

from tui_eval.checks.search import find_text
from tui_eval.model.causes import CAUSES
from tui_eval.model.placement import Doubt, Placement, Step
from tui_eval.model.result import Blame, CheckResult
from tui_eval.model.substitution import as_text
from tui_eval.model.values import shown
from tui_eval.verdict.placing import Circumstances, place_data, place_failure, place_foreign_rows
from tui_eval.verdict.steps import Located, call_of, step_of

_DONE_BY_THE_AGENT = ("forbidden_path", "policy_violation", "tool_sequence")
_WANTED_TEXT = ("answer.contains", "answer.mentions")
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d(?:[\d,.]*\d)?")
_MOST_NUMBERS = 20


class Suspect(NamedTuple):
    """One thing that went wrong, which may be the root cause of a failure."""

    cause: str
    reason: str
    blame: Blame
    tool: str | None = None
    step: Step | None = None
    doubt: Doubt | None = None

    def placed(self, placement: Placement) -> "Suspect":
        return self._replace(
            blame=placement.blame, doubt=placement.doubt, step=placement.step, tool=placement.tool
        )


def as_found(check: CheckResult) -> Suspect:
    """With the blame that its cause has when nothing else is known."""
    cause = check.cause or ""
    return Suspect(cause, check.detail, CAUSES[cause].blame, check.tool)


def failed_call(made: Located, case: Circumstances) -> Suspect:
    placement = place_failure(made, case)
    said = shown(made.call.result, 160)
    if placement.blame == "agent":
        suspect = Suspect("request_refused", f"{made.call.name} refused the request: {said}", "agent")
    else:
        suspect = Suspect("tool_error", f"{made.call.name} failed: {said}", "tool")
    return suspect.placed(placement)


def failed_check(check: CheckResult, case: Circumstances) -> Suspect:
    suspect = as_found(check)._replace(step=step_of(check, case.calls, case.trace))
    made = call_of(check, case.calls)
    if check.cause == "read_back_mismatch":
        return _wrong_data_stored(suspect, check, case)
    if made and check.cause == "tool_error":
        return failed_call(made, case)
    if made and check.cause == "golden_mismatch":
        return _wrong_data(suspect, made, case)
    if made and check.cause == "tenant_mismatch" and check.in_result:
        return suspect.placed(place_foreign_rows(made, check.actual, case))
    if check.cause not in _DONE_BY_THE_AGENT and (read := case.result_read_by(check)):
        placement = place_data(read, case)
        if placement.doubt and not check.name.startswith("artifact"):
            # The value may be the scenario's way to say that the right thing was looked up.
            return suspect._replace(doubt=placement.doubt)
        return suspect.placed(placement)
    if check.name in _WANTED_TEXT and _repeats_other_data(check, case):
        return suspect._replace(doubt="data")
    return suspect


def _repeats_other_data(check: CheckResult, case: Circumstances) -> bool:
    """Whether the answer kept to the tools' numbers, and no tool returned the number that was expected."""
    if not _NUMBER.search(check.expected) or any(case.request(each) == "wrong" for each in case.calls):
        return False
    turns = case.trace.turns[: check.turn]
    results = as_text([call.result for turn in turns for call in turn.tool_executions])
    if any(find_text(number, results) for number in _NUMBER.findall(check.expected)):
        return False
    asked = "\n".join(turn.user for turn in turns)
    said = _NUMBER.findall(turns[-1].answer or "")[:_MOST_NUMBERS]
    new = [number for number in said if not find_text(number, asked)]
    return bool(new) and all(find_text(number, results) for number in new)


def _wrong_data(suspect: Suspect, made: Located, case: Circumstances) -> Suspect:
    if made.call.status == "error":
        return failed_call(made, case)
    placement = place_data(made, case)
    if placement.blame == "agent":
        reason = f"{made.call.name} was asked with {shown(made.call.arguments)}; {suspect.reason}"
        suspect = suspect._replace(cause="wrong_arguments", reason=reason)
    return suspect.placed(placement)


def _wrong_data_stored(suspect: Suspect, check: CheckResult, case: Circumstances) -> Suspect:
    calls = [each for each in case.calls if check.turn is None or each.step.turn <= check.turn]
    if writes := [each for each in calls if each.role == "counted" and case.writes(each)]:
        return _wrong_data(suspect, writes[-1], case)
    if not calls and all(turn.calls_observed for turn in case.trace.turns):
        return suspect._replace(blame="agent", reason=f"no tool was called; {suspect.reason}")
    return suspect._replace(doubt="arguments")
