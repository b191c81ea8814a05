"""Checks that a workspace writes in Python."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier, cannot_recheck, has_mask
from tui_eval.checks.mistakes import Known, Mistake, unfit_params, unknown
from tui_eval.checks.outcomes import failed, passed, unusable
from tui_eval.checks.time_limit import finished_within
from tui_eval.model.errors import described
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, NONE_NAMED, Name, OneOrMore, OrItsName, Settings
from tui_eval.model.substitution import substitute

LIMIT_SECONDS = 60.0
_PREFIX = "check."


class NamedCheck(Settings):
    """A function that the workspace registered with `@check`."""

    name: Name
    params: dict[str, Json] = NONE_NAMED


class CustomChecks(Check):
    """The workspace's own functions accept the trace."""

    checks: OneOrMore[OrItsName[NamedCheck]] = NONE_LISTED

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        for named in self.checks:
            yield replace(_ask(named, context), source_hash=context.setup.functions[named.name].source_hash)

    def uses(self) -> Uses:
        return Uses(functions=[named.name for named in self.checks])

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        registered = known.extensions.checks
        for index, named in enumerate(self.checks):
            at = ("checks", index)
            if named.name in registered:
                yield from unfit_params(at, registered[named.name].function, named.params)
            else:
                fix = "Register it with @check in a Python file in golden/."
                yield from unknown(at, "check", named.name, registered, fix)

    def allow_for_masks(self, results: Sequence[CheckResult], earlier: Earlier) -> list[CheckResult]:
        """A function may read anything, and may fail or raise only because it was handed a mask."""
        if not has_mask(earlier.trace):
            return list(results)
        before = earlier.check.checks if isinstance(earlier.check, CustomChecks) else []
        first = [result for result in earlier.results if result.name.startswith(_PREFIX)]
        decided = list(zip(before, first, strict=False))
        settled = []
        for named, result in zip(self.checks, results, strict=False):
            if {each.status for each in earlier.named(result.name)} == {result.status} == {"passed"}:
                settled.append(result)
            else:
                same = next((then for asked, then in decided if asked == named), None)
                settled.append(_as_first_decided(result, same))
        return settled


def _as_first_decided(result: CheckResult, first: CheckResult | None) -> CheckResult:
    """`first` is what the same name with the same params gave in the run."""
    if first is None or first.source_hash is None:
        return cannot_recheck(result, "no earlier result is known to be for this trace and these params")
    if first.source_hash != result.source_hash:
        return cannot_recheck(result, "its Python has changed")
    return first


def _ask(named: NamedCheck, context: Context) -> CheckResult:
    name = _PREFIX + named.name
    params = substitute(named.params, context.names)
    trace = replace(context.trace, turns=tuple(context.scope.turns))
    function = context.setup.functions[named.name].function
    ending = finished_within(LIMIT_SECONDS, partial(function, trace, **params))
    if ending is None:
        return unusable(name, f"{named.name} did not finish within {LIMIT_SECONDS:g}s")
    try:
        said = ending.result()
    except BaseException as error:  # The workspace's code is broken, which says nothing of the agent.
        return unusable(name, f"{named.name} raised {described(error)}")
    if not isinstance(said, bool | str):
        return unusable(name, f"{named.name} returned {type(said).__name__}; return True, False or a message")
    if said is True:
        return passed(name, f"{named.name} holds")
    return failed(name, "custom_check", said or f"{named.name} does not hold")
