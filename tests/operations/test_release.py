import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.project import wait_until
from tests.support.server import PASSING, WEAK, Raw, in_turn
from tests.support.transcripts import reply
from tui_eval.practice import serve, write_workspace

RULE = {"branches": {"never_merge": [{"from": "canary", "into": "dev"}]}}
ACCEPT = {"name": "accept", "accept": {}}
FINE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}


def python(name, code, **more):
    return {"name": name, "run": [sys.executable, "-c", code], **more}


def logging(name):
    return python(name, f"open('log', 'a').write('{name} ')")


def merging(source, into):
    return {"name": f"{source} to {into}", "merge": {"from": source, "into": into}}


def undo(after):
    return {"after": after, "run": logging("undo")["run"]}


UNTIL_FIXED = python("check", "open('fixed')")


@pytest.fixture
def release(project):
    def run(*steps, flags=(), **more):
        project.write("release.yaml", {"steps": list(steps), **more})
        return project.verdict("release", *flags)

    return run


def states(result):
    return [step["state"] for step in result.report["steps"]]


def log(project):
    return (project.root / "log").read_text().split() if (project.root / "log").exists() else []


def test_a_failed_step_stops_it_and_it_goes_on_from_there(project, release):
    steps = logging("first"), UNTIL_FIXED, logging("last")
    stopped = release(*steps)
    assert (stopped.code, states(stopped)) == (1, ["passed", "failed", "waiting"])
    assert "FileNotFoundError" in stopped.report["steps"][1]["output"][-1]
    project.write("fixed", "")
    assert "done" in release(*steps, flags=["--dry-run"]).out
    assert (release(*steps).code, log(project)) == (0, ["first", "last"])
    assert (release(*steps).code, log(project)) == (0, ["first", "last"] * 2)


def test_after_a_rollback_it_starts_over(project, release):
    for _ in range(2):
        assert release(logging("deploy"), UNTIL_FIXED, on_failure=undo("deploy")).code == 1
    assert log(project) == ["deploy", "undo"] * 2


@pytest.mark.parametrize(
    ("steps", "logged"),
    [
        ([UNTIL_FIXED, logging("deploy")], []),
        ([{"name": "deploy", "run": ["./no-such-script"]}], []),
        ([python("deploy", "raise SystemExit(1)")], ["undo"]),
    ],
)
def test_a_rollback_runs_only_once_its_step_has_started(project, release, steps, logged):
    assert (release(*steps, on_failure=undo("deploy")).code, log(project)) == (1, logged)


@pytest.mark.parametrize(
    ("on_failure", "message"),
    [({"run": ["true"]}, "Add `after: STEP`"), (undo("deplo"), "Did you mean deploy?")],
)
def test_a_rollback_must_name_a_step(project, release, on_failure, message):
    result = release(logging("deploy"), on_failure=on_failure)
    assert (result.code, message in result.err, log(project)) == (2, True, [])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"name": "x", "run": "make test"}, "Write a list of arguments"),
        ({"name": "x", "run": ["echo", "${env.NOT_SET_HERE}"]}, "NOT_SET_HERE is not set"),
        ({"name": "x", "accept": {"target": "nowhere"}}, "There is no"),
        ({"name": "x"}, "must do one thing"),
    ],
)
def test_a_bad_file_is_refused_before_any_step(project, release, step, message):
    project.cases(FINE)
    result = release(logging("first"), step)
    assert (result.code, message in result.err, log(project)) == (2, True, [])


def test_arguments_stay_text_and_secrets_stay_hidden(project, release, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "tok-8f3a91c2")
    code = "import os, sys; print(sys.argv[1], os.environ['DEPLOY_TOKEN'], '\\x1b[2J')"
    result = release(
        {"name": "echo", "run": ["${python}", "-c", code, "$(touch log); `id`"]}, flags=["--markdown", "r.md"]
    )
    assert result.report["steps"][0]["output"] == ["$(touch log); `id` [masked:secret] \\x1b[2J"]
    assert (log(project), b"tok-8f3a91c2" in project.stored_bytes()) == ([], False)


SPAWNING = (
    "import subprocess, sys; p = subprocess.Popen(['sleep', '600']); print(p.pid, flush=True); p.wait()"
)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_that_times_out_fails(release):
    step = release({"name": "slow", "run": ["sleep", "60"], "timeout": 0.1}).report["steps"][0]
    assert (step["state"], step["detail"]) == ("failed", "timed out after 0.1s")


