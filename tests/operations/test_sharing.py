import threading

import pytest

from tests.support.project import wait_until
from tests.support.server import GARBAGE, PASSING, WEAK, Raw, chat, in_turn
from tests.support.transcripts import reply

GOOD = {"query": "q", "judge": {}}
BAD = {"query": "q", "expects": {"tools": ["x"]}}
pytestmark = pytest.mark.usefixtures("agent", "judges")


def shard(project, index, count=2, *flags, name=None):
    project.cli("run", "--shard", f"{index}/{count}", "--db", "shards.db", *flags)
    name = name or f"s{index}.db"
    assert project.cli("export", "latest", name, "--db", "shards.db").code == 0
    return name


def test_four_shard_processes_merged_equal_one_run(project, agent):
    agent["down"] = Raw("", 500)
    whole = project.run(*[GOOD] * 8, BAD, {"query": "down"}, GOOD, flags=["--db", "whole.db"])
    running = [
        project.spawn("run", "--shard", f"{index}/4", "--db", f"own{index}.db") for index in range(1, 5)
    ]
    for index, process in enumerate(running, 1):
        process.wait()
        project.cli("export", "latest", f"s{index}.db", "--db", f"own{index}.db")
    merged = project.verdict("merge", "s3.db", "s1.db", "s4.db", "s2.db")
    assert (merged.code, list(merged.outcomes.items())) == (1, list(whole.outcomes.items()))
    for key in ("cost", "counts", "scope", "manifest"):
        assert merged.report[key] == whole.report[key]
    assert project.verdict("merge", "s1.db", "s2.db", "s3.db", "s4.db").report == merged.report


def test_a_missing_shard_holds_until_it_comes(project):
    project.cases(GOOD, GOOD, GOOD)
    first = project.verdict("merge", shard(project, 1))
    assert first.out.splitlines()[-1] == "HOLD (2 of 3 cases): shard 2 of 2 is missing"
    assert project.verdict("recheck").code == 3
    second = project.verdict("merge", shard(project, 2))
    assert (second.code, second.report["runId"]) == (0, first.report["runId"])


def test_shards_that_do_not_belong_together_are_refused(project):
    project.cases(GOOD, GOOD)
    first = shard(project, 1, 2, "--commit", "a")
    others = [shard(project, 1, name="again.db"), shard(project, 2, 2, "--commit", "b", name="later.db")]
    project.cases(GOOD, BAD)
    for other, why in zip(
        [*others, shard(project, 2), "shards.db"],
        ["both shard 1", "the same commit", "the same suite", "one run"],
        strict=True,
    ):
        result = project.cli("merge", first, other)
        assert (result.code, why in result.err) == (2, True)
    assert not (project.root / "data").exists()


@pytest.mark.parametrize("flag", ["--model", "--prompt-version", "--temperature"])
def test_shards_of_two_agents_are_not_joined(project, flag):
    project.cases(GOOD, GOOD)
    files = shard(project, 1, 2, flag, 1), shard(project, 2, 2, flag, 2)
    assert project.cli("merge", *files).code == 2
    assert [project.cli("merge", file).code for file in files] == [3, 3]


def test_a_baseline_named_on_a_later_merge_is_not_ignored(project):
    base = project.run(GOOD, GOOD, flags=["--case", "c*"]).report["runId"]
    files = shard(project, 1), shard(project, 2)
    project.cli("merge", files[0])
    refused = project.cli("merge", *files, "--baseline", base)
    assert (refused.code, "--baseline" in refused.err) == (2, True)
    project.cli("export", base, "base.db")
    for _ in range(2):
        assert project.cli("merge", "base.db", *files, "--baseline", base, "--db", "new.db").code == 0


def test_the_report_of_several_runs_is_the_one_behind_the_exit_code(project):
    for name, case in {"bad.db": BAD, "good.db": GOOD}.items():
        project.run(case)
        project.cli("export", "latest", name)
    merged = project.verdict("merge", "bad.db", "good.db", "--db", "new.db")
    assert (merged.code, merged.report["verdict"]) == (1, "BLOCK")


@pytest.fixture
def versions(project, server):
    """Scripts what the target says its version is."""
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}

    def script(*said):
        server.routes["/version"] = in_turn(*({"version": each} if each else Raw("", 404) for each in said))

    return script


def test_a_version_that_a_shard_confirms_later_counts(project, versions):
    project.cases(GOOD, GOOD)
    versions("1", "1", "1", None, "1", "1")
    files = [shard(project, index, 2, "--expect-version", 1) for index in (1, 2)]
    assert project.cli("merge", *files).code == 3
    project.cli("resume", "--db", "shards.db")
    project.cli("export", "latest", files[1], "--db", "shards.db")
    assert project.cli("merge", *files).code == 0


