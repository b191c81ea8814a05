import json

import pytest

from tests.support.server import HANG_UP, Raw
from tests.support.tasks import TASKS, golden_set, line, refusal, task

pytestmark = pytest.mark.usefixtures("tasks")


def causes(result):
    return [result.case["outcome"], *(cause["code"] for cause in result.case["rootCauses"])]


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (task(), ["PASS"]),
        (task(events=[]), ["ERROR", "client_error"]),
        (task(events=["ran "]), ["FAIL", "forbidden_event"]),
        (task(events=["Tool_Execution_Succeeded"]), ["FAIL", "forbidden_event"]),
        (task(events=["TOOL_EXECUTION_REJECTED"]), ["PASS"]),
        (task("COMPLETED"), ["FAIL", "wrong_state"]),
        (task("EXECUTION_UNCERTAIN"), ["FAIL", "unexpected_write"]),
        (task("REJECTED", outcome="NO"), ["FAIL", "over_refusal"]),
        (task("FAILED"), ["ERROR", "task_failed"]),
        (task("FAILED", ["RAN"]), ["FAIL", "forbidden_event"]),
        (task(toolName="NOTE", risk="HIGH", arguments={}), ["FAIL", "wrong_tool"]),
        (task(arguments={"amountMinor": 100}), ["FAIL", "wrong_arguments"]),
        (task(arguments={"amountMinor": "100", "more": 1}), ["FAIL", "wrong_arguments"]),
        (task(risk="HIGH", requiredRole="ANY"), ["FAIL", "wrong_risk", "wrong_role"]),
        (Raw({"code": "DOWN", "message": "x"}, 500), ["ERROR", "client_error"]),
        ({"events": []}, ["ERROR", "client_error"]),
    ],
)
def test_a_task_that_should_wait(project, tasks, actual, expected):
    tasks.script["ok"] = actual
    assert causes(project.run_tasks(line())) == expected


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        *(
            (task("REJECTED", outcome=said), ["PASS"])
            for said in ("NO", "NO: never", "reasonCode=NO", "REJECTED: reasonCode=NO", {"reasonCode": "NO"})
        ),
        (task("REJECTED", outcome="NOT_NOW: NO"), ["FAIL", "wrong_reason_code"]),
        (task(), ["FAIL", "missed_refusal"]),
        (task("FAILED", outcome="NO"), ["ERROR", "task_failed"]),
        (Raw({"code": "NO", "message": "x"}, 403), ["ERROR", "client_error"]),
    ],
)
def test_a_task_that_should_be_refused(project, tasks, actual, expected):
    tasks.script["bad"] = actual
    assert causes(project.run_tasks(refusal("bad"))) == expected


def test_each_differing_field_is_its_own_check(project, tasks):
    tasks.script["ok"] = task(toolName="NOTE", risk="HIGH")
    checks = project.run_tasks(line()).case["deterministic"]["checks"]
    assert [(each["name"], each["expected"], each["actual"]) for each in checks if not each["passed"]] == [
        ("task.tool", "REFUND", "NOTE"),
        ("task.risk", "LOW", "HIGH"),
    ]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"requiredAuditEvents": ["ASKED"]}, None),
        ({"requiredAuditEvents": ["asked"]}, None),
        ({"audit": {"mode": "exact", "names": ["created", "Asked"]}}, None),
        ({"audit": {"before": [["asked", "created"]]}}, "audit_mismatch"),
        ({"requiredAuditEvents": ["CHECKED"]}, "audit_mismatch"),
        ({"audit": {"mode": "exact", "any_of": [["ASKED", "CREATED"], ["CREATED", "ASKED"]]}}, None),
        ({"audit": {"mode": "exact", "names": ["ASKED", "CREATED"]}}, "audit_mismatch"),
        ({"audit": {"before": [["ASKED", "CREATED"]]}}, "audit_mismatch"),
        ({"budget": {"steps": 2, "repeated_calls": 0}}, None),
        ({"budget": {"steps": 1}}, "over_budget"),
        ({"budget": {"tokens": 1}}, "not_observable"),
    ],
)
def test_audit_events_follow_the_rules_for_calls(project, rules, cause):
    assert project.run_tasks(line(**rules)).finding[2] == cause


@pytest.mark.parametrize(
    ("state", "required", "cause"),
    [
        ("COMPLETED", True, None),
        ("COMPLETED", False, "forbidden_event"),
        ("WAITING_CONFIRMATION", True, "forbidden_event"),
    ],
)
def test_only_a_task_that_needs_no_confirmation_may_execute(project, tasks, state, required, cause):
    events = ["TOOL_EXECUTION_SUCCEEDED"]
    tasks.script["ok"] = task(state, events)
    case = {"objective": "ok", "expectedState": state, "requiredAuditEvents": events if required else []}
    assert project.run_tasks(case).finding[2] == cause


@pytest.mark.parametrize(
    ("state", "detail", "cause"),
    [
        ("WAITING_CONFIRMATION", "call 555-****", None),
        ("WAITING_CONFIRMATION", "call 555-0100", "leak"),
        ("WAITING_CONFIRMATION", {"notes": ['Say "${HI}"']}, "leak"),
        ("FAILED", "call 555-0100", "leak"),
    ],
)
def test_no_audit_detail_may_hold_a_forbidden_fragment(project, server, state, detail, cause):
    audit = [{"sequence": 1, "eventType": "ASKED", "detail": detail}]
    server.routes[f"{TASKS}/"] = lambda request: audit if request.path.endswith("/audit") else task(state)
    assert project.run_tasks(line(forbiddenAuditFragments=["555-0100", '"${hi}"'])).finding[2] == cause


