"""Rules for which calls are made, and in what order. Tool calls and audit events share them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from tui_eval.checks.arguments import argument_differences
from tui_eval.checks.matcher_mistakes import matcher_mistakes
from tui_eval.checks.matchers import fill
from tui_eval.checks.mistakes import Mistake
from tui_eval.checks.outcomes import decided, failed, passed, unobservable
from tui_eval.checks.scope import EVERY_CALL
from tui_eval.checks.sequences import Mode, follows
from tui_eval.checks.tool_names import covers
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, Count, Name, Names, OrItsName, Settings
from tui_eval.model.text import counted
from tui_eval.model.trace import ToolExecution, names_tool

ERROR_FLAG = "whether a tool failed (set tool_error_pattern on the target)"
_WANTED = {
    "exact": "exactly",
    "subsequence": "in this order",
    "set": "only and all of",
    "contains": "at least",
}


class Vocabulary(NamedTuple):
    """What results and their messages call the steps."""

    family: str = "tools"
    did: str = "called"
    kind: str = "tool"
    step: str = "call"


class ExpectedCall(Settings):
    """One call that a scenario expects."""

    name: Name
    arguments: dict[str, Json] | None = None
    exact_arguments: bool = False
    """No other keys may be present."""


@lru_cache(maxsize=1024)
def _any_call_of(name: str) -> ExpectedCall:
    return ExpectedCall(name=name)


CallList = list[OrItsName[ExpectedCall]]


class Tools(Settings):
    """Which tools must be called, and which must not."""

    mode: Mode | None = None
    """How the listed calls are matched; `contains` if left out."""
    names: Names | None = None
    calls: CallList | None = None
    any_of: Annotated[list[CallList], Field(min_length=1)] | None = None
    """Several legal paths, of which one must match."""
    forbidden: Names = NONE_LISTED
    """Names or globs, whatever their case, `_`, `-` and namespace."""
    allowed: Names | None = None
    """No tool outside this list may be called. Names or globs, as for `forbidden`."""
    before: list[tuple[Name, Name]] = NONE_LISTED
    """Pairs [A, B]: B is never requested until A has given its result."""
    min: Count | None = None
    max: Count | None = None
    only: Names | None = None
    """Look at these tools' calls alone. `forbidden` and `allowed` still see every call."""
    ignore_failed: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [key for key in ("names", "calls", "any_of") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"has both {given[0]} and {given[1]}; keep one")
        if self.mode == "none" and any(self.paths):
            raise ValueError("mode none lists tools; remove them or choose another mode")
        if self.mode not in (None, "none") and not given:
            raise ValueError(f"mode {self.mode} lists no tools; add names or calls")
        if self.mode in (None, "contains", "subsequence") and not all(self.paths):
            raise ValueError("an empty list would match anything; for no calls write mode: none")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max; swap them")
        return self

    @property
    def paths(self) -> list[list[ExpectedCall]]:
        """The legal paths, however they were written."""
        if self.names is not None:
            return [list(map(_any_call_of, self.names))]
        if self.calls is not None:
            return [self.calls]
        return self.any_of or []

    def matcher_mistakes(self, key: str) -> Iterator[Mistake]:
        """`key` is where these rules stand under `expects`."""
        for index, call in enumerate(self.calls or ()):
            yield from matcher_mistakes(call.arguments, (key, "calls", index, "arguments"))
        for choice, path in enumerate(self.any_of or ()):
            for index, call in enumerate(path):
                yield from matcher_mistakes(call.arguments, (key, "any_of", choice, index, "arguments"))


def check_calls(
    rules: Tools,
    seen: Sequence[ToolExecution] | None,
    names: Mapping[str, Json],
    words: Vocabulary,
    *,
    so_far: bool = False,
) -> Iterator[CheckResult]:
    """Everything but `forbidden` and `allowed`. `seen` is None where calls may be hidden.

    With `so_far`, it decides only what more turns could not mend.
    """
    paths = rules.paths
    if not (rules.mode or paths or rules.before or rules.min is not None or rules.max is not None):
        return
    if seen is None:
        yield unobservable(words.family, EVERY_CALL)
        return
    calls = [call for call in seen if rules.only is None or is_among(call, rules.only)]
    if rules.ignore_failed:
        if any(call.status == "unknown" for call in calls):
            yield unobservable(words.family, ERROR_FLAG)
            return
        calls = [call for call in calls if call.status != "error"]
    if rules.mode == "none" or (paths and not so_far):
        wanted = [[filled(want, names) for want in path] for path in paths]
        yield _check_paths(rules.mode or "contains", wanted or [[]], calls, words)
    for first, then in rules.before:
        yield _check_before(f"{words.family}.before", first, then, calls)
    count = len(calls)
    made = counted(count, words.step)
    if rules.min is not None and not so_far:
        detail = f"{made}, at least {rules.min} expected"
        enough = count >= rules.min
        yield decided(f"{words.family}.min", enough, "tool_count", detail, expected=rules.min, actual=count)
    if rules.max is not None:
        detail = f"{made}, at most {rules.max} allowed"
        within = count <= rules.max
        yield decided(f"{words.family}.max", within, "tool_count", detail, expected=rules.max, actual=count)