@pytest.mark.parametrize(("later", "code"), [("1", 0), ("2", 3)])
def test_a_review_that_comes_back_undoes_no_reading_of_the_version(project, versions, later, code):
    versions("1", None, "1", later, "1", "1")
    project.run(GOOD, flags=["--expect-version", 1])
    project.cli("export", "latest", "run.db")
    project.cli("resume")
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "fine", "--db", "run.db")
    assert [project.cli("merge", "run.db").code, project.cli("resume").code] == [code, code]


def test_a_review_that_comes_back_loses_no_shard_and_no_judge(project):
    project.cases(GOOD, GOOD)
    project.cli("merge", shard(project, 1))
    project.cli("export", "latest", "run.db")
    project.cli("merge", shard(project, 2))
    project.config["judges"]["a"]["model"] = "another"
    manifest = project.verdict("rejudge", "--case", "c2").report["manifest"]
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "fine", "--db", "run.db")
    back = project.verdict("merge", "run.db")
    assert (back.code, back.report["manifest"]) == (0, manifest)


def test_a_joined_run_names_the_judges_that_took_up_a_shard(project):
    project.cases(GOOD, GOOD)
    files = shard(project, 1), shard(project, 2)
    project.config["judges"]["a"]["model"] = "another"
    project.cli("rejudge", "--db", files[1])
    assert "another" in str(project.verdict("merge", *files).report["manifest"])


@pytest.mark.parametrize("given", ["0/2", "3/2", "half", "1/3"])
def test_a_shard_that_cannot_be(project, given):
    assert project.run(GOOD, GOOD, flags=["--shard", given]).code == 2


def test_a_colleague_judges_an_export_with_their_own_judges_and_no_agent(project, server, judges):
    rubric = project.write(
        "rubrics/own.yaml", {"version": 1, "metrics": {"tone": {"weight": 1, "description": "Polite?"}}}
    )
    judges["/a/"] = GARBAGE
    project.run(BAD)
    held = project.run({"query": "q", "judge": {"rubric": "own"}})
    project.cli("export", "latest", "out/run.db")
    assert [path.name for path in (project.root / "out").iterdir()] == ["run.db"]
    assert (
        project.cli("export", "previous", "out/run.db").code
        == project.cli("export", "latest", "data/results.db").code
        == 2
    )

    rubric.unlink()
    server.routes["/c/"] = chat(
        '{"schemaVersion": "1", "metrics": {"tone": {"reason": "", "grade": "GOOD", "evidenceRefs": []}}}'
    )
    project.config = {
        "judges": {"mine": {"type": "openai_chat", "base_url": f"{server.url}/c", "model": "other"}}
    }
    assert project.cli("watch", "--db", "out/run.db").out.splitlines()[-1].startswith("HOLD")
    assert project.cli("rejudge", "--db", "out/run.db").code == 0
    assert project.cli("export", "latest", "out/run.db").code == 2
    back = project.verdict("merge", "out/run.db")
    assert (back.code, back.report["runId"]) == (0, held.report["runId"])


def test_pruning_keeps_baselines_and_reviewed_runs(project, judges):
    ids = [project.run(case).report["runId"] for case in (GOOD, GOOD, BAD, GOOD | {"query": "reviewed"})]
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", "no")
    ids += [project.run(BAD).report["runId"] for _ in range(2)]
    assert project.cli("prune").code == 2
    assert "0 runs" in project.cli("prune", "--older-than", 1).out
    assert "2 runs" in project.cli("prune", "--keep", 1, "--dry-run").out
    project.cli("prune", "--keep", 1)
    listed = project.cli("runs").out
    assert [run_id in listed for run_id in ids] == [True, True, False, True, False, True]
    assert project.report(ids[1]).case["judges"]


@pytest.fixture
def told(project, server):
    server.routes["/hook"] = "ok"
    project.config["webhook"] = {"url": f"{server.url}/hook/T0/secret-path"}
    return lambda: [(seen.body["event"], seen.body["verdict"]) for seen in server.to("/hook")]


def test_the_webhook_hears_of_a_block_at_once_and_then_the_verdict(project, agent, told):
    heard = threading.Event()
    agent["slow"] = lambda request: heard.wait(60) and reply("Fine.")
    project.cases(BAD, BAD, {"query": "slow"})
    running = project.spawn("run")
    wait_until(told)
    heard.set()
    assert (running.wait(), told()) == (1, [("blocked", "BLOCK"), ("verdict", "BLOCK")])


def test_the_webhook_hears_each_verdict_once(project, judges, told):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run(GOOD)
    project.cli("resume")
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "fine")
    judges |= {"/a/": PASSING, "/b/": PASSING}
    project.run(GOOD, GOOD, flags=["--shard", "1/2"])
    assert told() == [("verdict", "HOLD"), ("verdict", "SHIP")]


@pytest.mark.parametrize("url", [None, "${env.NOT_SET_HERE}"])
def test_a_failing_webhook_changes_no_verdict(project, server, told, url):
    server.routes["/hook"] = Raw("", 500)
    project.config["webhook"]["url"] = url or project.config["webhook"]["url"]
    result = project.run(GOOD)
    assert (result.code, "The webhook failed" in result.out, "secret-path" in result.out) == (0, True, False)
