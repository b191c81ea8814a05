"""What a promoted case expects: what it did when it passed, and not what went wrong."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tui_eval.checks.masks import has_mask
from tui_eval.checks.search import find_text
from tui_eval.model.exchanges import exchange_number
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, CaseDetail, CheckResult, Evidence
from tui_eval.model.run import Run
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Trace, names_tool
from tui_eval.operations.record.draft import NotRecordableError, draft, moves_of
from tui_eval.operations.record.tries import Surroundings
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.suite.workspace import Workspace

_MOST_TRIES = 5
_UNWANTED_CALL = ("unexpected_write", "possible_write")


class Passes(NamedTuple):
    """The evidence of a case's passing attempts in one run."""

    run_id: str
    evidence: list[Evidence]


def passes_of(store: Store, run: Run, bad: CaseDetail) -> Passes | None:
    """Those of the baseline, if the case passed there with the same messages."""
    baseline = runs.by_id(store, run.spec.baseline)
    row = cases.find(store, baseline.key, bad.row.info.id) if baseline else None
    if baseline is None or row is None or row.outcome != "PASS":
        return None
    before = cases.detail(store, row.key)
    if _messages(before.scenario) != _messages(bad.scenario):
        return None
    # A trial that still had to satisfy judges may not have, so only the deciding one is known to be right.
    numbers = [
        event.number
        for event in before.events
        if isinstance(event, Attempt) and event.finding.outcome == "PASS" and event.judged == "no"
    ]
    if before.row.standing and before.row.standing.reviewed:
        numbers = []
    found = [cases.detail(store, row.key, number).evidence for number in numbers[:_MOST_TRIES]]
    return Passes(baseline.id, found or [before.evidence])


def _messages(scenario: dict[str, Json]) -> Json:
    given = scenario["input"]
    moves = [[turn.get(key) for key in ("user", "approve", "reject")] for turn in given.get("turns", [])]
    return given | {"turns": moves}


def add_what_passed(scenario: dict[str, Json], passes: Passes, workspace: Workspace) -> bool:
    """Adds to each turn what it does not yet speak of. Returns whether there was anything to add."""
    specs = scenario["input"]["turns"]
    traces = [_asking_as_written(each.trace, specs) for each in passes.evidence if each.trace]
    written = Scenario.model_validate(scenario)
    around = dataclasses.replace(
        Surroundings.of(workspace, sandbox=False, today=passes.evidence[0].today),
        live_data=any(part.golden and part.golden.query_ref for part in written.parts),
        captures=frozenset(name for part in (scenario, *specs) for name in _expects(part).get("capture", {})),
    )
    try:
        turns = draft([trace for trace in traces if trace], around).turns
    except NotRecordableError:
        return False
    has_choices = "any_of" in _expects(scenario).get("tools", {})
    before = repr(specs)
    for spec, turn in zip(specs, turns, strict=True):
        # The case passed with these writes, so it had asked for them.
        found = turn.expects | turn.if_confirmed
        for name, path in found.get("capture", {}).items():
            _section(spec, "capture")[name] = path
        # A list beside `arguments` would change which call they are about.
        if "tools" in found and _expects(spec).keys().isdisjoint(("tools", "arguments")) and not has_choices:
            _section(spec, "tools").update(_as_mapping(found["tools"]))
        _extend(spec, "answer", "contains", found.get("answer", {}).get("contains", []))
    return repr(specs) != before


def _as_mapping(tools: Json) -> dict[str, Json]:
    if isinstance(tools, list):
        return {"names": tools} if tools else {"mode": "none"}
    return dict(tools)


def _asking_as_written(trace: Trace, specs: Sequence[dict[str, Json]]) -> Trace | None:
    """A date or an id that a placeholder put into a message must not be taken for the user's own."""
    if [list(move) for move in moves_of(trace.turns)] != [_move_keys(spec) for spec in specs]:
        return None
    turns = (
        replace(turn, user=spec.get("user") or turn.user)
        for turn, spec in zip(trace.turns, specs, strict=True)
    )
    return replace(trace, turns=tuple(turns))


def _move_keys(spec: dict[str, Json]) -> list[str]:
    return [key for key in ("user", "approve", "reject") if spec.get(key)]


def add_what_went_wrong(scenario: dict[str, Json], bad: Evidence) -> list[str]:
    """Rules out each fault that no expectation names. Returns a phrase for each rule."""
    assert bad.trace
    specs = scenario["input"]["turns"]
    expected = Scenario.model_validate(scenario).expected_tools
    added: list[str] = []
    for result in bad.checks:
        if result.status not in ("failed", "warned"):
            continue
        number = exchange_number(bad.trace.turns, result.turn) if result.turn else None
        part = specs[number - 1] if number and len(specs) >= max(number, 2) else scenario
        added += _rule_out(result, part, expected, bad.trace)
    return list(dict.fromkeys(added))


def _rule_out(
    result: CheckResult, part: dict[str, Json], expected: Sequence[str], bad: Trace
) -> Iterator[str]:
    tool = result.tool
    if result.cause in _UNWANTED_CALL and tool and result.name not in ("approval", "pauses_before"):
        is_wanted = any(names_tool(each, tool) for each in expected)
        waited = any(call.name == tool for turn in bad.turns for call in turn.not_run)
        if not (is_wanted or waited or has_mask(tool)):
            _extend(part, "tools", "forbidden", [tool])
            yield f"{tool} is forbidden"
    if result.cause == "leak":
        asked = "\n".join(turn.user for turn in bad.turns)
        shown = [text for text in result.excerpts if not has_mask(text) and not find_text(text, asked)]
        if shown:
            _extend(part, "answer", "omits", literal(shown))
            yield "the answer must omit what it leaked"


def _expects(part: dict[str, Json]) -> dict[str, Json]:
    expects: dict[str, Json] = part.get("expects", {})
    return expects


def _section(part: dict[str, Json], key: str) -> dict[str, Json]:
    section: dict[str, Json] = part.setdefault("expects", {}).setdefault(key, {})
    return section


def _extend(part: dict[str, Json], key: str, rule: str, entries: Sequence[str]) -> None:
    if entries:
        section = _section(part, key)
        section[rule] = list(dict.fromkeys([*section.get(rule, []), *entries]))
