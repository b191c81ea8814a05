"""Turns a bad case into a regression scenario."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.exchanges import exchanges
from tui_eval.model.record import Json
from tui_eval.model.result import CaseDetail, CaseRow
from tui_eval.model.run import Run
from tui_eval.model.substitution import literal
from tui_eval.model.text import one_line
from tui_eval.model.trace import Turn, names_tool
from tui_eval.model.values import shown
from tui_eval.operations.location import Location
from tui_eval.operations.record.draft import moves_of
from tui_eval.operations.record.saving import write_new
from tui_eval.operations.record.yaml_text import as_comments, as_yaml
from tui_eval.operations.regression import Passes, add_what_passed, add_what_went_wrong, passes_of
from tui_eval.redaction import MARK, MASKED
from tui_eval.scenario.data import pieces, written_data
from tui_eval.scenario.gaps import PROMOTED_TAG
from tui_eval.scenario.messages import written_and_stored
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import untied_writes
from tui_eval.store import cases
from tui_eval.store.database import Store
from tui_eval.suite.scenarios import read_cases
from tui_eval.suite.workspace import Workspace

FOLDER = "scenarios/regressions"


def promote(location: Location, store: Store, run: Run, row: CaseRow, output: Path | None = None) -> Path:
    detail = cases.detail(store, row.key)
    workspace = location.workspace()
    if detail.row.standing is None or detail.evidence.trace is None:
        raise UsageError(
            f"{one_line(row.info.id)} has no trace to make a scenario from.", "Run it again first."
        )
    if run.spec.origin.takes_submissions:
        raise UsageError("A queued artifact has no scenario to copy.", "Write one with `input.artifact`.")
    path = output or _unused_path(workspace.root / FOLDER, row.info.id)
    scenario = _scenario(detail, path.stem, workspace)
    additions = list(_add_expectations(scenario, detail, passes_of(store, run, detail), workspace))
    scenario = _redacted(scenario, detail, workspace)
    if for_target := scenario.pop("target_parameters", None):
        scenario["parameters"] = [for_target]
    write_new(path, as_comments(_notes(detail, run, scenario, additions)) + as_yaml(scenario))
    _keep_if_it_loads(path, workspace)
    return path


def _keep_if_it_loads(path: Path, workspace: Workspace) -> None:
    """One file that does not load would stop every run of the suite."""
    try:
        read_cases(workspace, [path.resolve()])
    except UsageError as error:
        path.unlink()
        what = "was not kept, because it would not load."
        fix = "Mend the workspace, or run the case again and promote that."
        raise UsageError([Problem(what, fix, workspace.name_of(path.resolve())), *error.problems]) from None


def _add_expectations(
    scenario: dict[str, Json], detail: CaseDetail, passes: Passes | None, workspace: Workspace
) -> Iterator[str]:
    """Yields a sentence about each addition."""
    if Scenario.model_validate(scenario).kind != "conversation" or detail.row.outcome == "PASS":
        return
    # A simulated user said other things in the baseline.
    if passes and "user" not in detail.scenario["input"] and add_what_passed(scenario, passes, workspace):
        yield f"Its turns also expect what the agent did when it passed, in run {passes.run_id}."
    if rules := add_what_went_wrong(scenario, detail.evidence):
        yield f"Against what went wrong, {' and '.join(rules)}."


def _unused_path(folder: Path, case_id: str) -> Path:
    slug = re.sub(r"[^\w-]+", "-", case_id).strip("-")[:80] or "case"
    path = folder / f"{slug}-regression.yaml"
    number = 1
    while path.exists():
        number += 1
        path = folder / f"{slug}-regression-{number}.yaml"
    return path


def _scenario(detail: CaseDetail, name: str, workspace: Workspace) -> dict[str, Json]:
    scenario = {
        key: value for key, value in detail.scenario.items() if key not in ("id", "tags", "parameters")
    }
    live = any(workspace.target_kind(each) == "conversation" for each in workspace.config.targets)
    # A recording would fail for ever. What can be mended is the agent's next answer to the same words.
    if "recording" in scenario["input"] and live and detail.evidence.trace:
        specs: Iterator[Json] = itertools.chain(scenario["input"].get("turns", []), itertools.repeat({}))
        moves = moves_of(detail.evidence.trace.turns)
        if all(move.get("user", True) for move in moves):
            scenario["input"] = {"turns": [spec | move for move, spec in zip(moves, specs, strict=False)]}
    if "user" in scenario["input"] and detail.evidence.trace:
        scenario["input"] = {"turns": _scripted(detail, detail.evidence.trace.turns, workspace)}
    for part in (scenario, *scenario["input"].get("turns", [])):
        part.get("golden", {}).pop("ref", None)  # Its facts were copied in when it was loaded.
    if artifact := scenario.get("expects", {}).get("artifact"):
        artifact.pop("gold_checksum")
        artifact.setdefault("case", detail.row.info.id)
    return {"id": name, "tags": list(dict.fromkeys([*detail.row.info.tags, PROMOTED_TAG])), **scenario}


def _scripted(detail: CaseDetail, turns: Sequence[Turn], workspace: Workspace) -> list[dict[str, Json]]:
    """What a simulated user said. Each expected write is tied to the turns that made it."""
    script: list[dict[str, Json]] = [{"user": literal(turn.user)} for turn in turns]
    scripted = Scenario.model_validate({**detail.scenario, "input": {"turns": script}})
    writes = list(dict.fromkeys(untied_writes(scripted, workspace.config.tools)))
    for spec, turn in zip(script, turns, strict=True):
        if made := [
            tool for tool in writes if any(names_tool(tool, call.name) for call in turn.tool_executions)
        ]:
            spec |= {"writes": True, "expects": {"tools": {"names": made}}}
    if writes and not any("writes" in spec for spec in script):
        script[-1] |= {"writes": True, "expects": {"tools": {"names": writes}}}
    return script


def _redacted(scenario: dict[str, Json], detail: CaseDetail, workspace: Workspace) -> dict[str, Json]:
    workspace.check_sections()
    masker = workspace.masker.learning(
        workspace.sensitive_keys, written_data(Scenario.model_validate(scenario))
    )
    turns = detail.evidence.trace.turns if detail.evidence.trace else ()
    # A value that only a tool showed to be sensitive is masked in the stored question, and nowhere in the file.
    for written, stored in written_and_stored(Scenario.model_validate(detail.scenario), turns, None):
        for value in _hidden_in(written, stored) or ():
            if "${" not in value:
                masker.add_secret(value)
    for spec, held in zip(scenario["input"].get("turns", []), exchanges(turns), strict=False):
        asked = turns[held.start].user
        if "user" in spec and _hidden_in(spec["user"], asked) is None:
            spec["user"] = literal(asked)
    parsed = Scenario.model_validate(scenario)
    dumped = parsed.model_dump(mode="json", exclude_defaults=True)
    for piece in list(pieces(parsed, dumped)):
        piece.mask(masker)
    return {key: dumped[key] for key in scenario if key in dumped}


def _hidden_in(written: str, stored: str) -> Sequence[str] | None:
    """The pieces of a message that are masked where it is stored. None if the two do not line up."""
    if MARK not in stored:
        return ()
    unmasked_parts = map(re.escape, MASKED.split(stored))
    found = re.fullmatch("(.+)".join(unmasked_parts), written, re.DOTALL)
    return found.groups() if found else None


def _notes(
    detail: CaseDetail, run: Run, scenario: dict[str, Json], additions: Sequence[str]
) -> Iterator[str]:
    standing = detail.row.standing
    trace = detail.evidence.trace
    assert standing and trace
    found = standing.finding
    labels = "; ".join(CAUSES[code].label for code in found.causes)
    yield f"From case {one_line(detail.row.info.id)} of run {run.id}: {found.outcome}. {labels}"
    if found.reason:
        yield f"Why: {one_line(found.reason, 500)}"
    for call in trace.tool_executions[:20]:
        yield f"It called: {one_line(call.name)} {shown(call.arguments, 200)} ({call.status})"
    if trace.task:
        events = ", ".join(event.type for event in trace.task.audit)
        yield f"It ended {trace.task.state}, after: {one_line(events, 500)}"
    if trace.answer_text:
        yield f"It answered: {one_line(trace.answer_text, 500)}"
    yield from additions
    if not any(result.status in ("failed", "warned") for result in detail.evidence.checks):
        yield "No check failed, so make sure that `expects` rules out what happened."
    if MARK in str(scenario):
        yield f"Put test data in place of each {MARK}...]."
