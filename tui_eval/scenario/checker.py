"""Applies one scenario's checks to a trace."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from msgspec.structs import replace

from tui_eval.checks.base import Check
from tui_eval.checks.captures import Captures, captured
from tui_eval.checks.context import CaseSetup, Context, Permission, Scoring
from tui_eval.checks.leaks import Leaks
from tui_eval.checks.masks import Earlier, with_masked_crossings
from tui_eval.checks.outcomes import skipped, unusable
from tui_eval.checks.registry import CHECKS
from tui_eval.checks.scope import Scope, TaskScope
from tui_eval.model.exchanges import ExchangeNumbers, closing_turn, exchanges, last_exchange
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult, Kind
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Trace
from tui_eval.scenario.gaps import PROMOTED_TAG, can_fail, gaps
from tui_eval.scenario.model import Part, Scenario
from tui_eval.scenario.policies import Policies, policies_for, stated_policy
from tui_eval.scenario.writes import Permissions

HELD_BACK = (
    "not run: the write was held back, because the target is not a sandbox or a monitor lacks --writes"
)
_NOTHING_CHECKED = CheckResult(
    name="expects",
    status="error",
    cause="write_held_back",
    detail="the write was held back before any of the case's expectations was checked; "
    "give an earlier turn its own `expects`, or use a target with `sandbox: true`",
)
_RANKS = {kind: rank for rank, kind in enumerate(CHECKS)}


@dataclass(frozen=True)
class FirstCheck:
    """A stored trace's own scenario and results, which were decided before anything was masked."""

    scenario: Scenario
    results: Sequence[CheckResult]

    @cached_property
    def by_turn(self) -> Mapping[int | None, Sequence[CheckResult]]:
        found: dict[int | None, list[CheckResult]] = {}
        for result in self.results:
            found.setdefault(result.turn, []).append(result)
        return found


