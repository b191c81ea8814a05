"""Checks that a workspace writes in Python."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier, has_mask
from tui_eval.checks.mistakes import Known, Mistake, unfit_params, unknown
from tui_eval.checks.outcomes import failed, passed, unusable
from tui_eval.checks.time_limit import finished_within
from tui_eval.model.errors import described
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, NONE_NAMED, Name, OneOrMore, OrItsName, Settings
from tui_eval.model.substitution import substitute

LIMIT_SECONDS = 60.0


class NamedCheck(Settings):
    """A function that the workspace registered with `@check`."""

    name: Name
    params: dict[str, Json] = NONE_NAMED


class CustomChecks(Check):
    """The workspace's own functions accept the trace."""

    checks: OneOrMore[OrItsName[NamedCheck]] = NONE_LISTED

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        return (_ask(named, context) for named in self.checks)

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

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        """A function may read anything, so only one that held before and holds again is trusted."""
        statuses = [each.status for each in (*earlier.named(result.name), result)]
        return statuses != ["passed", "passed"] and has_mask(earlier.trace)

    def asks_the_same(self, before: object, result: CheckResult) -> bool:
        """The function itself may have changed."""
        return False


def _ask(named: NamedCheck, context: Context) -> CheckResult:
    name = f"check.{named.name}"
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
