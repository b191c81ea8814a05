import re

from tui_eval.model.run import Versions
from tui_eval.store import history, runs

NEVER = {"query": "q", "expects": {"answer": {"contains": "never said"}}}


def run_as(project, version, *scenarios):
    project.run(*scenarios)
    with project.store() as store:
        run = runs.resolve(store, "latest")
        runs.set_versions(store, run.key, Versions(seen=(version,)))
    return run.id


def test_problems_come_first_and_the_deploy_is_marked(dashboard, demo):
    screen = dashboard(demo).press("h").shows("Cases by run", "1.4.0 ▾1.5.0", "Verdict ✓│✗")
    assert re.search("[0-9]m?s [▁-█]│[▁-█]", screen.line("Latency, p95"))
    lines = screen.text.splitlines()
    first = next(at for at, each in enumerate(lines) if "Verdict  " in each) + 1
    assert all("✓│✗" in each for each in lines[first : first + 5])


def test_enter_opens_that_case_in_that_run_and_escape_comes_back(dashboard, project, agent):
    run_as(project, "1", {"query": "q"}, {"query": "q"}, NEVER)
    run_as(project, "2", {"query": "q"}, NEVER, {"query": "q"})
    screen = dashboard().press("h", "tab").shows("> c2 ✓│✗", "c3 ✗│✓")
    screen.press("j", "left", "enter").shows("› c3", "never said")
    screen.press("escape").shows("> c3 ✗│✓").press("right", "enter").shows("› c3", "✓ PASS")


def test_the_list_follows_the_matrix_to_a_deploy(dashboard, project, agent):
    ids = [run_as(project, version, {"query": "q"}) for version in "1222"]
    screen = dashboard().press("h", "left_square_bracket").shows(f"> {ids[1]}")
    screen.press("left_square_bracket").shows("no earlier deploy")
    screen.press("greater_than_sign").shows(f"> {ids[3]}")


def test_a_case_that_is_not_in_a_run_is_blank_and_does_not_open(dashboard, project, agent):
    run_as(project, "1", {"query": "q"})
    run_as(project, "1", {"query": "q"}, NEVER)
    screen = dashboard(size=(80, 24)).press("h", "left", "tab").shows("> c2 ✗ ", "not in this run")
    screen.press("enter").shows("c2 was not sent in run")


def test_unfinished_cases_are_not_plotted_as_failures(dashboard, project, agent):
    project.run({"query": "q"}, {"query": "q"})
    with project.store() as store, store.writing():
        store.execute("UPDATE cases SET standing = NULL, outcome = NULL WHERE id = 'c2'")
    dashboard().press("h").shows("Pass rate 100% 1 unfinished, not counted", "c2 ·")


def test_only_the_runs_in_sight_are_read(dashboard, project, agent, monkeypatch):
    project.run({"query": "q"})
    with project.store() as store:
        spec = runs.recent(store)[0].spec
        for _ in range(300):
            runs.create(store, spec, [])
    read = set()
    marks = history.marks
    monkeypatch.setattr(history, "marks", lambda store, run, since: read.add(run) or marks(store, run, since))
    dashboard().press("h").shows("to 301 of 301 runs")
    assert 0 < len(read) < 40
