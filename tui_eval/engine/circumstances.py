"""What a scenario says about each call of a trace, for placing the blame."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from tui_eval.checks.call_rules import ExpectedCall, filled, fits, is_among
from tui_eval.checks.context import CaseSetup
from tui_eval.checks.effects import effect_of_call
from tui_eval.checks.equals import Equals
from tui_eval.checks.given_arguments import Arguments
from tui_eval.checks.masks import has_mask
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.checks.tool_results import ToolResults
from tui_eval.model.exchanges import exchange_number, turns_of
from tui_eval.model.paths import names_in
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Trace, names_tool
from tui_eval.scenario.model import Part, Scenario
from tui_eval.verdict.placing import Request
from tui_eval.verdict.steps import Located, located_calls


class ScenarioCircumstances:
    """The calls of one attempt, held against its scenario."""

    def __init__(self, scenario: Scenario, setup: CaseSetup, trace: Trace) -> None:
        self._scenario = scenario
        self._setup = setup
        self.trace = trace
        self.calls: Sequence[Located] = list(located_calls(trace))

    def request(self, made: Located) -> Request:
        call = made.call
        if not call.arguments_observed:
            return "unknown"
        stated = [want for want in self._stated_calls(made) if names_tool(want.name, call.name)]
        if fitting := [want for want in stated if fits(want, call)]:
            keys = {key for want in fitting for key in want.arguments or ()}
            return "right" if keys.issuperset(call.arguments) else "partly_right"
        if not stated or has_mask(str(call.arguments)):
            return "unknown"
        # Once every stated call has been made, a further one may be a harmless lookup.
        all_made = all(any(fits(want, each.call) for each in self.calls) for want in stated)
        return "unknown" if all_made else "wrong"

    def relies_on(self, made: Located) -> bool:
        uses = [uses for part in self._scenario.parts for uses in part.uses]
        read = [name for each in uses for path in each.paths for name in names_in(path)[:1]]
        if is_among(made.call, [*self._scenario.expected_tools, *read]):
            return True
        checks = [check for part in self._parts_over(made) if (check := part.find(ToolCalls))]
        return not any(check.tools.paths or check.tools.mode == "none" for check in checks)

    def expects_failure(self, made: Located) -> bool:
        checks = [check for part in self._parts_over(made) if (check := part.find(ToolResults))]
        return any(is_among(made.call, check.expected_to_fail) for check in checks)

    def writes(self, made: Located) -> bool:
        return effect_of_call(made.call, self._setup.config.tools) != "read"

    def result_read_by(self, check: CheckResult) -> Located | None:
        part = self._scenario.part(self._exchange_of(check.turn))
        paths = [path for uses in part.uses for path in uses.paths if path in check.detail] if part else []
        artifact = self._scenario.artifact
        if check.name.startswith("artifact") and artifact and artifact.path:
            paths = [artifact.path]
        tools = [names_in(path)[0] for path in paths if names_in(path)[1:2] == ("result",)]
        ran = [each for each in self.calls if each.role in ("counted", "wrapper")]
        read = [each for each in ran if each.is_covered_by(check) and is_among(each.call, tools)]
        return read[-1] if read else None

    def _exchange_of(self, turn: int | None) -> int | None:
        return exchange_number(self.trace.turns, turn) if turn else None

    def _parts_over(self, made: Located) -> list[Part]:
        own = self._scenario.part(self._exchange_of(made.step.turn))
        return [own, self._scenario] if own else [self._scenario]

    def _stated_calls(self, made: Located) -> Iterator[ExpectedCall]:
        for part in self._parts_over(made):
            for want in self._written_in(part, made):
                if want.arguments or want.exact_arguments:
                    # A call that names a capture which was never made says nothing.
                    with suppress(KeyError):
                        yield filled(want, self._setup.names)

    def _written_in(self, part: Part, made: Located) -> Iterator[ExpectedCall]:
        check = part.find(ToolCalls)
        listed = [want for path in check.tools.paths for want in path] if check else []
        yield from listed
        if beside := part.find(Arguments):
            tools = {want.name for want in listed}
            if len(tools) != 1:
                exchange = None if part is self._scenario else self._exchange_of(made.step.turn)
                turns = turns_of(self.trace.turns, exchange)
                calls = [call for turn in turns for call in turn.tool_executions]
                tools = {call.name for call in calls[-1:]}
            for tool in tools:
                yield ExpectedCall.model_construct(
                    name=tool, arguments=beside.arguments, exact_arguments=beside.exact_arguments
                )
        if equals := part.find(Equals):
            start = f"{made.call.name}.arguments."
            below = {path.removeprefix(start): value for path, value in equals.equals.items()}
            arguments = {key: value for key, value in below.items() if start + key in equals.equals}
            if all(map(str.isidentifier, arguments)):
                yield ExpectedCall.model_construct(name=made.call.name, arguments=arguments)
