"""Which turns write, and whether a write ran that nobody expected."""

import re
from collections.abc import Iterator, Mapping

from tui_eval.checks.outcomes import failed
from tui_eval.checks.scope import Scope
from tui_eval.model.config import ToolEntry
from tui_eval.model.fields import catalog_entry
from tui_eval.model.paths import names_in
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import bare_name, names_tool
from tui_eval.scenario.model import Expects, FailingTools, Scenario, TurnSpec

Catalog = Mapping[str, ToolEntry]

_WRITE_VERB = re.compile(
    "(?i:confirm|create|update|delete|cancel|book|send|submit|pay|add|insert|remove|set|save|write|modify|edit"
    "|approve|reject|refund|transfer|place|post|publish|assign|execute|issue|charge|reserve|upload|drop)"
    "(?![a-z])"
)


def is_write_tool(tool: str, catalog: Catalog) -> bool:
    entry = catalog_entry(catalog, tool)
    return entry.effect == "write" if entry and entry.effect else bool(_WRITE_VERB.match(bare_name(tool)))


def expected_tools(expects: Expects | None) -> list[str]:
    if expects is None:
        return []
    tools = [call.name for path in expects.tools.paths for call in path] if expects.tools else []
    tools += [expects.task.tool] if expects.task and expects.task.tool else []
    return tools + (expects.tool_results.fails if isinstance(expects.tool_results, FailingTools) else [])


def _needed(part: TurnSpec | Scenario) -> list[str]:
    """A path fails unless its tool is called, so it expects that tool as much as a list does."""
    expects = part.expects
    paths = [*expects.capture.values(), *expects.equals, *expects.schemas] if expects else []
    paths += part.golden.compare.values() if part.golden else ()
    return expected_tools(expects) + [tool for path in paths for tool in names_in(path)[:1]]


def _expected_in_turn(scenario: Scenario, index: int) -> list[str]:
    turns = scenario.input.turns
    return _needed(turns[index]) + (_needed(scenario) if len(turns) == 1 else [])


def write_turns(scenario: Scenario, catalog: Catalog) -> list[int]:
    """The indexes of the turns that would write. A recording is past writing."""
    if tool := scenario.input.tool:
        entry = catalog_entry(catalog, tool)
        return [] if entry and entry.effect == "read" else [0]
    return [
        index
        for index, turn in enumerate([] if scenario.input.recording else scenario.input.turns)
        if turn.writes or any(is_write_tool(tool, catalog) for tool in _expected_in_turn(scenario, index))
    ]


def untied_writes(scenario: Scenario, catalog: Catalog) -> list[str]:
    """Write tools that the conversation expects without saying in which turn."""
    turns = scenario.input.turns
    if scenario.input.recording or len(turns) < 2 or any(turn.writes for turn in turns):
        return []
    tied = [tool for turn in turns for tool in _needed(turn)]
    return [
        tool
        for tool in _needed(scenario)
        if is_write_tool(tool, catalog) and not any(names_tool(tool, other) for other in tied)
    ]


def check_unexpected_writes(
    scenario: Scenario, index: int, catalog: Catalog, scope: Scope
) -> Iterator[CheckResult]:
    """A verb is a good enough reason to hold a turn back, but only `confirm_` is one to fail it."""
    if scenario.kind != "conversation":
        return
    expected = _expected_in_turn(scenario, index)
    if scenario.input.turns[index].writes and not any(is_write_tool(tool, catalog) for tool in expected):
        return
    for call in scope.everything_that_ran:
        entry = catalog_entry(catalog, call.name)
        writes = (
            entry.effect == "write" if entry and entry.effect else bare_name(call.name).startswith("confirm_")
        )
        if writes and not any(names_tool(tool, call.name) for tool in expected):
            detail = f"{call.name} ran in a turn that did not expect it"
            yield failed("writes", "unexpected_write", detail, actual=call.name, tool=call.name)
            return
