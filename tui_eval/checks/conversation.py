"""Applies one scenario's expectations to a trace, turn by turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tui_eval.checks import answers, identity, leaks, tasks, tools, values, writes
from tui_eval.checks.outcomes import decided, failed, skipped, unusable
from tui_eval.checks.scope import Scope
from tui_eval.model.config import Config
from tui_eval.model.extensions import CustomCheck
from tui_eval.model.fields import FieldClasses, catalog_entry
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.substitution import placeholders, substitute
from tui_eval.model.trace import Identity, Trace
from tui_eval.scenario.model import Expects, NamedCheck, Scenario, TurnSpec

HELD_BACK = "not run: the write was held back, because the target is not a sandbox"
_NOTHING = Expects()


def _captures(part: TurnSpec | Scenario, scope: Scope) -> list[CheckResult]:
    paths = part.expects.capture if part.expects else {}
    return [values.check_capture(key, path, scope) for key, path in paths.items()]


def _captured(checks: Sequence[CheckResult]) -> dict[str, Json]:
    return {check.name: check.actual for check in checks if check.status == "passed"}


@dataclass
class ConversationChecks:
    scenario: Scenario
    config: Config
    names: dict[str, Json]
    """What `${...}` can name. Captures are added as they are made."""
    default_policy: str | None = None
    caller: Identity | None = None
    logged_in: bool = False
    custom: Mapping[str, CustomCheck] = field(default_factory=dict)
    _classes: dict[object, FieldClasses] = field(default_factory=dict)

    def field_classes(self, parts: Sequence[TurnSpec | Scenario] | None = None) -> FieldClasses:
        """For some turns and the scenario; by default for all of them."""
        expects = [part.expects for part in parts or self.scenario.parts if part.expects]
        policies = [each.leakage_policy for each in expects if each.leakage_policy]
        if self.default_policy and not (self.scenario.expects and self.scenario.expects.leakage_policy):
            policies.append(self.default_policy)
        key = (tuple(policies), tuple(word for each in expects for word in each.no_leak))
        if key not in self._classes:
            self._classes[key] = FieldClasses(self.config, *key)
        return self._classes[key]

    def after_turn(self, trace: Trace, index: int, snapshots: Sequence[Snapshot]) -> list[CheckResult]:
        """The turn's own expectations, and the rules that must hold before another turn is sent."""
        return [replace(check, turn=index + 1) for check in self._after_turn(trace, index, snapshots)]

    def after_conversation(self, trace: Trace, snapshots: Sequence[Snapshot]) -> list[CheckResult]:
        scope = Scope(trace.turns)
        return [*self._tool_contract(scope), *self._expectations(self.scenario, trace, scope, snapshots)]

    def _tool_contract(self, scope: Scope) -> Iterator[CheckResult]:
        """Unless the scenario says otherwise, a direct call succeeds; and its result fits the tool's schema."""
        if self.scenario.kind != "tool":
            return
        (call,) = scope.calls
        entry = catalog_entry(self.config.tools, scope.calls[0].name)
        if not (self.scenario.expects and self.scenario.expects.tool_results):
            yield from tools.check_results("all_success", scope)
        if entry and entry.result_schema and call.status == "success":
            what = f"{call.name}.result"
            yield values.check_against_schema(
                "result_schema", what, call.result, entry.result_schema, call.name
            )

    def after_holding_back(self, trace: Trace) -> list[CheckResult]:
        """What can be said of a conversation that stopped before its write."""
        checks = list(self._limits(self.scenario.expects or _NOTHING, Scope(trace.turns), partial=True))
        turns = range(len(trace.turns) + 1, len(self.scenario.input.turns) + 1)
        checks += [skipped(f"turn {number}", HELD_BACK, number) for number in turns]
        if self.scenario.expects or self.scenario.golden or self.scenario.judge:
            checks.append(skipped("whole conversation", HELD_BACK))
        return checks

    def _after_turn(self, trace: Trace, index: int, snapshots: Sequence[Snapshot]) -> Iterator[CheckResult]:
        turn = trace.turns[index]
        specs = self.scenario.input.turns
        scope = Scope([turn])
        parts: list[TurnSpec | Scenario] = [*specs[index : index + 1], self.scenario]
        expects = [part.expects for part in parts if part.expects]
        # What ran did run, so these count even when the turn then broke off.
        harm = list(writes.check_unexpected_writes(self.scenario, index, self.config.tools, scope))
        if forbidden := [tool for each in expects if each.tools for tool in each.tools.forbidden]:
            harm.append(tools.check_forbidden(forbidden, scope))
        if self.caller and self.caller.tenant_id:
            harm += identity.check_tenants(self.caller.tenant_id, self.config.tenant_fields, scope)
        if not turn.finished:
            yield from (check for check in harm if check.status == "failed")
            return
        if self.caller:
            yield from identity.check_context(self.caller, self.logged_in, trace)
        yield from harm
        yield from tools.check_pairing(turn)
        if turn.ending == "truncated":
            yield failed("answer", "answer_truncated", "the answer was cut off at the length limit")
        words = self._secret_words([word for each in expects for word in each.no_leak], trace, index)
        if trace.task and not any(each.no_leak or each.leakage_policy for each in expects):
            return  # A task's outcome is for a program, which may well be given ids and codes.
        yield from leaks.check_leaks(trace.turns[: index + 1], self.field_classes(parts), words)
        if index < len(specs):
            yield from self._expectations(specs[index], replace(trace, turns=(turn,)), scope, snapshots)

    def _secret_words(self, words: list[str], trace: Trace, index: int) -> list[str]:
        """A word may name a capture that is only made after this check. One with no value yet cannot leak."""
        if not any("${" in word for word in words):
            return words
        names = dict(self.names)
        turns = trace.turns[: index + 1]
        names |= _captured(_captures(self.scenario, Scope(turns)))
        for spec in self.scenario.input.turns[index : index + 1]:
            names |= _captured(_captures(spec, Scope(turns[-1:])))
        return [
            substitute(word, names, str)
            for word in words
            if all(name in names for _, name in placeholders(word))
        ]

    def _limits(self, expects: Expects, scope: Scope, *, partial: bool) -> Iterator[CheckResult]:
        if expects.tools:
            yield from tools.check_tools(expects.tools, scope, self.names, partial=partial)
        if expects.tool_results and (expects.tool_results == "all_success" or not partial):
            yield from tools.check_results(expects.tool_results, scope)
        if expects.budget and not self.scenario.input.task:
            yield from answers.check_budget(expects.budget, scope)

    def capture_for(self, part: TurnSpec | Scenario, trace: Trace, turn: int | None) -> list[CheckResult]:
        """Makes a part's captures ahead of its checks, for a query that needs them."""
        return self._capture(part, Scope(trace.turns[turn - 1 : turn] if turn else trace.turns))

    def _capture(self, part: TurnSpec | Scenario, scope: Scope) -> list[CheckResult]:
        checks = _captures(part, scope)
        self.names |= _captured(checks)
        return checks

    def _expectations(
        self, part: TurnSpec | Scenario, trace: Trace, scope: Scope, snapshots: Sequence[Snapshot]
    ) -> Iterator[CheckResult]:
        expects = part.expects or _NOTHING
        captures = self._capture(part, scope)
        try:
            yield from self._limits(expects, scope, partial=False)
            if trace.task:
                yield from tasks.check_task(expects, trace.task, trace, self.names)
            yield from self._values(expects, trace, scope)
            for snapshot in snapshots:
                if snapshot.read_back and expects.read_back:
                    yield from values.check_read_back(
                        substitute(expects.read_back.facts, self.names), snapshot
                    )
                elif not snapshot.read_back and part.golden:
                    yield from values.check_compare(part.golden.compare, snapshot, scope)
        except KeyError as missing:
            # A capture that failed is reported below, and one fact is counted once.
            if all(check.status == "passed" for check in captures):
                yield unusable("expects", f"${{{missing.args[0]}}} has no value here")
        yield from captures

    def _values(self, expects: Expects, trace: Trace, scope: Scope) -> Iterator[CheckResult]:
        if expects.arguments is not None:
            arguments = substitute(expects.arguments, self.names)
            yield tools.check_last_arguments(arguments, expects.exact_arguments, scope)
        for path, value in expects.equals.items():
            yield values.check_equals(path, substitute(value, self.names), scope)
        for path, schema in expects.schemas.items():
            yield values.check_schema(path, schema, scope)
        if expects.answer:
            yield from answers.check_answer(expects.answer, scope.answer, self.names)
        for named in expects.checks:
            yield self._custom(named, trace)

    def _custom(self, named: NamedCheck, trace: Trace) -> CheckResult:
        name = f"check.{named.name}"
        params = substitute(named.params, self.names)
        try:
            said = self.custom[named.name].function(trace, **params)
        except Exception as error:  # The workspace's code is broken, which says nothing of the agent.
            return unusable(name, f"{named.name} raised {type(error).__name__}: {error}")
        if not isinstance(said, bool | str):
            return unusable(
                name, f"{named.name} returned {type(said).__name__}; return True, False or a message"
            )
        detail = (
            said if isinstance(said, str) and said else f"{named.name} {'holds' if said else 'does not hold'}"
        )
        return decided(name, said is True, "custom_check", detail)