def test_an_interrupted_release_leaves_no_process_and_a_second_waits_its_turn(project):
    project.write("release.yaml", {"steps": [python("slow", SPAWNING)], "on_failure": undo("slow")})
    running = project.spawn("release")
    pid = int(next(line for line in running.stdout if line.strip().isdigit()))
    assert "Another release" in project.cli("release").err
    running.send_signal(signal.SIGTERM)
    assert (running.wait(), log(project)) == (130, [])
    wait_until(lambda: gone(pid))


def test_health_is_asked_until_it_is_up(server, release, monkeypatch):
    monkeypatch.setattr("tui_eval.operations.release.steps.HEALTH_EVERY", 0.01)
    server.routes["/up"] = in_turn(Raw("", 503), Raw("", 503), "ok")
    steps = (
        {"name": path, "health": {"url": server.url + path, "timeout": limit}}
        for path, limit in (("/up", 60), ("/no", 0.1))
    )
    assert states(release(*steps)) == ["passed", "failed"]


def test_a_hold_goes_on_with_only_what_has_no_verdict(project, server, agent, judges, release):
    agent["down"], judges["/a/"], judges["/b/"] = Raw("", 500), WEAK, WEAK
    project.cases(FINE, {"query": "down"}, {"query": "weak", "judge": {}})
    assert (release(logging("deploy"), ACCEPT).code, len(server.to("/chat"))) == (3, 3)
    del agent["down"]
    project.cli("review", "latest", "c3", "--verdict", "pass", "--reason", "fine")
    assert (release(logging("deploy"), ACCEPT).code, len(server.to("/chat")), log(project)) == (
        0,
        4,
        ["deploy"],
    )


def test_after_a_block_the_whole_step_runs_again(project, server, agent, release):
    agent["q"] = reply("No.")
    project.cases(FINE, {"query": "other"})
    assert release(ACCEPT, flags=["--markdown", "r.md"]).code == 1
    assert "## accept: BLOCK" in (project.root / "r.md").read_text()
    del agent["q"]
    assert (release(ACCEPT).code, len(server.to("/chat"))) == (0, 4)


def git(*arguments):
    return subprocess.run(
        ["git", *arguments], check=True, capture_output=True, encoding="utf-8"
    ).stdout.strip()


@pytest.fixture
def commit(project):
    """A repository on dev, in which canary has a commit of its own."""

    def on(branch, name, text="x", start="dev"):
        git("switch", *([branch] if git("branch", "--list", branch) else ["-c", branch, start]))
        git("add", project.write(name, text))
        git("commit", "-m", name)
        git("switch", "dev")

    git("init", "-b", "dev")
    for key, value in {"user.name": "t", "user.email": "t@example.com", "commit.gpgsign": "false"}.items():
        git("config", key, value)
    git("commit", "--allow-empty", "-m", "start")
    on("canary", "experiment")
    on("dev", "work")
    return on


def snapshot():
    return git("for-each-ref"), git("status", "--short", "-uno"), git("worktree", "list"), git("diff", "HEAD")


@pytest.mark.parametrize(
    "merges",
    [
        [("canary", "dev")],
        [("refs/heads/canary", "dev")],
        [("canary", "side"), ("side", "dev")],
        [("side", "dev"), ("canary", "side")],
        [("tainted", "dev")],
        [("tainted", "side"), ("side", "dev")],
    ],
    ids=str,
)
def test_a_forbidden_merge_is_refused_before_any_step(project, commit, release, merges):
    commit("side", "side")
    commit("tainted", "more", start="canary")
    before = snapshot()
    result = release(logging("first"), *(merging(*each) for each in merges), **RULE)
    assert (result.code, "canary may never be merged into dev" in result.err) == (2, True)
    assert (log(project), snapshot()) == ([], before)


def test_allowed_merges_and_a_feature_that_goes_to_both(project, commit, release):
    commit("feature", "feature")
    assert (
        release(
            merging("dev", "canary"), merging("feature", "canary"), merging("feature", "dev"), **RULE
        ).code
        == 0
    )
    assert git("ls-tree", "--name-only", "canary").split() == ["experiment", "feature", "work"]
    assert (git("branch", "--show-current"), (project.root / "feature").exists()) == ("dev", True)


@pytest.mark.parametrize(
    "script",
    [
        "git merge --no-edit canary",
        "git branch side canary && git merge --no-edit side; exit 3",
        "git switch -C canary && git commit --allow-empty -m new && git switch dev && git merge canary",
    ],
)
def test_a_command_that_merges_against_the_rule_stops_the_release(project, commit, release, script):
    steps, start = ({"name": "sneak", "run": ["sh", "-c", script]}, logging("next")), git("rev-parse", "dev")
    result = release(*steps, **RULE)
    assert (result.code, "it merged canary into dev" in result.out, log(project)) == (1, True, [])
    assert release(logging("next"), **RULE).code == 2
    git("reset", "--hard", start)
    assert release(logging("next"), **RULE).code == 0


