"""What an attempt's checks amount to, and which layer is the likeliest cause."""

from collections.abc import Sequence

from msgspec.structs import replace

from tui_eval.model.causes import CAUSES, finding
from tui_eval.model.result import CheckResult, Finding
from tui_eval.model.trace import Trace
from tui_eval.verdict.placing import Circumstances, lasting_failures
from tui_eval.verdict.steps import comes_before, located_calls, step_of
from tui_eval.verdict.suspects import Suspect, as_found, failed_call, failed_check

_MOST_DETAILS = 5
_RANK = {code: rank for rank, code in enumerate(CAUSES)}
_FAILED_CALL = ("tool_error", "request_refused")
# Any agent would fail in these ways once a tool has failed or has given it wrong data.
_CONSEQUENCES = frozenset(
    {
        *("tool_sequence", "tool_count", "wrong_arguments", "capture_missing", "answer_mismatch"),
        *("value_mismatch", "schema_violation", "golden_mismatch", "read_back_mismatch", "over_budget"),
        *("invalid_artifact", *_FAILED_CALL),
    }
)
# These lie in how a call was made, so the result of that same call cannot excuse them.
_IN_THE_REQUEST = ("wrong_arguments", "tool_sequence")


def find_in_checks(checks: Sequence[CheckResult], case: Circumstances | None) -> Finding | None:
    """Return the finding that the checks amount to, or None when nothing is wrong.

    `case` is None where no agent chose any calls, so that each cause keeps its usual blame.
    """
    wrong = [check for check in checks if check.status == "failed"]
    if not wrong:
        wrong = [check for check in checks if check.status == "error"]
    if not wrong:
        return None
    wrong.sort(key=lambda check: _RANK[check.cause or ""])
    if case is None or wrong[0].status == "error":
        suspects = list(map(as_found, wrong))
        root = suspects[0]
    else:
        suspects = sorted((failed_check(check, case) for check in wrong), key=_precedence)
        root = _root_cause(suspects, case)
    causes = [suspect.cause for suspect in suspects]
    if root.cause in _FAILED_CALL and _CONSEQUENCES.issuperset(causes):
        causes = []
    reason = root.reason
    if root.cause == "unexpected_write":
        reason = _every_detail([check for check in wrong if check.cause == "unexpected_write"])
    found = finding("deterministic_assertion", root.cause, reason, *causes, tool=root.tool)
    confidence = "low" if root.doubt else "high"
    return replace(found, blame=root.blame, confidence=confidence, doubt=root.doubt, step=root.step)


def _is_unplaced(suspect: Suspect) -> bool:
    """A crossed tenant leads whoever is to blame for it."""
    return suspect.blame == "tool" and suspect.doubt is not None and suspect.cause != "tenant_mismatch"


def _precedence(suspect: Suspect) -> tuple[bool, int, bool]:
    return _is_unplaced(suspect), _RANK[suspect.cause], suspect.blame != "agent"


def _root_cause(suspects: Sequence[Suspect], case: Circumstances) -> Suspect:
    """The earliest fault of a call that explains every failed check, or else the gravest that none explains."""
    failures = lasting_failures(case)
    origins = [failed_call(made, case) for made in failures if case.relies_on(made)]
    origins += [each for each in suspects if each.blame == "tool" and each.cause not in _FAILED_CALL]
    root = suspects[0]
    for origin in origins:
        if not _is_unplaced(origin) and _explains(origin, root):
            unexplained = (each for each in suspects if each != origin and not _explains(origin, each))
            root = next((each for each in unexplained if each.blame == "agent" and not each.doubt), origin)
    if root.doubt or root.blame != "agent":
        return root
    if unplaced := next((each for each in origins if _is_unplaced(each) and _explains(each, root)), None):
        return root._replace(doubt=unplaced.doubt)
    unlisted = [failed_call(made, case) for made in failures if not case.relies_on(made)]
    if any(each.blame == "tool" and not each.doubt and _explains(each, root) for each in unlisted):
        return root._replace(doubt="unlisted_tool")
    return root


def _explains(origin: Suspect, other: Suspect) -> bool:
    if other.cause not in _CONSEQUENCES or origin.step is None or other.step is None:
        return False
    if origin.step == other.step:
        return other.cause not in _IN_THE_REQUEST
    return comes_before(origin.step, other.step)


def find_in_warnings(checks: Sequence[CheckResult], trace: Trace) -> Finding | None:
    """Return the WARN that the checks amount to. It counts only if nothing worse is found."""
    warned = [check for check in checks if check.status == "warned"]
    if not warned:
        return None
    tools = ", ".join(dict.fromkeys(check.tool or "" for check in warned))
    reason = (
        f"an unexpected call of {tools} may have written; "
        "declare `effect: write` or `effect: read` under `tools` in the config"
    )
    found = finding("deterministic_assertion", "possible_write", reason, tool=warned[0].tool)
    return replace(found, step=step_of(warned[0], list(located_calls(trace)), trace))


def _every_detail(checks: Sequence[CheckResult]) -> str:
    details = list(dict.fromkeys(check.detail for check in checks))
    if len(details) > _MOST_DETAILS:
        details[_MOST_DETAILS:] = [f"and {len(details) - _MOST_DETAILS:,} more"]
    return "; ".join(details)


def allow_for_drift(found: Finding, facts_moved: bool) -> Finding:
    """An answer that disagrees with facts that changed during the case is not the agent's failure."""
    about_facts = {"golden_mismatch", "faithful_but_incorrect", "incorrect_answer"}
    if facts_moved and found.outcome == "FAIL" and about_facts.issuperset(found.causes):
        return finding(
            "golden_generation", "golden_drift", f"the golden facts changed during the case; {found.reason}"
        )
    return found