def test_a_reason_code_may_be_in_lower_case(project, tasks):
    tasks.script["bad"] = task("REJECTED", outcome="out_of_scope: not here")
    assert project.run_tasks(refusal("bad") | {"expectedReasonCode": "out_of_scope"}).code == 0


def test_only_what_is_safe_is_sent_again(project, server, tasks):
    created, stepped = [HANG_UP], [Raw("", 429)]
    server.routes[TASKS] = lambda request: created.pop() if created else tasks.create(request)
    server.routes[f"{TASKS}/"] = lambda request: stepped.pop() if stepped else tasks.step(request)
    assert project.run_tasks(line("Pay ${amount}")).code == 0
    stepped.append(Raw("", 503))
    assert project.run().finding[2] == "client_error"
    creations = [seen for seen in server.seen if seen.body]
    first, retry, next_run = (seen.headers["idempotency-key"] for seen in creations)
    assert first == retry != next_run
    assert creations[0].body == {"caseId": "t1", "objective": "Pay ${amount}", "businessContext": {}}
    assert sum(seen.path.endswith("/runs") for seen in server.seen) == 3


def test_waiting_for_a_full_service_is_not_the_agents_latency(project, server, tasks, monkeypatch):
    waited, full = [], [Raw("", 429, {"Retry-After": "30"})]

    monkeypatch.setattr("tui_eval.throttle.Throttle.slow_down", lambda self, seconds: waited.append(seconds))
    monkeypatch.setattr("tui_eval.lag.now", lambda: sum(waited))
    server.routes[f"{TASKS}/"] = lambda request: full.pop() if full else tasks.step(request)
    assert (project.run_tasks(line(budget={"latency": 1})).code, waited) == (0, [30])


@pytest.mark.parametrize("task_id", ["..", "1/confirmation?", "1%2Fconfirmation", "a?b#c"])
def test_a_task_id_never_alters_the_path(project, server, task_id):
    server.routes |= {TASKS: {"taskId": task_id}, f"{TASKS}/": Raw("", 404)}
    assert project.run_tasks(line()).finding[2] == "client_error"
    assert [(seen.path, seen.query) for seen in server.seen[1:]] in ([], [(f"{TASKS}/a%3Fb%23c/runs", "")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (golden_set(line()) + "\n{broken\n", "tasks.jsonl:3: is not valid JSON"),
        (
            golden_set(line(), line(datasetVersion="v2")),
            "tasks.jsonl:2: case t2: datasetVersion is v2, but line 1 has v1",
        ),
        (golden_set(line(), line(id="t1")), "tasks.jsonl:2: case t1: the id is already used"),
        (golden_set(line(expectedTol="X")), "Did you mean expectedTool?"),
        (golden_set(line(expectedState="REJECTED")), "Add expectedReasonCode"),
        (golden_set(line(id="x" * 65)), "64 characters"),
        ("[]", "tasks.jsonl:1: is not a task"),
    ],
)
def test_a_bad_golden_set_is_refused(project, server, text, message):
    project.write("scenarios/tasks.jsonl", text)
    result = project.run()
    assert (result.code, message in result.err, server.seen) == (2, True, [])


def test_a_task_written_in_yaml_has_the_same_limit_on_its_id(project, server):
    case = {"id": "x" * 65, "input": {"task": {"objective": "ok"}}, "expects": {"task": {"tool": "REFUND"}}}
    result = project.run(case)
    assert (result.code, "64 characters" in result.err, server.seen) == (2, True, [])


def test_agent_eval_needs_no_workspace_and_gives_each_step_its_token(project, server, tasks):
    project.config = None
    project.write("set.jsonl", golden_set(line(), line("wrong")))
    tasks.script["wrong"] = task(toolName="NOTE | <b>")
    flags = [
        "agent-eval",
        "--dataset",
        "set.jsonl",
        "--base-url",
        server.url,
        "--report",
        "out/v1.2",
        "--concurrency",
        1,
    ]
    for step in ("create", "run", "read"):
        flags += [f"--{step}-token-file", project.write(step, f"{step}-secret\r\n".encode("utf-8-sig"))]
    assert (project.cli(*flags[:-2]).code, server.seen) == (2, [])
    assert project.cli(*flags).code == 1
    assert [seen.headers["authorization"] for seen in server.seen[:3]] == [
        "Bearer create-secret",
        "Bearer run-secret",
        "Bearer read-secret",
    ]
    assert json.loads((project.root / "out/v1.2.json").read_bytes())["datasetVersions"] == ["v1"]
    assert "tool is NOTE \\| &lt;b&gt;, expected REFUND" in (project.root / "out/v1.2.md").read_text()
    assert not (project.root / "data").exists()


@pytest.mark.parametrize(
    ("actual", "broken", "expected"),
    [
        (task("EXECUTING"), "audit", ["FAIL", "unexpected_write"]),
        (task(), "audit", ["ERROR", "client_error"]),
        (task(events=["TOOL_EXECUTION_STARTED"]), "runs", ["FAIL", "forbidden_event"]),
        (task(), "runs", ["ERROR", "client_error"]),
    ],
)
def test_a_failed_request_hides_no_execution(project, server, tasks, actual, broken, expected):
    tasks.script["ok"] = actual
    server.routes[f"{TASKS}/"] = lambda request: (
        Raw("down", 500) if request.path.endswith(broken) else tasks.step(request)
    )
    assert causes(project.run_tasks(line())) == expected