def shell(script):
    return {"name": "script", "run": ["sh", "-c", script]}


@pytest.mark.parametrize(
    "script",
    [
        "git merge --squash canary && git commit -m sync",
        "git merge --squash canary && echo 2 > version && git add version && git commit -m sync",
        "git cherry-pick canary~1",
    ],
)
def test_a_squash_or_a_cherry_pick_stops_the_release(commit, release, script):
    commit("canary", "experiment", "reworked")
    start = git("rev-parse", "dev")
    result = release(shell(script), **RULE)
    assert (result.code, "it copied changes of canary into dev" in result.out) == (1, True)
    assert release(logging("next"), **RULE).code == 2
    git("reset", "--hard", start)
    assert release(logging("next"), **RULE).code == 0


def test_a_branch_into_which_a_step_squashed_is_not_merged(commit, release):
    commit("side", "side")
    squash = shell("git switch side && git merge --squash canary && git commit -m sync && git switch dev")
    assert states(release(squash, merging("side", "dev"), **RULE)) == ["passed", "failed"]


@pytest.mark.parametrize(
    "script",
    [
        "echo 2 > version && git add version && git commit -m bump",
        "git commit --allow-empty -m nothing",
        "echo 2 > v && git add v && git commit -m v && git switch canary && git cherry-pick dev && git switch dev",
        "git merge --no-edit feature",
        "git merge --squash feature && git commit -m feature",
    ],
)
def test_an_honest_command_is_no_copy(commit, release, script):
    commit("feature", "feature")
    for branch in ("canary", "dev"):
        commit(branch, "fix")
    git("switch", "canary")
    git("cherry-pick", "feature")
    git("commit", "--allow-empty", "-m", "nothing")
    git("switch", "dev")
    assert release(shell(script), **RULE).code == 0


@pytest.mark.parametrize(("is_cherry_pick", "code"), [(True, 2), (False, 0)])
def test_an_earlier_cherry_pick_is_told_from_a_fix_made_twice(
    commit, release, monkeypatch, is_cherry_pick, code
):
    later = f"{int(git('log', '-1', '--format=%ct', 'canary')) + 60} +0000"
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", later)
    commit("side", "side")
    if is_cherry_pick:
        git("switch", "side")
        git("cherry-pick", "canary")
        git("switch", "dev")
    else:
        commit("side", "experiment")
    assert release(merging("side", "dev"), **RULE).code == code


def test_a_command_may_merge_the_allowed_way(commit, release):
    script = "git commit --allow-empty -m 'for canary' && git branch -f canary dev"
    assert release({"name": "promote", "run": ["sh", "-c", script]}, **RULE).code == 0


def test_a_branch_that_an_earlier_step_taints_is_not_merged(commit, release):
    commit("side", "side")
    result = release(
        {"name": "taint", "run": ["git", "branch", "-f", "side", "canary"]}, merging("side", "dev"), **RULE
    )
    assert (states(result), git("ls-tree", "--name-only", "dev")) == (["passed", "failed"], "work")


@pytest.mark.parametrize("trouble", ["CONFLICT", "uncommitted"])
def test_a_conflict_or_a_dirty_tree_leaves_the_repository_as_it_was(project, commit, release, trouble):
    commit("canary", "work", "other") if trouble == "CONFLICT" else project.write("work", "edited")
    before = snapshot()
    result = release(merging("dev", "canary"), **RULE)
    assert (result.code, trouble in result.out, snapshot()) == (1, True, before)


def test_a_new_commit_starts_over(project, commit, release):
    release(logging("first"), UNTIL_FIXED)
    commit("dev", "fixed")
    assert (release(logging("first"), UNTIL_FIXED).code, log(project)) == (0, ["first"] * 2)


@pytest.fixture
def reviewed(project, server, agent, judges, commit, release):
    """A release has held for a review, which has passed its case."""
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    server.routes["/version"] = {"version": git("rev-parse", "HEAD")}
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.cases({"query": "weak", "judge": {}}, FINE)
    assert release(ACCEPT, logging("publish")).code == 3
    assert project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "read it").code == 0


def test_going_on_reads_the_version_again(project, server, reviewed, release):
    deployed = server.routes["/version"]
    server.routes["/version"] = {"version": "0ld0ld0"}
    assert (release(ACCEPT, logging("publish")).code, log(project)) == (3, [])
    server.routes["/version"] = deployed
    assert (release(ACCEPT, logging("publish")).code, log(project)) == (0, ["publish"])


