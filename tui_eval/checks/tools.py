"""Which tools were called, with what, and how that went."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tui_eval.checks.outcomes import decided, failed, passed, unobservable
from tui_eval.checks.scope import Scope, Words
from tui_eval.checks.sequences import follows
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.substitution import substitute
from tui_eval.model.text import counted
from tui_eval.model.trace import ToolExecution, Turn, names_tool
from tui_eval.model.values import contrast, same_value, shown
from tui_eval.scenario.model import ExpectedCall, FailingTools, Mode, Tools

EVERY_CALL = "every tool call"
_ERROR_FLAG = "whether a tool failed (set tool_error_pattern on the target)"
_WANTED = {
    "exact": "exactly",
    "subsequence": "in this order",
    "set": "only and all of",
    "contains": "at least",
}


def check_pairing(turn: Turn) -> Iterator[CheckResult]:
    """Only what is wrong: each call of a finished turn has exactly one result."""
    for call in (*turn.tool_executions, *turn.wrappers):
        if call.status == "incomplete" and turn.ending != "truncated":
            yield failed("pairing", "missing_result", f"{call.name} has no result", tool=call.name)
        if call.extra_results:
            detail = f"{call.name} has {len(call.extra_results) + 1} results"
            yield failed("pairing", "unpaired_result", detail, tool=call.name)
    for stray in turn.orphan_results:
        yield failed("pairing", "unpaired_result", f"a result for {stray.call_id!r} answers no call")


def check_forbidden(forbidden: Sequence[str], scope: Scope) -> CheckResult:
    ran = [call.name for call in scope.everything_that_ran if _among(call, forbidden)]
    if ran:
        detail = f"called forbidden {', '.join(dict.fromkeys(ran))}"
        return failed("tools.forbidden", "forbidden_tool", detail, expected=[], actual=ran, tool=ran[0])
    if not scope.calls_observed:
        return unobservable("tools.forbidden", EVERY_CALL)
    return passed("tools.forbidden", f"did not call {', '.join(forbidden)}")


def check_tools(
    tools: Tools, scope: Scope, names: Mapping[str, Json], *, partial: bool
) -> Iterator[CheckResult]:
    """Everything but `forbidden`. For a `partial` conversation, only what more turns could not mend."""
    if not (tools.mode or tools.paths or tools.before or tools.min is not None or tools.max is not None):
        return
    calls = [call for call in scope.calls if tools.only is None or _among(call, tools.only)]
    if not scope.calls_observed:
        yield unobservable("tools", EVERY_CALL)
        return
    if tools.ignore_failed:
        if any(call.status == "unknown" for call in calls):
            yield unobservable("tools", _ERROR_FLAG)
            return
        calls = [call for call in calls if call.status != "error"]
    if tools.mode == "none" or (tools.paths and not partial):
        yield _check_paths(tools.mode or "contains", _filled(tools.paths, names) or [[]], calls, scope.words)
    for first, then in tools.before:
        yield _check_before(first, then, calls)
    count = len(calls)
    if tools.min is not None and not partial:
        detail = f"{counted(count, scope.words.step)}, at least {tools.min} expected"
        yield decided("tools.min", count >= tools.min, "tool_count", detail, expected=tools.min, actual=count)
    if tools.max is not None:
        detail = f"{counted(count, scope.words.step)}, at most {tools.max} allowed"
        yield decided("tools.max", count <= tools.max, "tool_count", detail, expected=tools.max, actual=count)


def check_last_arguments(expected: dict[str, Json], exact: bool, scope: Scope) -> CheckResult:
    if not scope.calls_observed:
        return unobservable("arguments", EVERY_CALL)
    if not scope.calls:
        return failed("arguments", "tool_sequence", "no tool was called", expected=expected)
    call = scope.calls[-1]
    if not call.arguments_observed:
        return unobservable("arguments", f"the arguments of {call.name}")
    differences = argument_differences(expected, call.arguments, exact)
    detail = f"{call.name}: {'; '.join(differences) or 'as expected'}"
    evidence = {"expected": expected, "actual": call.arguments, "tool": call.name}
    return decided("arguments", not differences, "wrong_arguments", detail, **evidence)


def check_results(expected: Literal["all_success"] | FailingTools, scope: Scope) -> Iterator[CheckResult]:
    name = "tool_results"
    if not isinstance(expected, FailingTools):
        calls = [*scope.calls, *(call for turn in scope.turns for call in turn.wrappers)]
        if broken := next((call for call in calls if call.status == "error"), None):
            detail = f"{broken.name} failed: {shown(broken.result, 160)}"
            yield failed(name, "tool_error", detail, expected="success", actual="error", tool=broken.name)
        elif not scope.calls_observed or any(call.status == "unknown" for call in calls):
            yield unobservable(name, _ERROR_FLAG if scope.calls_observed else EVERY_CALL)
        else:
            yield passed(name, f"{counted(len(calls), 'call')}, none failed")
        return
    for tool in expected.fails:
        statuses = {call.status for call in scope.calls if names_tool(tool, call.name)}
        if "error" in statuses:
            yield passed(name, f"{tool} failed, as expected", tool=tool)
        elif "unknown" in statuses or not scope.calls_observed:
            yield unobservable(name, _ERROR_FLAG if scope.calls_observed else EVERY_CALL)
        elif statuses:
            detail = f"{tool} did not fail"
            yield failed(name, "expected_tool_failure", detail, expected="error", actual="success", tool=tool)
        else:
            yield failed(name, "tool_sequence", f"{tool} was not called", tool=tool)


def argument_differences(expected: Mapping[str, Json], actual: Json, exact: bool) -> list[str]:
    if not isinstance(actual, dict):
        return [f"arguments are not an object: {shown(actual)}"]
    differences = []
    for key, value in expected.items():
        if key not in actual:
            differences.append(f"{key} is missing, expected {shown(value)}")
        elif not same_value(value, actual[key]):
            wanted, got = contrast(value, actual[key])
            differences.append(f"{key} is {got}, expected {wanted}")
    return differences + [f"{key} was not expected" for key in actual if exact and key not in expected]


def _among(call: ToolExecution, tools: Sequence[str]) -> bool:
    return any(names_tool(tool, call.name) for tool in tools)


def _filled(paths: list[list[ExpectedCall]], names: Mapping[str, Json]) -> list[list[ExpectedCall]]:
    return [
        [
            call.model_copy(update={"arguments": substitute(call.arguments, names)})
            if call.arguments
            else call
            for call in path
        ]
        for path in paths
    ]


def _named(want: ExpectedCall, call: ToolExecution) -> bool:
    return names_tool(want.name, call.name)


def _differences(want: ExpectedCall, call: ToolExecution) -> list[str]:
    if want.arguments is None and not want.exact_arguments:
        return []
    return argument_differences(want.arguments or {}, call.arguments, want.exact_arguments)


def _fits(want: ExpectedCall, call: ToolExecution) -> bool:
    return _named(want, call) and not _differences(want, call)


def _might_fit(want: ExpectedCall, call: ToolExecution) -> bool:
    return _fits(want, call) if call.arguments_observed else _named(want, call)


def _check_paths(
    mode: Mode, paths: list[list[ExpectedCall]], calls: list[ToolExecution], words: Words
) -> CheckResult:
    name = f"tools.{mode}"
    nothing = f"no {words.kind}"
    called = [call.name for call in calls]
    listed = [[want.name for want in path] for path in paths]
    evidence = {"expected": listed[0] if len(listed) == 1 else listed, "actual": called}
    did = f"{words.did} {', '.join(called) or nothing}"
    if any(follows(mode, path, calls, _fits, _named) for path in paths):
        return passed(name, did, **evidence)
    if any(follows(mode, path, calls, _might_fit, _named) for path in paths):
        return unobservable(name, "the arguments of its calls")
    if path := next((path for path in paths if follows(mode, path, calls, _named, _named)), None):
        return _blame_arguments(name, path, calls)
    wanted = " or ".join(", ".join(path) or nothing for path in listed)
    detail = f"{did}; expected {f'{_WANTED[mode]}: {wanted}' if any(listed) else 'none'}"
    return failed(name, "tool_sequence", detail, **evidence)


def _blame_arguments(name: str, path: list[ExpectedCall], calls: list[ToolExecution]) -> CheckResult:
    """The right tools ran, so show the first expected call that none matches beside its nearest."""
    unused = list(calls)
    for want in path:
        candidates = [call for call in unused if _named(want, call)]
        if not candidates:
            break
        nearest = min(candidates, key=lambda call: len(_differences(want, call)))
        if differences := _differences(want, nearest):
            evidence = {"expected": want.arguments, "actual": nearest.arguments, "tool": nearest.name}
            return failed(name, "wrong_arguments", f"{nearest.name}: {'; '.join(differences)}", **evidence)
        unused.remove(nearest)
    detail = "the expected calls were made, but not in the expected order"
    expected = [want.arguments for want in path]
    actual = [call.arguments for call in calls]
    return failed(name, "tool_sequence", detail, expected=expected, actual=actual)


def _check_before(first: str, then: str, calls: list[ToolExecution]) -> CheckResult:
    earliest = next((call for call in calls if _among(call, (first, then))), None)
    if earliest is None or names_tool(first, earliest.name):
        return passed("tools.before", f"{then} did not run before {first}")
    evidence = {"expected": [first, then], "actual": [call.name for call in calls], "tool": then}
    return failed("tools.before", "tool_sequence", f"{then} ran before any {first}", **evidence)