class Checker:
    """The checks of one scenario, for one attempt. With `first`, the trace is a stored and masked one."""

    def __init__(self, scenario: Scenario, setup: CaseSetup, first: FirstCheck | None = None) -> None:
        self.setup = setup
        self._scenario = scenario
        self._first = first
        self.exchange_numbers = ExchangeNumbers()
        self._permissions = Permissions(scenario)
        self._classes: dict[object, FieldClasses] = {}
        self._of_all_parts: FieldClasses | None = None

    def field_classes(self) -> FieldClasses:
        """Which fields any part of the scenario hides."""
        scenario = self._scenario
        # Every turn asks for this, and working it out reads every turn.
        if self._of_all_parts is None or self._of_all_parts.catalog is not self.setup.config.tools:
            self._of_all_parts = self._classes_under(self._policies(scenario.input.turns), scenario.parts)
        return self._of_all_parts

    def _policies(self, turns: Sequence[Part]) -> Policies:
        return policies_for(self._scenario, turns, self.setup.default_policy, self.setup.config)

    def _policies_of_turn(self, turn: Part | None) -> Policies:
        if turn is None:
            return self._policies([])
        if stated_policy(turn) is None:
            return Policies()
        return self._policies([turn])

    def _classes_under(self, policies: Policies, parts: Sequence[Part]) -> FieldClasses:
        words = tuple(word for part in parts if (leaks := part.find(Leaks)) for word in leaks.no_leak)
        key = (policies.names, words, id(self.setup.config))
        if key not in self._classes:
            self._classes[key] = FieldClasses(self.setup.config, policies.names, words)
        return self._classes[key]

    def after_turn(
        self, trace: Trace, index: int, snapshots: Sequence[Snapshot] = (), *, replying: bool = False
    ) -> list[CheckResult]:
        """The rules that must hold before another turn is sent, and the checks of the scenario's turn.

        While the user is `replying`, those checks wait for the rest of the exchange.
        """
        if not trace.turns[index].finished:
            return self.harm_in(trace, index)
        number = index + 1
        so_far = replace(trace, turns=trace.turns[:number])
        scope = Scope(so_far.turns[index:])
        results = self._guard(so_far, scope, number)
        exchange = self.exchange_numbers.of_turn(trace.turns, number)
        part = self._scenario.part(exchange)
        if part and not replying:
            checks = checks_for(self._scenario.kind, part.checks)
            context = self._context(so_far, Scope(last_exchange(so_far.turns)), checks, snapshots)
            context.related = self._scenario.checks
            results += self._evaluate(part, context, number)
        if replying or exchange < len(self._scenario.input.turns) or number < len(trace.turns):
            if part and replying:
                results += self._before_next_turn(part, so_far, scope, number)
            results += self._before_next_turn(self._scenario, so_far, scope, number)
        return results

    def harm_in(self, trace: Trace, index: int) -> list[CheckResult]:
        """What a turn is seen to have done wrong, where nothing else about it can be checked."""
        so_far = replace(trace, turns=trace.turns[: index + 1])
        results = self._guard(so_far, Scope(so_far.turns[index:]), index + 1, harm_only=True)
        return [result for result in results if result.status in ("failed", "warned")]

    def after_conversation(
        self, trace: Trace, snapshots: Sequence[Snapshot] = (), scoring: Scoring | None = None
    ) -> list[CheckResult]:
        return self._evaluate_scenario(trace, Scope(trace.turns), snapshots, scoring)

    def after_holding_back(self, trace: Trace) -> list[CheckResult]:
        """What can be said of a conversation that stopped before its write."""
        scenario = self._scenario
        context = self._context(trace, Scope(trace.turns), scenario.checks)
        results = self._unfinished()
        checked = self._was_checked_by_turn(trace)
        for check in scenario.checks:
            found = self._settle(check, check.evaluate_so_far(context), context, None)
            if found and check.can_fail():
                checked = True
            results += found
        if not checked:
            results.append(_NOTHING_CHECKED)
        for unsent in range(len(exchanges(trace.turns)) + 1, len(scenario.input.turns) + 1):
            number = closing_turn(trace.turns, unsent)
            results.append(skipped(f"turn {number}", HELD_BACK, number))
        if scenario.expects or scenario.golden or scenario.judge:
            results.append(skipped("whole conversation", HELD_BACK))
        return results

    def after_task(self, trace: Trace, snapshots: Sequence[Snapshot]) -> list[CheckResult]:
        assert trace.task, "a task service reports its task"
        scope = TaskScope(trace.turns, trace.task)
        guarded = self._guard(trace, scope, 1)
        results = self._evaluate_scenario(trace, scope, snapshots, None)
        if any(result.cause == "task_failed" for result in results):
            # A task that never ran says nothing of the agent, apart from any harm that it did.
            results = [result for result in results if result.name in ("task.state", "audit.forbidden")]
        return guarded + results

    def after_scoring(self, snapshots: Sequence[Snapshot], scoring: Scoring | None) -> list[CheckResult]:
        """For an artifact that is already written, with no agent and so no trace."""
        nothing = Trace(turns=())
        scope = Scope(())
        return self._guard(nothing, scope, None) + self._evaluate_scenario(nothing, scope, snapshots, scoring)

    def capture(self, part: Part, scope: Scope) -> bool:
        """Makes a part's captures, for the values that name them. Returns whether all were found."""
        results = _captures(part, scope)
        self.setup.names |= captured(results)
        return all(result.status == "passed" for result in results)

    def _was_checked_by_turn(self, trace: Trace) -> bool:
        """Whether the turns that ran were held to anything that the scenario itself asks for."""
        scenario = self._scenario
        if any(map(can_fail, scenario.input.turns[: len(exchanges(trace.turns))])):
            return True
        context = self._context(trace, Scope(trace.turns[-1:]), scenario.checks)
        return any(
            result.status == "passed"
            for check in scenario.checks
            if check.can_fail()
            for result in (*check.guard(context), *check.before_next_turn(context))
        )

    def _unfinished(self) -> list[CheckResult]:
        """Any other case with a gap is refused when it is loaded."""
        if PROMOTED_TAG not in self._scenario.tags:
            return []
        return [unusable("expects", f"unfinished case: {gap.what} {gap.fix}") for gap in gaps(self._scenario)]

    def _context(
        self, trace: Trace, scope: Scope, checks: Sequence[Check], snapshots: Sequence[Snapshot] = ()
    ) -> Context:
        context = Context(self.setup, trace, scope, self.setup.names, checks, self.field_classes(), snapshots)
        context.permission = Permission(recorded=self._scenario.kind == "recording")
        return context

    def _guard(
        self, trace: Trace, scope: Scope, number: int | None, *, harm_only: bool = False
    ) -> list[CheckResult]:
        own = self._scenario.part(self.exchange_numbers.of_turn(trace.turns, number)) if number else None
        parts = [own, self._scenario] if own else [self._scenario]
        checks = checks_for(self._scenario.kind, [check for part in parts for check in part.checks])
        names = self._names_ahead(trace, own)
        policies = self._policies_of_turn(own)
        context = Context(self.setup, trace, scope, names, checks, self._classes_under(policies, parts))
        context.policy_chosen = policies.chosen
        if number and trace.turns:
            exchange = self.exchange_numbers.of_turn(trace.turns, len(trace.turns))
            context.permission = self._permissions.of_last_turn(
                trace.turns, exchange, self.setup.config.tools
            )
        results: list[CheckResult] = []
        for check in {type(check): check for check in checks}.values():
            if check.finds_harm or not harm_only:
                results += self._settle(check, check.guard(context), context, number, guarding=True)
        if self._first:
            return with_masked_crossings(results, self._first.by_turn.get(number, ()))
        return results

    def _before_next_turn(self, part: Part, trace: Trace, scope: Scope, number: int) -> list[CheckResult]:
        checks = part.checks
        context = self._context(trace, scope, checks)
        of_scenario = part is self._scenario
        results: list[CheckResult] = []
        for check in checks:
            found = check.before_next_turn(context)
            results += self._settle(check, found, context, number, of_scenario=of_scenario)
        return results

    def _names_ahead(self, trace: Trace, own: Part | None) -> Mapping[str, Json]:
        """A guard may name a capture that is only made after it has run."""
        ahead = _captures(self._scenario, Scope(trace.turns)) if self._scenario.find(Captures) else []
        if own:
            ahead += _captures(own, Scope(last_exchange(trace.turns)))
        return self.setup.names | captured(ahead) if ahead else self.setup.names

    def _evaluate_scenario(
        self, trace: Trace, scope: Scope, snapshots: Sequence[Snapshot], scoring: Scoring | None
    ) -> list[CheckResult]:
        checks = checks_for(self._scenario.kind, self._scenario.checks)
        context = self._context(trace, scope, checks, snapshots)
        context.scoring = scoring
        context.related = [check for turn in self._scenario.input.turns for check in turn.checks]
        return self._evaluate(self._scenario, context, None) + self._unfinished()

    def _evaluate(self, part: Part, context: Context, number: int | None) -> list[CheckResult]:
        all_captured = self.capture(part, context.scope)
        results: list[CheckResult] = []
        for check in context.all_of(Check):
            found: list[CheckResult] = []
            try:
                found += check.evaluate(context)
            except KeyError as missing:
                # A capture that failed has a result of its own, and one fact is counted once.
                if all_captured:
                    found.append(unusable("expects", f"${{{missing.args[0]}}} has no value here"))
            results += self._settle(check, found, context, number)
        return results

    def _settle(
        self,
        check: Check,
        found: Iterable[CheckResult],
        context: Context,
        number: int | None,
        *,
        guarding: bool = False,
        of_scenario: bool = False,
    ) -> list[CheckResult]:
        """A check's results, with their turn, and as far as they can be trusted on a masked trace."""
        results = list(found)
        if number and results:
            results = [replace(result, turn=number) for result in results]
        if self._first is None or not (results or guarding):
            return results
        exchange = (
            self.exchange_numbers.of_turn(context.trace.turns, number) if number and not of_scenario else None
        )
        part = self._first.scenario.part(exchange or None)
        earlier = Earlier(
            results=self._first.by_turn.get(number, ()),
            check=part.find(type(check)) if part else None,
            trace=replace(context.trace, turns=tuple(context.scope.turns)),
            classes=context.classes,
        )
        return check.allow_for_masks(results, earlier)


def checks_for(kind: Kind, asked: Sequence[Check]) -> list[Check]:
    """The checks that are asked for, with those that apply to this kind of case unasked."""
    unasked, order = _arrangement(kind, tuple(map(type, asked)))
    checks = [*asked, *unasked]
    return [checks[position] for position in order]


@lru_cache(maxsize=256)
def _arrangement(kind: Kind, asked: tuple[type[Check], ...]) -> tuple[list[Check], list[int]]:
    """The checks to add, and the order of them all. Most cases of a suite ask for the same kinds of check."""
    unasked = [check for check in CHECKS if kind in check.always and check not in asked]
    ranks = [_RANKS.get(check, len(_RANKS)) for check in (*asked, *unasked)]
    return [check.model_construct() for check in unasked], sorted(range(len(ranks)), key=ranks.__getitem__)


def _captures(part: Part, scope: Scope) -> list[CheckResult]:
    captures = part.find(Captures)
    return list(captures.look(scope)) if captures else []
