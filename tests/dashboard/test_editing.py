"""Fixing a case from the dashboard. The editor is a stand-in that saves the next of some prepared texts."""

import json
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from tests.dashboard.terminal import Terminal
from tests.support.server import FAILING
from tests.support.transcripts import call, reply
from tui_eval.dashboard.app import Dashboard
from tui_eval.dashboard.editor import editor_command

EDITOR = """\
import json, sys
from pathlib import Path

here = Path(__file__).parent
with (here / "opened").open("a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
text, *later = json.loads((here / "texts").read_text())
(here / "texts").write_text(json.dumps(later))
Path(sys.argv[-1]).write_text(text)
"""


def scenarios(wanted, query="Stock?", more=""):
    return f"""\
- id: other
  query: Hello
  expects: {{answer: {{contains: Fine}}}}

- id: stock
  description: Tells how much steel is left.
  query: {query}
  expects: {{answer: {{contains: "{wanted}"}}}}
{more}"""


class Editor:
    def __init__(self, folder):
        self.folder = folder

    def saves(self, *texts):
        (self.folder / "texts").write_text(json.dumps(texts))

    @property
    def opened(self):
        return list(map(json.loads, (self.folder / "opened").read_text().splitlines()))


@pytest.fixture
def editor(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("my editor")
    program = folder / "vim"
    (folder / "editor.py").write_text(EDITOR)
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(folder / "editor.py")])} "$@"\n')
    program.chmod(0o700)
    monkeypatch.setenv("VISUAL", shlex.quote(str(program)))
    # A dashboard without a terminal has none to hand over.
    monkeypatch.setattr(Dashboard, "suspend", lambda app: nullcontext())
    return Editor(folder)


@pytest.fixture
def failed(project, agent):
    """The file of a case that has failed, because it expects the wrong amount."""
    agent["Stock?"] = reply("We have 5 t.")
    path = project.write("scenarios/stock; $(x).yaml", scenarios("6 t"))
    assert project.run().outcomes == {"other": "PASS", "stock": "FAIL"}
    return path


def test_a_case_shows_what_it_is_for_and_where(failed, dashboard):
    dashboard().open_case("stock").press("1").shows(
        "Tells how much steel is left.", "scenarios/stock; $(x).yaml:5"
    )


def test_an_edit_is_rechecked_and_changes_nothing_stored(project, server, failed, editor, dashboard):
    before = project.report().report
    asked = len(server.seen)
    failed.write_text("# The case has moved down.\n" + failed.read_text())
    editor.saves(scenarios("7 t"), scenarios("5 t"))
    screen = dashboard().open_case("stock").press("E").shows("Rechecked stock", "Now ✗ FAIL", "7 t")
    screen.press("E").shows("Now ✓ PASS was ✗ FAIL")
    assert editor.opened == [["+6", str(failed)], ["+5", str(failed)]]
    assert len(server.seen) == asked
    assert project.report().report == before


def test_a_broken_file_shows_its_error_and_opens_there(failed, editor, dashboard):
    editor.saves(scenarios("5 t", more="  tagz: [a]\n"), scenarios("5 t"))
    screen = dashboard().open_case("stock").press("E").shows("Could not recheck stock", ".yaml:9:", "tagz")
    screen.press("E").shows("Now ✓ PASS")
    assert editor.opened[1][0] == "+9"


def test_a_new_question_needs_the_agent_and_gets_a_run_of_its_own(project, agent, failed, editor, dashboard):
    first = project.report().report
    agent["Steel?"] = reply("We have 6 t.")
    editor.saves(scenarios("6 t", query="Steel?"))
    screen = dashboard().open_case("stock").press("E").shows("Only the agent can settle this")
    screen.press("R").shows("The scenario of stock has changed").press("y")
    screen.wait_until(lambda: [row.outcome for row in screen.app.view.rows] == ["PASS"])
    assert project.report("previous").report == first


def test_the_old_scenario_can_still_be_run(server, failed, dashboard):
    failed.write_text(scenarios("6 t", query="Steel?"))
    screen = dashboard().open_case("stock").press("R").shows("has changed").press("o")
    screen.wait_until(lambda: len(screen.app.screen.case.attempts) == 2)
    assert server.seen[-1].body["message"] == "Stock?"


def test_a_comment_is_no_change_and_a_broken_file_is_mentioned(failed, dashboard):
    failed.write_text("# Steel\n" + failed.read_text())
    screen = dashboard().open_case("stock").press("R").shows("Run stock again?").press("n")
    failed.write_text("- id: [")
    screen.press("R").shows("Run stock again?", "today's cannot be read")


@pytest.mark.parametrize(
    ("more", "shown"),
    [
        pytest.param("  judge: {}\n", "Now ✗ FAIL", id="same-package"),
        pytest.param("  judge: {}\n  golden: {facts: {tonnes: 5}}\n", "until it is judged", id="new-package"),
    ],
)
def test_a_judged_failure_is_not_lifted_without_judges(
    project, agent, judges, editor, dashboard, more, shown
):
    judges |= {"/a/": FAILING, "/b/": FAILING}
    agent["Stock?"] = reply("We have 5 t.")
    project.write("scenarios/a.yaml", scenarios("5 t", more="  judge: {}\n"))
    project.run()
    editor.saves(scenarios("have", more=more))
    dashboard().open_case("stock").press("E").shows("Rechecked stock", shown)


def test_a_leak_still_fails_and_stays_masked(project, agent, editor, dashboard):
    project.config["leakage_policies"] = {"own": {"fields": {"phone": "SENSITIVE"}}}
    agent["Stock?"] = reply("5 t; call 13800138000.", call("lookup", result={"phone": "13800138000"}))
    project.write("scenarios/a.yaml", scenarios("5 t"))
    project.run()
    editor.saves(scenarios("call"))
    screen = dashboard().open_case("stock").press("E").shows("Now ✗ FAIL")
    assert "13800138000" not in screen.text


def test_a_missing_editor_is_explained(failed, editor, dashboard, monkeypatch):
    monkeypatch.setenv("VISUAL", "no-such-editor")
    dashboard().open_case("stock").press("E").shows("cannot be started")


def test_the_terminal_is_handed_over_and_taken_back(project, failed, editor):
    editor.saves(scenarios("5 t"))
    with Terminal(project.root, "watch") as terminal:
        terminal.wait_for("stock")
        terminal.send("E")
        terminal.wait_for("Rechecked stock")
        assert "\x1b[?1049l" in terminal.output


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("", "vi +7 /w/a.yaml"),
        ("/usr/bin/nano -w", "/usr/bin/nano -w +7 /w/a.yaml"),
        ("code --wait", "code --wait --goto /w/a.yaml:7"),
        ("subl", "subl --wait /w/a.yaml:7"),
        ("hx", "hx /w/a.yaml:7"),
        ("pycharm", "pycharm --wait --line 7 /w/a.yaml"),
        ("unknown", "unknown /w/a.yaml"),
    ],
)
def test_each_editor_is_given_the_line_in_its_own_way(monkeypatch, setting, command):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", setting)
    assert editor_command(Path("/w/a.yaml"), 7) == command.split()
