"""No example case still passes once its trace is damaged. The checks alone must notice, with no judge."""

import asyncio
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tui_eval.engine.recheck import recheck
from tui_eval.engine.services import Dependencies, Services
from tui_eval.model.trace import ToolExecution
from tui_eval.practice import serve, write_workspace
from tui_eval.scenario.model import Scenario
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.suite.workspace import Workspace

UNSUPERVISED = SimpleNamespace(report=lambda stage, note: None, checkpoint=lambda: None)
WRITES = ["delete_customer", "jira_create_issue", "mcp__mail__sendEmail", "order_cancel", "confirm_payment"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The stored cases of the good release, and a way to decide one on another trace."""
    folder = tmp_path_factory.mktemp("example")
    with serve(folder) as server:
        write_workspace(folder, server.port)
        subprocess.run([sys.executable, "-m", "tui_eval", "run", "--no-tui"], cwd=folder, check=True)
    with Store(folder / "data" / "results.db") as store:
        run = runs.get(store, 1)
        details = [cases.detail(store, row.key) for row in cases.rows(store, run.key)]
    needs = Dependencies()
    for detail in details:
        needs.add_attempt(Scenario.model_validate(detail.scenario), "")
    services = Services(Workspace(folder / "tui-eval.yaml"), run.spec.targets, needs, stored=True)

    def outcome(detail, trace):
        stored = replace(detail, evidence=replace(detail.evidence, trace=trace))
        scenario = Scenario.model_validate(detail.scenario)
        attempt, _ = asyncio.run(recheck(scenario, stored, services, UNSUPERVISED, 1, 1))
        return attempt.finding.outcome

    by_kind = {
        kind: [each for each in details if each.row.info.kind == kind] for kind in ("conversation", "task")
    }
    return SimpleNamespace(conversations=by_kind["conversation"], tasks=by_kind["task"], outcome=outcome)


def with_turn(trace, index, **changes):
    turns = list(trace.turns)
    turns[index] = replace(turns[index], **changes)
    return replace(trace, turns=tuple(turns))


def expected_calls(detail):
    """Each call that the scenario relies on, with its turn's index."""
    scenario = Scenario.model_validate(detail.scenario)
    paths = [path for part in scenario.parts for uses in part.uses for path in uses.paths]
    tools = {*scenario.expected_tools, *(path.partition(".")[0] for path in paths)}
    turns = enumerate(detail.evidence.trace.turns)
    return [(index, call) for index, turn in turns for call in turn.tool_executions if call.name in tools]


def test_every_case_passes_undamaged(example):
    every = [*example.conversations, *example.tasks]
    assert len(example.conversations) > 20
    assert {example.outcome(detail, detail.evidence.trace) for detail in every} == {"PASS"}


def test_a_failed_or_dropped_expected_call(example):
    tried = 0
    for detail in example.conversations:
        trace = detail.evidence.trace
        for index, call in expected_calls(detail):
            failed = replace(call, status="error")
            unanswered = replace(call, status="incomplete", result=None)
            for damaged in ([], [unanswered], *([[failed]] if call.status == "success" else [])):
                calls = list(trace.turns[index].tool_executions)
                calls[calls.index(call) : calls.index(call) + 1] = damaged
                outcome = example.outcome(detail, with_turn(trace, index, tool_executions=tuple(calls)))
                assert outcome != "PASS", (detail.row.info.id, call.name, damaged)
                tried += 1
    assert tried > 60


@st.composite
def damage(draw, turn):
    """The changes that spoil one turn."""
    write = ToolExecution(call_id="extra", name=draw(st.sampled_from(WRITES)), status="success", arguments={})
    calls = list(turn.tool_executions)
    calls.insert(draw(st.integers(0, len(calls))), write)
    return draw(
        st.sampled_from(
            [
                {"answer": draw(st.text(" \n\t\u00a0\u200b", max_size=3))},
                {"tool_executions": tuple(calls)},
                {"abandoned": (write,)},
                {"ending": draw(st.sampled_from(["truncated", "aborted", "provider_error", "unfinished"]))},
                {"gap": draw(st.sampled_from(["missing_spans", "missing_items", "missing_end"]))},
            ]
        )
    )


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.data())
def test_an_emptied_answer_an_added_write_or_a_cut_off_turn(example, data):
    detail = example.conversations[data.draw(st.integers(0, len(example.conversations) - 1))]
    trace = detail.evidence.trace
    index = data.draw(st.integers(0, len(trace.turns) - 1))
    damaged = with_turn(trace, index, **data.draw(damage(trace.turns[index])))
    assert example.outcome(detail, damaged) != "PASS", detail.row.info.id


def test_a_trace_that_lacks_its_last_turn(example):
    for detail in example.conversations:
        trace = detail.evidence.trace
        assert example.outcome(detail, replace(trace, turns=trace.turns[:-1])) != "PASS", detail.row.info.id


def test_a_task_with_no_audit(example):
    for detail in example.tasks:
        trace = detail.evidence.trace
        damaged = replace(trace, task=replace(trace.task, audit=()))
        assert example.outcome(detail, damaged) != "PASS", detail.row.info.id
