import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tui_eval
from tests.support.server import Raw
from tests.support.transcripts import call, reply

FINE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
WRONG = {"query": "q", "expects": {"answer": {"contains": "42"}}}


@pytest.fixture
def session(project, agent, pytester, monkeypatch):
    """Runs pytest on the project's workspace, whether or not the package's entry point is installed."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(tui_eval.__file__).parents[1]))

    def run(*arguments):
        project.write("tui-eval.yaml", project.config)
        plugins = ("-p", "tui_eval.pytest_plugin", "-p", "xdist.plugin")
        return pytester.runpytest_subprocess(*plugins, f"--tui-eval={project.root}", *arguments)

    return run


def stored_runs(project):
    with project.store() as store:
        return store.value("SELECT count(*) FROM runs")


def junit_marks(path):
    return {
        test.get("name"): [mark.tag for mark in test] for test in ElementTree.parse(path).iter("testcase")
    }


@pytest.mark.parametrize("flags", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_each_case_is_a_test_of_one_run(project, agent, server, session, pytester, flags):
    agent["down"] = Raw("Bad gateway", 502)
    project.cases(FINE, WRONG, FINE | {"query": "down"}, FINE | {"skip": "not built yet"})
    pytester.makepyfile("def test_own(): pass")
    result = session("--junitxml=out.xml", *flags)
    marks = {"test_own": [], "c1": [], "c2": ["failure"], "c3": ["error"], "c4": ["skipped"]}
    assert junit_marks(pytester.path / "out.xml") == marks
    result.stdout.fnmatch_lines(["FAIL: *42*", "Answer: Fine.", "*tui-eval: BLOCK, run *"])
    assert (result.ret, stored_runs(project)) == (1, 1)


def test_a_case_that_no_judge_has_seen_is_an_error(project, judges, session):
    project.cases(FINE | {"judge": "It is polite."})
    session("--tui-eval-no-judge").assert_outcomes(errors=1)


def test_only_the_selected_cases_reach_the_agent(project, server, session):
    project.cases(FINE | {"id": "a[1]", "tags": ["smoke"]}, WRONG | {"id": "a1"})
    result = session("-k", "smoke")
    result.assert_outcomes(passed=1, deselected=1)
    assert (result.ret, len(server.seen)) == (0, 1)


def test_exit_first_stops_at_the_first_failure(project, session):
    project.cases(FINE, WRONG, WRONG)
    session("-x").assert_outcomes(passed=1, failed=1)


def test_collecting_sends_and_stores_nothing(project, server, session):
    project.cases(FINE, WRONG)
    session("--collect-only", "-q").stdout.fnmatch_lines(["tui-eval::c1", "tui-eval::c2"])
    assert (server.seen, (project.root / "data").exists()) == ([], False)


def test_a_broken_scenario_is_a_collection_error(project, session):
    project.write("scenarios/cases.yaml", "id: a\nquery: q\nexpectz: {}\n")
    result = session()
    result.stdout.fnmatch_lines(["scenarios/cases.yaml:3: *expectz*"])
    assert result.ret == pytest.ExitCode.INTERRUPTED


def test_a_run_that_cannot_start_passes_nothing(project, session):
    project.config["targets"]["agent"]["url"] = "${env.TUI_EVAL_TEST_UNSET}"
    project.cases(FINE)
    result = session()
    result.stdout.fnmatch_lines(["*TUI_EVAL_TEST_UNSET*"])
    result.assert_outcomes(errors=1)


@pytest.mark.parametrize("flags", [(), ("-n", "1")], ids=["alone", "xdist"])
def test_a_gate_fails_the_session_although_every_case_passed(project, agent, session, pytester, flags):
    agent["q"] = reply("Fine.", call("search"))
    assert project.run(FINE, flags=["--config", project.root]).code == 0
    project.config["gate"] = {"max_steps_increase": 0}
    agent["q"] = reply("Fine.", call("search"), call("detail", call_id="call-2"))
    result = session("--junitxml=out.xml", "-k", "c1", *flags)
    result.assert_outcomes(passed=1, failed=1)
    assert sorted(junit_marks(pytester.path / "out.xml").values()) == [[], ["failure"]]
    assert result.ret == 1


def test_without_the_option_nothing_else_is_imported(pytester):
    pytester.makepyfile("""
        import sys
        def test_modules():
            assert [name for name in sys.modules if name.startswith("tui_eval.")] == ["tui_eval.pytest_plugin"]
    """)
    command = [sys.executable, "-m", "pytest", "-p", "tui_eval.pytest_plugin"]
    assert subprocess.run(command, check=False).returncode == 0
