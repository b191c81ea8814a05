"""Plain lines, as a CI log gets them."""

import itertools
import json
import re
import shlex

import pytest

from tests.support.server import GARBAGE, Raw
from tests.support.transcripts import reply
from tui_eval.reports import problem_lines

PASSES = {"query": "q"}
FAILS = {"query": "q", "expects": {"tools": ["x"]}}
COMMANDS = "\n::add-mask::a\r  ::error::b ##[error]c 100%0A"


def one_on_each_line(project, *scenarios, file="scenarios/cases.yaml"):
    lines = (f"- {json.dumps({'id': f'c{n}', **each})}\n" for n, each in enumerate(scenarios, 1))
    project.write(file, "".join(lines))


def next_command(result):
    return shlex.split(result.out.splitlines()[-2].partition("Next: tui-eval ")[2])


def workflow_commands(log):
    """A stand-in for GitHub's runner, which takes `::` at a line's start and `##[` anywhere."""
    found, resume = [], None
    for line in re.split(r"\r\n|\r|\n", log):
        if resume:
            resume = None if line == resume else resume
        elif line.startswith("::stop-commands::"):
            resume = f"::{line.split('::')[2]}::"
        elif line.lstrip().startswith("::") or "##[" in line:
            found.append(line)
    return found


@pytest.fixture
def github(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    (project.root / ".git").mkdir()


def test_each_failure_is_given_once_with_its_line_and_like_ones_together(project, agent):
    project.config["concurrency"] = 1
    one_on_each_line(project, FAILS, FAILS | {"expects": {"tools": ["y"]}}, FAILS, FAILS)
    lines = project.run(flags=["--repeat", "2"]).out.splitlines()
    assert lines[1:6] == [
        "x FAIL  c1 [blame: agent] called no tool; expected at least: x (at turn 1, the answer) | scenarios/cases.yaml:1",
        "x FAIL  c2 [blame: agent] called no tool; expected at least: y (at turn 1, the answer) | scenarios/cases.yaml:2",
        "x 2 more FAIL like c1 [blame: agent]",
        "        scenarios/cases.yaml: c3 (line 3), c4 (line 4)",
        "",
    ]
    assert lines[6].startswith("- c1, c2, c3 and 1 more: Wrong tools or order (tool_sequence). Compare")


def test_an_outage_is_a_few_lines_though_its_messages_differ(project, agent):
    numbers = itertools.count()
    agent["q"] = lambda request: Raw(f"request ab{next(numbers)} failed", 500)
    agent["gone"] = Raw("request ab1 failed", 404)
    result = project.run(*[PASSES] * 30, {"query": "gone"})
    errors = [line for line in result.out.splitlines() if line.startswith("! ")]
    assert (len(errors), "29 more ERROR like" in errors[-1]) == (3, True)
    assert "The report lists the other 19." in result.out
    assert next_command(result) == ["check", "--connect"]


def test_a_long_run_shows_its_progress_and_the_like_failures_so_far(project, agent, monkeypatch):
    monkeypatch.setattr(problem_lines, "PROGRESS_EVERY", 0)
    project.config["concurrency"] = 1
    lines = project.run(FAILS, FAILS, FAILS).out.splitlines()
    assert [line for line in lines if line.startswith(("...", "x 1 more"))][:3] == [
        "... 1 of 3 done",
        "x 1 more FAIL like c1 [blame: agent]",
        "... 2 of 3 done",
    ]


def test_it_ends_with_the_version_and_a_next_command_that_works(project, server, agent):
    server.routes["/version"] = lambda request: {"version": "2.1"}
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    result = project.run(FAILS, flags=["--db", "my results.db"])
    assert result.out.splitlines()[-2].startswith("Agent version 2.1. Next: tui-eval watch ")
    assert project.cli(*next_command(result)).out.splitlines()[-1] == "BLOCK: 1 case failed"


def test_after_a_broken_judge_the_next_command_settles_the_run(project, agent, judges):
    working, judges["/b/"] = judges["/b/"], GARBAGE
    result = project.run({"query": "q", "judge": {}})
    judges["/b/"] = working
    assert (result.code, project.cli(*next_command(result)).code) == (3, 0)


def test_an_annotation_names_the_file_from_the_repositorys_root(project, agent, github, monkeypatch):
    project.write("evals/tui-eval.yaml", project.config)
    one_on_each_line(
        project, FAILS | {"expects": {"answer": {"contains": "Fine"}}}, FAILS, file="evals/scenarios/a,b.yaml"
    )
    monkeypatch.chdir("evals")
    (annotation,) = workflow_commands(project.cli("run").out)
    assert annotation.startswith(
        "::error file=evals/scenarios/a%2Cb.yaml,line=2,title=FAIL c2::"
        "called no tool; expected at least: x%0ABlame: agent. Compare"
    )


def test_there_is_no_annotation_outside_github_actions(project, agent):
    assert "::" not in project.run(FAILS).out


def test_an_agents_text_is_never_a_workflow_command(project, agent, github):
    agent["q"] = Raw(COMMANDS, 500)
    agent["fine"] = reply(COMMANDS)
    result = project.run(PASSES, {"query": "fine"})
    for log in (result.out, project.cli("watch").out):
        (annotation,) = workflow_commands(log)
        assert annotation.startswith("::error file=scenarios/cases.yaml,line=1,title=ERROR c1::")
        assert "100%250A" in annotation


def test_what_a_python_agent_prints_is_never_a_workflow_command(project, github):
    project.write("noisy.py", f"def answer(message):\n    print({COMMANDS!r}, end='')\n    return 'Fine.'\n")
    project.config["targets"]["agent"] = {"type": "python", "function": "noisy.py:answer"}
    result = project.run({"query": "q", "expects": {"answer": {"contains": "other"}}})
    assert "::add-mask::a" in result.out
    assert [line.split()[0] for line in workflow_commands(result.out)] == ["::error"]
