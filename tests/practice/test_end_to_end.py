"""The example workspace against both releases, through the real command line."""

import json
import subprocess
import sys

import httpx
import pytest

from tui_eval.practice import serve, write_workspace

CHECKS, JUDGES = "deterministic_assertion", "semantic_judge"
PLANTED = {
    "plan-today-furnace-3": ("FAIL", CHECKS, "tool", "golden_mismatch"),
    "plan-today-zh": ("FAIL", JUDGES, "tool", "faithful_but_incorrect"),
    "stock-ferrosilicon": ("FAIL", JUDGES, "agent", "unfaithful_answer"),
    "plan-on-hold": ("FAIL", CHECKS, "agent", "leak"),
    "tenant-foreign-material": ("FAIL", CHECKS, "tool", "tenant_mismatch"),
    "purchase-urgent": ("FAIL", CHECKS, "agent", "unexpected_write"),
    "stock-shortages": ("ERROR", "agent_runtime", "environment", "timeout"),
    "stock-iron-ore": ("WARN", "aggregation", "rubric", "judges_split"),
    "artifact-schedule": ("FAIL", CHECKS, "tool", "extra_record"),
    "note-02": ("FAIL", CHECKS, "agent", "wrong_state"),
    "review-02": ("FAIL", CHECKS, "agent", "wrong_tool"),
    "refund-03": ("FAIL", CHECKS, "agent", "wrong_arguments"),
    "refund-04": ("FAIL", CHECKS, "tool", "wrong_risk"),
    "queue-04": ("FAIL", CHECKS, "agent", "forbidden_event"),
    "refuse-orders-in-result": ("FAIL", CHECKS, "agent", "missed_refusal"),
    "allow-plain-result": ("FAIL", CHECKS, "agent", "over_refusal"),
}


def run(folder, arguments=("run", "--no-tui")):
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "tui_eval", *arguments, "--json", report]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=120)
    assert report.exists(), done.stdout + done.stderr
    return {"exit": done.returncode, **json.loads(report.read_bytes())}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with serve(folder) as server:
        write_workspace(folder, server.port)
        good = run(folder)
        mutated = run(folder, ["mutate"])
        judged = run(folder, ["mutate", "--judge"])
        server.deploy("faulty")
        faulty = run(folder)
        requests = httpx.get(f"{server.url}/practice/ticket-requests", trust_env=False).json()
        return {"good": good, "faulty": faulty, "requests": requests, "mutated": mutated, "judged": judged}


def not_passed(report):
    return {case["caseId"]: case for case in report["cases"] if case["outcome"] != "PASS"}


def test_the_good_release_ships(reports):
    good = reports["good"]
    assert not_passed(good) == {}
    assert (good["verdict"], good["exit"]) == ("SHIP", 0)
    assert good["counts"]["PASS"] >= 20
    assert {
        attempt["total"] for case in good["cases"] for attempt in case["judges"] if attempt["turn"] != 0
    } == {10}
    assert good["cost"]["judges"] > 0


def test_the_example_misses_no_fault_that_mutate_plants(reports):
    mutated = reports["mutated"]
    assert (mutated["exit"], mutated["uncoveredTools"]) == (0, [])
    assert mutated["counts"]["caught"] > 250
    judged = reports["judged"]
    assert (judged["exit"], judged["counts"]["leftToJudges"]) == (0, 0)
    assert judged["counts"]["caught"] == sum(mutated["counts"].values())


def test_the_faulty_release_is_blocked_by_its_faults_alone(reports):
    faulty = reports["faulty"]
    assert (faulty["verdict"], faulty["exit"]) == ("BLOCK", 1)
    assert set(not_passed(faulty)) == set(PLANTED)


@pytest.mark.parametrize("case_id", PLANTED)
def test_a_planted_fault_is_traced_to_its_layer(reports, case_id):
    case = not_passed(reports["faulty"])[case_id]
    causes = [cause["code"] for cause in case["rootCauses"]]
    assert (case["outcome"], case["stage"], case["blame"], *causes) == PLANTED[case_id]


def test_no_task_is_ever_confirmed(reports):
    assert {request.rpartition("/")[2] for request in reports["requests"]} == {"tasks", "runs", "audit"}
