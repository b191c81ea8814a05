"""Which turns of a scenario write, and what they may write."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product

from tui_eval.checks.call_rules import ExpectedCall
from tui_eval.checks.context import Limit, Permission, StatedCall
from tui_eval.checks.effects import is_write_tool
from tui_eval.checks.given_arguments import Arguments
from tui_eval.checks.read_back import StoredData
from tui_eval.checks.tool_calls import ToolCalls
from tui_eval.model.config import ToolEntry
from tui_eval.model.exchanges import last_exchange
from tui_eval.model.fields import catalog_entry
from tui_eval.model.paths import names_in
from tui_eval.model.trace import Turn, names_tool
from tui_eval.scenario.approvals import Consents, approval_turns
from tui_eval.scenario.model import Part, Scenario


class Permissions:
    """What each turn of one conversation may write."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._consents = Consents(scenario)
        self._whole = Limit() if _has_one_turn(scenario) else _limit([scenario], scenario.parts)

    def of_last_turn(
        self, turns: Sequence[Turn], exchange: int, catalog: Mapping[str, ToolEntry]
    ) -> Permission:
        """That turn belongs to `exchange`."""
        scenario = self._scenario
        parts = _parts_of_turn(scenario, exchange - 1)
        tools = [tool for part in parts for tool in _needed_tools(part)]
        return Permission(
            tools=tools,
            consent=self._consents.in_last_turn(turns, exchange, tools, catalog),
            declared=any(turn.should_write for turn in scenario.input.turns[exchange - 1 : exchange]),
            recorded=bool(scenario.input.recording),
            in_turn=_limit(parts, parts),
            in_conversation=self._whole,
            exchange_starts=len(turns) - len(last_exchange(turns)),
        )


def _limit(limiting: Sequence[Part], stating: Sequence[Part]) -> Limit:
    tools = [tool for part in limiting for tool in _limited_tools(part)]
    if not tools:
        return Limit()
    others = [part for part in stating if all(part is not each for each in limiting)]
    anyway = [call for part in others for call in _listed_calls(part)]
    choices = product(*map(_legal_paths, limiting))
    return Limit(tools, [_stated(chain(anyway, *paths)) for paths in choices])


def write_turns(scenario: Scenario, catalog: Mapping[str, ToolEntry]) -> list[int]:
    """The indexes of the scenario's turns that would write. A recording is past writing."""
    if tool := scenario.input.tool:
        entry = catalog_entry(catalog, tool)
        return [] if entry and entry.effect == "read" else [0]
    if scenario.input.recording:
        return []
    if scenario.input.user:
        # It may consent to anything.
        return [0]
    turns = scenario.input.turns
    about_approval = approval_turns(scenario)
    writing = [
        index
        for index, turn in enumerate(turns)
        if turn.writes
        or index in about_approval
        or any(_expects_write(part, catalog) for part in _parts_of_turn(scenario, index))
    ]
    if not writing and scenario.find(StoredData):
        # Something is written, and nothing says in which turn.
        return list(range(len(turns)))
    return writing


def untied_writes(scenario: Scenario, catalog: Mapping[str, ToolEntry]) -> list[str]:
    """Write tools that the conversation expects without saying in which turn."""
    turns = scenario.input.turns
    if scenario.input.recording or len(turns) < 2 or any(turn.should_write or turn.approve for turn in turns):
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


def _expects_write(part: Part, catalog: Mapping[str, ToolEntry]) -> bool:
    return bool(part.find(StoredData)) or any(is_write_tool(tool, catalog) for tool in _needed_tools(part))


def _has_one_turn(scenario: Scenario) -> bool:
    """All that a simulated user says counts as one turn of the scenario."""
    if scenario.input.user:
        return True
    return len(scenario.input.turns) == 1 and not scenario.input.recording


def _parts_of_turn(scenario: Scenario, index: int) -> list[Part]:
    """A scenario's own expectations belong to its turn if it has only one."""
    own: list[Part] = list(scenario.input.turns[index : index + 1])
    return [*own, scenario] if _has_one_turn(scenario) else own


def _legal_paths(part: Part) -> list[list[ExpectedCall]]:
    """There is always one, if only an empty one. `arguments` beside a list belongs to its last call."""
    check = part.find(ToolCalls)
    paths = (check.tools.paths if check else []) or [[]]
    beside = part.find(Arguments)
    if beside and len(paths) == 1 and paths[0] and not _has_arguments(paths[0][-1]):
        *earlier, last = paths[0]
        given = {"arguments": beside.arguments, "exact_arguments": beside.exact_arguments}
        return [[*earlier, last.model_copy(update=given)]]
    return paths


def _listed_calls(part: Part) -> list[ExpectedCall]:
    return [call for path in _legal_paths(part) for call in path]


def _has_arguments(call: ExpectedCall) -> bool:
    return bool(call.arguments) or call.exact_arguments


def _stated(calls: Iterable[ExpectedCall]) -> list[StatedCall]:
    return [
        StatedCall(call.name, call.arguments or {}, call.exact_arguments)
        for call in calls
        if _has_arguments(call)
    ]


def _limited_tools(part: Part) -> list[str]:
    """A tool that is also listed without arguments may be called with any."""
    calls = _listed_calls(part)
    free = {call.name for call in calls if not _has_arguments(call)}
    return [call.name for call in calls if call.name not in free]