def test_going_on_notices_a_later_failure_of_the_build(project, agent, reviewed, release):
    agent["q"] = reply("No.")
    assert project.run(flags=["--case", "c2"]).code == 1
    held = release(ACCEPT, logging("publish"))
    assert (held.code, log(project)) == (3, [])
    assert "c2 has since failed on the same build" in held.out


def test_only_the_build_that_was_deployed_is_accepted(project, server, agent, commit, release):
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    project.cases(FINE)
    server.routes["/version"] = {"version": "0ld0ld0"}
    assert (release(ACCEPT).code, server.to("/chat")) == (3, [])
    server.routes["/version"] = {"version": git("rev-parse", "--short", "HEAD")}
    assert release(ACCEPT).code == 0


def test_the_example_ships_the_good_release_and_stops_the_faulty_one(project):
    project.config = None
    with serve(project.root) as system:
        write_workspace(project.root, system.port)
        good, faulty = (project.verdict("release", *flags) for flags in ([], ["--expect-version", "1.5.0"]))
    assert (good.code, set(states(good)), good.err.count("accepts any build")) == (0, {"passed"}, 0)
    assert (faulty.code, states(faulty)[:3]) == (1, ["passed", "failed", "waiting"])
    assert faulty.report["steps"][1]["report"]["manifest"]["subject"]["version"] == "1.5.0"


@pytest.mark.parametrize("answer", [reply("Fine."), Raw("", 500)], ids=["passes", "holds"])
def test_a_commit_made_during_acceptance_is_not_merged_untested(project, agent, commit, release, answer):
    def while_someone_commits(request):
        del agent["q"]
        commit("dev", "broken")
        return answer

    agent["q"] = while_someone_commits
    project.cases(FINE)
    steps = python("unit", "import os; assert not os.path.exists('broken')"), ACCEPT, merging("dev", "canary")
    assert release(*steps).code == 3
    assert states(release(*steps)) == ["failed", "waiting", "waiting"]
    assert "broken" not in git("ls-tree", "--name-only", "canary")


@pytest.mark.parametrize("grades", [PASSING, WEAK], ids=["passed", "held"])
def test_a_review_that_fails_an_acceptance_stops_the_release(project, agent, judges, release, grades):
    judges |= {"/a/": grades, "/b/": grades}
    project.cases({"query": "q", "judge": {}})
    release(ACCEPT, UNTIL_FIXED)
    project.cli("review", "latest", "c1", "--verdict", "fail", "--reason", "wrong")
    project.write("fixed", "")
    judges |= {"/a/": PASSING, "/b/": PASSING}
    result = release(ACCEPT, UNTIL_FIXED)
    assert (result.code, states(result)) == (1, ["failed", "waiting"])


def test_a_review_made_while_later_steps_run_counts(project, agent, release):
    project.cases(FINE)
    failing = ["review", "latest", "c1", "--verdict", "fail", "--reason", "wrong"]
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-m', 'tui_eval', *{failing}])"
    result = release(ACCEPT, python("slow", code), logging("promote"))
    assert (result.code, states(result), log(project)) == (1, ["failed", "passed", "waiting"], [])


def test_a_killed_release_leaves_no_process(project):
    project.write("release.yaml", {"steps": [python("slow", SPAWNING)]})
    running = project.spawn("release")
    pid = int(next(line for line in running.stdout if line.strip().isdigit()))
    running.kill()
    wait_until(lambda: gone(pid))


def test_windows_is_refused_before_any_step(project, monkeypatch):
    """A stand-in for Windows: this system without the names that Windows lacks."""
    for name in ("os.killpg", "signal.SIGHUP", "signal.SIGKILL"):
        monkeypatch.delattr(name)
    project.write("release.yaml", {"steps": [logging("deploy")]})
    result = project.cli("release")
    assert (result.code, "does not run on Windows" in result.err) == (2, True)
    assert not (project.root / "log").exists()


def test_the_webhook_hears_which_cases_stopped_a_release(project, server, agent, release):
    server.routes["/hook"] = "ok"
    project.config["webhook"] = {"url": f"{server.url}/hook"}
    agent["q"] = reply("No.")
    project.cases(FINE)
    release(ACCEPT)
    (told,) = server.to("/hook")
    assert (told.body["event"], told.body["verdict"]) == ("release", "BLOCK")
    assert "FAIL c1 (blame: agent)" in told.body["text"]


def test_a_health_reply_need_not_be_text(server, release):
    server.routes["/up"] = Raw(b"\x89PNG\xff")
    assert states(release({"name": "up", "health": {"url": f"{server.url}/up", "timeout": 1}})) == ["passed"]
