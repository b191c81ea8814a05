import json
from subprocess import DEVNULL

import pytest

from tests.support.project import wait_until
from tests.support.server import Raw, chat
from tests.support.transcripts import call, reply
from tui_eval.engine import artifacts
from tui_eval.store import cases, jobs, runners

GOLD = [{"id": "A", "value": 1}, {"id": "B", "value": 2}]
HALF = [{"id": "A", "value": 1}]
GLOWING = {"reason": "Flawless.", "grade": "GOOD", "evidenceRefs": ["diff.missing_records"]}
WRONG_JUDGE = chat(
    json.dumps(
        {"schemaVersion": "1", "metrics": dict.fromkeys(("omissions", "support", "containment"), GLOWING)}
    )
)


@pytest.fixture(autouse=True)
def gold(project):
    project.write("gold.json", GOLD)


def submit(project, *flags, **artifacts):
    files = [project.write(f"out/{name}.json", content) for name, content in artifacts.items()]
    return [
        json.loads(line)
        for line in project.cli("artifact", "submit", *files, "--gold", "gold.json", *flags).out.splitlines()
    ]


def statuses(project, *keys):
    jobs = map(json.loads, project.cli("artifact", "status").out.splitlines())
    return [tuple(job[key] for key in keys) for job in jobs]


def test_a_scenario_scores_a_file_or_a_tools_result(project, agent):
    project.write("half.json", HALF)
    agent["q"] = reply("Done.", call("plan", result={"doc": HALF}))
    lenient = {"gold": "gold.json", "min_scores": {"record_f1": 0.6}}
    result = project.run(
        {"input": {"artifact": "half.json"}, "expects": {"artifact": lenient}},
        {"query": "q", "expects": {"artifact": {"gold": "gold.json", "path": "plan.result.doc"}}},
        {"query": "no tool", "expects": {"artifact": lenient | {"path": "plan.result.doc"}}},
    )
    first, second, _ = result.report["cases"]
    assert list(result.outcomes.values()) == ["PASS", "FAIL", "FAIL"]
    assert first["scores"][0] == {
        "name": "record_f1",
        "value": 2 / 3,
        "authoritative": True,
        "source": "deterministic_evaluator",
    }
    assert (second["rootCauses"][0]["code"], second["artifact"]["diff"]["missing_records"]) == (
        "missing_record",
        GOLD[1:],
    )
    project.write("gold.json", HALF)
    project.write("half.json", [])
    assert list(project.verdict("recheck").outcomes.values()) == ["PASS", "PASS", "FAIL"]


def test_bad_gold_stops_a_run_before_it_starts(project):
    project.write("bad.json", [{"id": "A", "value": "many"}])
    result = project.run({"input": {"artifact": "gold.json"}, "expects": {"artifact": {"gold": "bad.json"}}})
    assert (result.code, "bad.json: records[0] (A)" in result.err) == (2, True)


def test_the_same_content_is_one_job_until_the_gold_changes(project):
    first = submit(project, a={"records": HALF, "artifact_id": "1"})
    assert submit(project, a={"artifact_id": "2", "records": HALF}) == [first[0] | {"duplicate": True}]
    project.write("gold.json", HALF)
    submit(project, a={"records": HALF})
    assert statuses(project, "status") == [("pending",)] * 2
    assert project.cli("worker", "--drain").code == 0
    assert statuses(project, "status", "outcome") == [("completed", "FAIL"), ("completed", "PASS")]


def test_an_imported_queue_does_not_take_the_place_of_this_one(project):
    submit(project, mine=GOLD)
    submit(project, "--db", "other.db", theirs=HALF)
    project.cli("export", "latest", "queue.db", "--db", "other.db")
    project.cli("merge", "queue.db")
    project.cli("worker", "--drain")
    assert statuses(project, "outcome") == [("PASS",)]


def test_a_failed_check_quotes_no_part_of_a_sensitive_value(project):
    long = {"token": "s3cr3t" * 60}
    project.write("it.json", [*GOLD, {"id": "C"} | long])
    project.write("no-id.json", [long])
    project.write("effect.json", {"policy_violations": [long]})
    golds = {"it.json": "gold.json", "no-id.json": "gold.json", "effect.json": "effect.json"}
    result = project.run(
        *({"input": {"artifact": name}, "expects": {"artifact": {"gold": golds[name]}}} for name in golds)
    )
    assert (list(result.outcomes.values()), b"s3cr3t" in project.stored_bytes()) == (["FAIL"] * 3, False)


@pytest.mark.parametrize(
    ("kind", "rechecked", "queued"),
    [
        ({}, "ERROR", "ERROR"),
        ({"fields": {"id": "token"}}, "ERROR", "PASS"),
        ({"fields": {"value": "token"}}, "ERROR", "ERROR"),
        ({"json_schema": {"items": {"properties": {"token": {"pattern": "^[0-9]+$"}}}}}, "ERROR", "ERROR"),
    ],
)
def test_a_mask_never_fails_a_right_artifact(project, kind, rechecked, queued):
    project.config["artifacts"] = {"default": kind}
    project.write("gold.json", right := [{"id": "A", "token": "13800000001"}])
    case = {"input": {"artifact": "gold.json"}, "expects": {"artifact": {"gold": "gold.json"}}}
    assert project.run(case).code == 0
    assert project.verdict("recheck").finding[0] == rechecked
    submit(project, a=right)
    project.cli("worker", "--drain")
    assert statuses(project, "outcome") == [(queued,)]


