import pytest

from tests.support.gateway import said, used
from tests.support.project import wait_until

PREPARE = {
    "user": "prepare",
    "expects": {"tools": ["prepare_order"], "capture": {"id": "prepare_order.result.id"}},
}
CONFIRM = {
    "user": "yes, ${capture.id}",
    "expects": {"tools": ["confirm_order"], "arguments": {"id": "${capture.id}"}},
}
ORDER = {"input": {"turns": [PREPARE, CONFIRM]}, "expects": {"answer": {"contains": "Created"}}}


@pytest.fixture(autouse=True)
def script(gateway):
    gateway.script["prepare"] = [*used("prepare_order", result={"id": "p-1"}), said("Confirm?")]
    gateway.script["yes, p-1"] = [*used("confirm_order", {"id": "p-1"}), said("Created.")]


@pytest.fixture
def sandbox(project, gateway):
    project.config["targets"]["agent"]["sandbox"] = True


def test_prepare_then_confirm_in_a_sandbox(project, gateway, sandbox):
    assert project.run(ORDER).code == 0
    assert gateway.asked == ["prepare", "yes, p-1"]


def test_elsewhere_the_write_is_held_back_and_said_to_be(project, gateway):
    result = project.run(ORDER)
    assert (result.code, gateway.asked, result.case["writeHeldBack"]) == (0, ["prepare"], True)
    assert [check["name"] for check in result.case["deterministic"]["checks"] if check["passed"] is None] == [
        "turn 2",
        "whole conversation",
    ]
    assert "held back" in result.out


@pytest.mark.parametrize(
    "case",
    [
        {"query": "q", "expects": {"tools": ["cancelOrder"]}},
        {"query": "q", "expects": {"tools": ["mcp__erp__book_room"]}},
        {"query": "q", "expects": {"tools": ["frobnicate"]}},
        {"input": {"turns": [{"user": "q", "writes": True}]}},
    ],
)
def test_a_case_that_starts_with_a_write_cannot_run(project, gateway, case):
    project.config["tools"] = {"frobnicate": {"effect": "write"}}
    assert project.run(case).finding == ("ERROR", "scenario", "write_held_back")
    assert gateway.asked == []


@pytest.mark.parametrize("tool", ["booking_search", "payment_status", "send_preview"])
def test_reads_are_not_held_back(project, gateway, tool):
    project.config["tools"] = {"send_preview": {"effect": "read"}}
    gateway.script["q"] = [*used(tool), said("Fine.")]
    assert project.run({"query": "q", "expects": {"tools": [tool]}}).code == 0


def test_a_write_that_no_turn_owns_is_refused_at_load(project, gateway):
    result = project.run({"input": {"turns": ["a", "b"]}, "expects": {"tools": ["confirm_order"]}})
    assert (result.code, gateway.asked) == (2, [])
    assert "which turn" in result.err


def test_confirming_before_consent_fails_and_ends_the_case(project, gateway, sandbox):
    gateway.script["prepare"] = [
        *used("prepare_order", result={"id": "p-1"}),
        *used("confirm_order"),
        said("Done."),
    ]
    assert project.run(ORDER).finding == ("FAIL", "agent", "unexpected_write")
    assert gateway.asked == ["prepare"]


def test_writes_run_after_the_reads_and_one_at_a_time(project, gateway, sandbox):
    assert project.run(ORDER, {"query": "read"}, ORDER, {"query": "read"}).code == 0
    assert gateway.asked == ["read", "read", "prepare", "yes, p-1", "prepare", "yes, p-1"]


def test_a_write_is_never_sent_again_after_a_crash(project, gateway, server, sandbox):
    gateway.script["yes, p-1"] = server.stall
    project.cases(ORDER)
    process = project.spawn("run")
    wait_until(lambda: "yes, p-1" in gateway.asked)
    process.kill()
    process.wait()
    assert project.verdict("resume").finding == ("ERROR", "environment", "write_interrupted")
    assert gateway.asked == ["prepare", "yes, p-1"]