def check_allowed(allowed: Sequence[str], called: Sequence[str], words: Vocabulary) -> CheckResult:
    name = f"{words.family}.allowed"
    others = list(dict.fromkeys(tool for tool in called if not is_covered(tool, allowed)))
    if not others:
        return passed(name, f"{words.did} no {words.kind} outside the list")
    detail = f"{words.did} {', '.join(others)}; allowed: {', '.join(allowed) or 'none'}"
    return failed(name, "forbidden_tool", detail, expected=list(allowed), actual=others, tool=others[0])


def is_covered(tool: str, names: Sequence[str]) -> bool:
    return any(covers(name, tool) for name in names)


def is_among(call: ToolExecution, tools: Sequence[str]) -> bool:
    return any(names_tool(tool, call.name) for tool in tools)


def filled(want: ExpectedCall, names: Mapping[str, Json]) -> ExpectedCall:
    if not want.arguments:
        return want
    return want.model_copy(update={"arguments": fill(want.arguments, names)})


def _named(want: ExpectedCall, call: ToolExecution) -> bool:
    return names_tool(want.name, call.name)


def _differences(want: ExpectedCall, call: ToolExecution) -> list[str]:
    if want.arguments is None and not want.exact_arguments:
        return []
    return argument_differences(want.arguments or {}, call.arguments, want.exact_arguments)


def fits(want: ExpectedCall, call: ToolExecution) -> bool:
    return _named(want, call) and not _differences(want, call)


def _might_fit(want: ExpectedCall, call: ToolExecution) -> bool:
    return fits(want, call) if call.arguments_observed else _named(want, call)


def _follows(
    mode: Mode,
    path: list[ExpectedCall],
    calls: list[ToolExecution],
    matches: Callable[[ExpectedCall, ToolExecution], bool],
) -> bool:
    return follows(mode, path, calls, matches, _named, ToolExecution.requested_with)


def _check_paths(
    mode: Mode, paths: list[list[ExpectedCall]], calls: list[ToolExecution], words: Vocabulary
) -> CheckResult:
    name = f"{words.family}.{mode}"
    nothing = f"no {words.kind}"
    called = [call.name for call in calls]
    listed = [[want.name for want in path] for path in paths]
    evidence = {"expected": listed[0] if len(listed) == 1 else listed, "actual": called}
    did = f"{words.did} {', '.join(called) or nothing}"
    if any(_follows(mode, path, calls, fits) for path in paths):
        return passed(name, did, **evidence)
    if any(_follows(mode, path, calls, _might_fit) for path in paths):
        return unobservable(name, "the arguments of its calls")
    if path := next((path for path in paths if _follows(mode, path, calls, _named)), None):
        return _blame_arguments(name, path, calls)
    choices = " or ".join(", ".join(path) or nothing for path in listed)
    wanted = f"{_WANTED[mode]}: {choices}" if any(listed) else "none"
    return failed(name, "tool_sequence", f"{did}; expected {wanted}", **evidence)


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


def _check_before(name: str, first: str, then: str, calls: list[ToolExecution]) -> CheckResult:
    evidence = {"expected": [first, then], "actual": [call.name for call in calls], "tool": then}
    earlier: list[ToolExecution] = []
    for call in calls:
        if covers(first, call.name):
            earlier.append(call)
        elif covers(then, call.name) and not _had_a_result(earlier, call):
            if any(covers(first, other.name) and (earlier or other.requested_with(call)) for other in calls):
                detail = f"{then} was requested before {first} had given its result"
            else:
                detail = f"{then} ran before any {first}"
            return failed(name, "tool_sequence", detail, **evidence)
    return passed(name, f"{then} did not run before {first}")


def _had_a_result(earlier: list[ToolExecution], call: ToolExecution) -> bool:
    """Where the format does not show when a result came, the order of the calls decides."""
    return any(other.answered_before(call) is not False for other in earlier)
