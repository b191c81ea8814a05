"""Which turns of a scenario write."""

from collections.abc import Mapping

from tui_eval.checks.context import Permission
from tui_eval.checks.writes import is_write_tool
from tui_eval.model.config import ToolEntry
from tui_eval.model.fields import catalog_entry
from tui_eval.model.paths import names_in
from tui_eval.model.trace import names_tool
from tui_eval.scenario.model import Part, Scenario


def permission(scenario: Scenario, index: int) -> Permission:
    """What the turn at `index` may write. A scenario's own tools belong to its turn if it has only one."""
    turns = scenario.input.turns
    if index >= len(turns):
        return Permission()
    tools = _needed_tools(turns[index])
    if len(turns) == 1:
        tools += _needed_tools(scenario)
    return Permission(tools, declared=turns[index].writes)


def write_turns(scenario: Scenario, catalog: Mapping[str, ToolEntry]) -> list[int]:
    """The indexes of the turns that would write. A recording is past writing."""
    if tool := scenario.input.tool:
        entry = catalog_entry(catalog, tool)
        return [] if entry and entry.effect == "read" else [0]
    if scenario.input.recording:
        return []
    permissions = (permission(scenario, index) for index in range(len(scenario.input.turns)))
    return [
        index
        for index, allowed in enumerate(permissions)
        if allowed.declared or any(is_write_tool(tool, catalog) for tool in allowed.tools)
    ]


def untied_writes(scenario: Scenario, catalog: Mapping[str, ToolEntry]) -> list[str]:
    """Write tools that the conversation expects without saying in which turn."""
    turns = scenario.input.turns
    if scenario.input.recording or len(turns) < 2 or any(turn.writes for turn in turns):
        return []
    tied = [tool for turn in turns for tool in _needed_tools(turn)]
    return [
        tool
        for tool in _needed_tools(scenario)
        if is_write_tool(tool, catalog) and not any(names_tool(tool, other) for other in tied)
    ]


def _needed_tools(part: Part) -> list[str]:
    """A path fails unless its tool is called, so it expects that tool as much as a list does."""
    tools: list[str] = []
    for uses in part.uses:
        tools += uses.tools
        tools += [first for path in uses.paths for first in names_in(path)[:1]]
    return tools
