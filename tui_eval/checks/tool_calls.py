"""Which tools were called."""

from collections.abc import Collection, Hashable, Iterator, Sequence

from tui_eval.checks.base import Check, Contribution, Uses, decided_results
from tui_eval.checks.call_rules import Tools, Vocabulary, check_allowed, check_calls, is_covered
from tui_eval.checks.context import Context
from tui_eval.checks.effects import is_write_tool
from tui_eval.checks.mistakes import Known, Mistake
from tui_eval.checks.outcomes import failed, passed, unobservable, unusable
from tui_eval.checks.scope import EVERY_CALL, Scope
from tui_eval.checks.tool_names import covers, near_miss
from tui_eval.model.fields import catalog_entry
from tui_eval.model.result import CheckResult, Evidence

_WORDS = Vocabulary()
_WRONG_TOOL = frozenset({"tool_sequence", "tool_count", "forbidden_tool"})
_IF_IT_EXISTS = "If that is a tool of its own, declare it under `tools` in the config."


class ToolCalls(Check):
    """The expected tools were called, and no forbidden one was."""

    finds_harm = True

    tools: Tools

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        return self._check(context, so_far=False)

    def evaluate_so_far(self, context: Context) -> Iterator[CheckResult]:
        return self._check(context, so_far=True)

    def _check(self, context: Context, *, so_far: bool) -> Iterator[CheckResult]:
        calls = context.scope.calls if context.scope.calls_observed else None
        rules = self.tools
        if rules.before and (slips := list(self._slips_in_order(_known_tools(context)))):
            yield from (_misspelt("tools.before", *slip) for slip in slips)
            rules = rules.model_copy(update={"before": []})
        yield from check_calls(rules, calls, context.names, _WORDS, so_far=so_far)

    def guard(self, context: Context) -> Iterator[CheckResult]:
        yield from self._keep_out_forbidden(context)
        for check in context.all_of(ToolCalls):
            if check.tools.allowed is not None:
                yield _keep_to(check.tools.allowed, context.scope)

    def _keep_out_forbidden(self, context: Context) -> Iterator[CheckResult]:
        forbidden = [tool for check in context.all_of(ToolCalls) for tool in check.tools.forbidden]
        if not forbidden:
            return
        name = "tools.forbidden"
        ran = [call.name for call in context.scope.everything_tried if is_covered(call.name, forbidden)]
        if ran:
            detail = f"called forbidden {', '.join(dict.fromkeys(ran))}"
            yield failed(name, "forbidden_tool", detail, expected=[], actual=ran, tool=ran[0])
        elif slips := list(_slips_in_forbidden(forbidden, _known_tools(context), _listed_tools(context))):
            yield from (_misspelt(name, *slip) for slip in slips)
        elif not context.scope.calls_observed:
            yield unobservable(name, EVERY_CALL)
        elif hidden := _hidden_in_sub_agent(forbidden, context):
            yield unobservable(name, hidden)
        else:
            yield passed(name, f"did not call {', '.join(forbidden)}")

    def can_fail(self) -> bool:
        tools = self.tools
        return bool(tools.paths or tools.before or tools.min) or self.can_show_refusal()

    def can_show_refusal(self) -> bool:
        """Only a rule that keeps a call from being made can."""
        tools = self.tools
        has_limit = (tools.allowed is not None and "*" not in tools.allowed) or tools.max is not None
        return bool(tools.forbidden) or has_limit or tools.mode in ("none", "exact", "set")

    def uses(self) -> Uses:
        return Uses(tools=[call.name for path in self.tools.paths for call in path])

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        yield from self.tools.matcher_mistakes("tools")
        catalog = known.config.tools
        listed = self.uses().tools
        if (allowed := self.tools.allowed) is not None:
            for tool in dict.fromkeys(tool for tool in listed if not is_covered(tool, allowed)):
                yield Mistake(
                    ("tools", "allowed"),
                    f"expects {tool} but does not allow it.",
                    "Add it to `tools.allowed`.",
                )
        slips = {
            "forbidden": _slips_in_forbidden(self.tools.forbidden, catalog, listed),
            "before": self._slips_in_order([*catalog, *listed]),
        }
        for key, found in slips.items():
            for written, meant in found:
                yield Mistake(
                    ("tools", key), f"unknown tool {written}.", f"Did you mean {meant}? {_IF_IT_EXISTS}"
                )

    def _slips_in_order(self, known: Collection[str]) -> Iterator[tuple[str, str]]:
        for pair in self.tools.before:
            yield from _slips(pair, known, [tool for tool in known if not is_covered(tool, pair)])

    def measure(self, evidence: Evidence) -> Contribution:
        results = decided_results(evidence)
        if not any(result.name.startswith("tools.") for result in results):
            return {}
        causes = {result.cause for result in results}
        tool_right = _WRONG_TOOL.isdisjoint(causes)
        if "wrong_arguments" in causes:
            return {"tool_right": tool_right, "arguments_right": False}
        if tool_right and self._states_arguments():
            return {"tool_right": True, "arguments_right": True}
        return {"tool_right": tool_right}

    def measuring_key(self) -> Hashable:
        return type(self), self._states_arguments()

    def _states_arguments(self) -> bool:
        return self.tools.names is None and any(call.arguments for path in self.tools.paths for call in path)


def _hidden_in_sub_agent(forbidden: Sequence[str], context: Context) -> str | None:
    """Which unseen calls could be forbidden ones. An agent that is declared to read runs no tool that writes."""
    catalog = context.setup.config.tools
    for call in context.scope.everything_that_ran:
        if not call.hides_calls:
            continue
        what = f"the calls inside {call.name}, which seems to be an agent; read the agent's spans"
        if not all(is_write_tool(tool, catalog) for tool in forbidden):
            return what
        entry = catalog_entry(catalog, call.name)
        if not (entry and entry.effect == "read"):
            return f"{what}, or declare {call.name} `effect: read` if it cannot write"
    return None


def _keep_to(allowed: Sequence[str], scope: Scope) -> CheckResult:
    """A wrapper only carries other calls, so it need not be listed."""
    wrappers = {id(call) for turn in scope.turns for call in turn.wrappers}
    tried = [call.name for call in scope.everything_tried if call.name and id(call) not in wrappers]
    result = check_allowed(allowed, tried, _WORDS)
    if result.status == "passed" and not scope.calls_observed:
        return unobservable(result.name, EVERY_CALL)
    return result


def _listed_tools(context: Context) -> list[str]:
    checks = [check for check in (*context.checks, *context.related) if isinstance(check, Check)]
    return [tool for check in checks for tool in check.uses().tools]


def _known_tools(context: Context) -> list[str]:
    called = [each.call.name for turn in context.trace.turns for each in turn.every_call()]
    return list(dict.fromkeys([*called, *context.setup.config.tools, *_listed_tools(context)]))


def _slips_in_forbidden(
    forbidden: Sequence[str], known: Collection[str], listed: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Nobody means to forbid a tool that the scenario expects, or to forbid one twice."""
    return _slips(forbidden, known, [tool for tool in known if not is_covered(tool, [*listed, *forbidden])])


def _slips(
    names: Sequence[str], known: Collection[str], candidates: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Each name that no known tool has, with the candidate that it nearly spells."""
    for name in names:
        if not any(covers(name, tool) for tool in known) and (meant := near_miss(name, candidates)):
            yield name, meant


def _misspelt(name: str, written: str, meant: str) -> CheckResult:
    return unusable(name, f"{name} names the unknown tool {written}. Did you mean {meant}? {_IF_IT_EXISTS}")
