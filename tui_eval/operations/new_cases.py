"""Turns loaded scenarios into the cases that a new run stores."""

from collections.abc import Sequence

import msgspec

from tui_eval.engine.services import Dependencies, learn_secrets
from tui_eval.model.config import ToolEntry
from tui_eval.model.contact import Contact
from tui_eval.model.errors import UsageError
from tui_eval.model.record import fingerprint
from tui_eval.model.result import CaseInfo, Repeats
from tui_eval.model.text import one_line
from tui_eval.redaction import MARK
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import write_turns
from tui_eval.store import runs
from tui_eval.suite.scenarios import LoadedCase
from tui_eval.suite.sealing import Sealer
from tui_eval.suite.validation import Place
from tui_eval.suite.workspace import Workspace


def prepare_cases(
    workspace: Workspace, chosen: Sequence[LoadedCase], paths: Sequence[str], *, judging: bool
) -> tuple[Dependencies, list[runs.NewCase]]:
    """Returns what the cases need in order to run, and the cases as they will be stored."""
    learn_secrets(workspace)
    needs = Dependencies(paths=paths)
    new_cases = []
    unset = []
    sealer = Sealer(workspace)
    for case in chosen:
        new = new_case(case.scenario, workspace, sealer, case.place)
        new_cases.append(new)
        needs.add_attempt(case.scenario, new.scenario)
        if judging:
            needs.add_judging(case.scenario)
        for name in case.variables:
            if not workspace.variable(name):
                unset.append(case.place.problem(f"the variable {name} is not set.", "Set it first."))
    if unset:
        raise UsageError(unset)
    return needs, new_cases


def new_case(
    scenario: Scenario, workspace: Workspace, sealer: Sealer, place: Place | None = None
) -> runs.NewCase:
    text = sealer.seal(scenario)
    contact = _contact(scenario, workspace)
    if MARK in text:  # What is shown of a case must be as masked as what is stored.
        scenario = Scenario.model_validate_json(text)
    task = scenario.task
    info = CaseInfo(
        id=scenario.id,
        kind=scenario.kind,
        question=one_line(_question(scenario)),
        stability=scenario.stability,
        layer=scenario.layer,
        risk=scenario.risk or (task.risk if task else None),
        tags=tuple(scenario.tags),
        writes=bool(write_turns(scenario, workspace.config.tools)),
        tools=_tools(scenario),
        definition=_definition(text),
        must_refuse=scenario.must_refuse or bool(task and task.state == "REJECTED"),
        repeats=Repeats(trials=scenario.repeat, pass_at_least=scenario.pass_at_least)
        if scenario.repeat
        else None,
        contact=contact,
        judged_answers=len(scenario.rubrics),
        file=place.file.name if place else None,
        line=place.line if place else None,
    )
    return runs.NewCase(info, text)


def tool_contacts(workspace: Workspace) -> dict[str, Contact]:
    catalog = workspace.config.tools
    return {name: contact for name, entry in catalog.items() if (contact := _contact(entry, workspace))}


def _contact(owned: Scenario | ToolEntry, workspace: Workspace) -> Contact | None:
    def masked(text: str | None) -> str | None:
        return workspace.masker.message(text) if text else None

    if not (owned.owner or owned.runbook):
        return None
    return Contact(owner=masked(owned.owner), runbook=masked(owned.runbook))


def _question(scenario: Scenario) -> str:
    given = scenario.input
    if given.task:
        return given.task.objective
    if given.user:
        return given.user.goal
    return given.recording or given.tool or given.artifact or given.turns[0].user


def _tools(scenario: Scenario) -> tuple[str, ...]:
    """The tools that the case calls directly or expects the agent to call, each once."""
    if scenario.input.tool:
        return (scenario.input.tool,)
    return tuple(dict.fromkeys(scenario.expected_tools))


def _definition(text: str) -> str:
    """A fingerprint of the scenario without its facts, since a case whose facts were edited is the same case."""
    scenario = msgspec.json.decode(text)
    for part in (scenario, *scenario["input"].get("turns", ())):
        part.get("golden", {}).pop("facts", None)
    scenario.get("expects", {}).get("artifact", {}).pop("gold_checksum", None)
    return fingerprint(scenario)