def test_a_job_is_scored_by_the_rules_that_it_was_submitted_under(project):
    near = [{"id": "A", "value": 1.5}, GOLD[1]]
    submit(project, a=near)
    project.config["artifacts"] = {"default": {"tolerance": {"absolute": 1}}}
    submit(project, a=near)
    project.cli("worker", "--drain")
    assert statuses(project, "outcome") == [("FAIL",), ("PASS",)]


def test_a_bad_artifact_fails_its_own_job_and_the_queue_goes_on(project):
    submit(project, nan='[{"id": "A", "value": NaN}]', checksum={"checksum": "x", "records": GOLD}, good=GOLD)
    project.cli("worker", "--drain")
    found = statuses(project, "status", "outcome", "reason")
    assert [each[:2] for each in found] == [("failed", "FAIL"), ("failed", "ERROR"), ("completed", "PASS")]
    assert "records[0] (A)" in found[0][2]


@pytest.mark.parametrize(("faults", "status"), [(2, "completed"), (3, "failed")])
def test_a_passing_fault_is_tried_three_times(project, monkeypatch, faults, status):
    left, evaluate = [MemoryError()] * faults, artifacts.evaluate

    def faltering(*arguments):
        if left:
            raise left.pop()
        return evaluate(*arguments)

    monkeypatch.setattr(artifacts, "evaluate", faltering)
    monkeypatch.setattr("tui_eval.engine.job.FIRST_BACKOFF", 0.001)
    submit(project, a=GOLD)
    project.cli("worker", "--drain")
    assert (statuses(project, "status"), left) == ([(status,)], [])


def test_a_job_that_outlives_three_workers_fails(project):
    submit(project, a=GOLD)
    with project.store() as store:
        for _ in range(3):
            runner = runners.register(store, 1)
            jobs.claim(store, 1, None, runner, 1)
            runners.retire(store, 1, runner)
    project.cli("worker", "--drain")
    assert project.report().finding[2] == "worker_lost"


def test_scores_are_the_same_whatever_the_judge_does(project, server, judges):
    project.config["artifacts"] = {"default": {"diagnose": {"timeout": 0.5}}}
    scored, judged = set(), []
    for name, behaviour in {"down": Raw("", 503), "hung": server.stall, "wrong": WRONG_JUDGE}.items():
        judges |= {"/a/": behaviour, "/b/": behaviour}
        project.config["artifacts"]["default"]["diagnose"]["timeout"] = 0.3 if name == "hung" else 60
        submit(project, "--queue", name, a=HALF)
        project.cli("worker", "--drain", "--queue", name)
        case = project.report().case
        scored.add(
            json.dumps(
                [
                    case["outcome"],
                    case["artifact"],
                    [each for each in case["scores"] if each["authoritative"]],
                ]
            )
        )
        judged.append(json.loads(project.cli("artifact", "status", "--queue", name).out)["judge_status"])
    assert (len(scored), judged) == (1, ["failed", "failed", "completed"])
    assert json.loads(server.to("/a/")[-1].body["messages"][1]["content"])["diff"] == {
        "missing_records": GOLD[1:]
    }


def test_a_hung_judge_holds_up_no_scores(project, server, judges):
    judges["/a/"] = server.stall
    submit(project, "--diagnose", a=HALF, b=HALF, c=HALF)
    project.spawn("worker", "--concurrency", 1)
    wait_until(
        lambda: (
            server.to("/a/")
            and statuses(project, "judge_status") == [("running",), ("pending",), ("pending",)]
            and statuses(project, "status") == [("completed",)] * 3
        )
    )
    assert len(server.to("/a/")) == 1


def test_four_workers_score_a_thousand_jobs_once_each_although_one_is_killed(project):
    project.cli("worker", "--drain")
    workers = {
        process.pid: process for process in (project.spawn("worker", stdout=DEVNULL) for _ in range(4))
    }
    with project.store() as store:
        wait_until(lambda: store.value("SELECT count(*) FROM runners") == 4)
        submit(project, **{f"t{number}": [{"id": "A", "value": number}] for number in range(1000)})

        def kill_one_mid_job():
            # Holding the lock keeps its claims unfinished until it is dead.
            with store.writing():
                if pid := store.value("SELECT pid FROM jobs JOIN runners ON runners.key = owner"):
                    workers[pid].kill()
                    workers[pid].wait()
                return pid

        wait_until(kill_one_mid_job)
        wait_until(lambda: not jobs.remain(store, 1))
        assert [len(events) for events in cases.histories(store, 1).values()] == [1] * 1000
        assert [process.poll() for process in workers.values()].count(None) == 3
