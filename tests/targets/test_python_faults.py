"""Workspace code that raises, exits or hangs ends one case, and never decides the exit code."""

import os
import signal
import subprocess

import pytest

from tests.support.project import wait_until
from tui_eval.golden import snapshots

IMPORTS = """
import asyncio, os, pathlib, sys, threading, urllib.error
from tui_eval import check, golden_query
"""
ESCAPES = [
    "SystemExit(0)",
    "KeyboardInterrupt()",
    "asyncio.CancelledError()",
    "GeneratorExit()",
    "BaseExceptionGroup('both', [SystemExit(0), KeyError('plan')])",
]
PLAIN = """
def answer(message):
    if message == "bad":
        {}
    return "Fine."
"""
IN_A_TASK = """
async def tool(message):
    if message == "bad":
        {}

async def answer(message):
    await asyncio.gather(tool(message))
    return "Fine."
"""
ASYNC = "async " + PLAIN.lstrip()
BAD = {"query": "bad"}
GOOD = {"query": "good"}


def use_agent(project, source, **settings):
    project.write("agent.py", IMPORTS + source)
    project.config["targets"]["agent"] = {"type": "python", "function": "agent.py:answer", **settings}


@pytest.mark.parametrize("source", [PLAIN, ASYNC, IN_A_TASK], ids=["plain", "async", "task"])
@pytest.mark.parametrize("raised", ESCAPES)
def test_whatever_an_agent_raises_fails_that_case(project, source, raised):
    use_agent(project, source.format(f"raise {raised}"))
    result = project.run(BAD, GOOD)
    assert (result.code, result.outcomes) == (1, {"c1": "FAIL", "c2": "PASS"})


@pytest.mark.parametrize("raised", ESCAPES)
def test_whatever_a_check_or_a_query_raises_is_that_cases_error(project, raised):
    use_agent(project, PLAIN.format("pass"))
    functions = f"@check\ndef mine(trace): raise {raised}\n@golden_query\ndef facts(db): raise {raised}\n"
    result = project.run(*use_functions(project, functions), GOOD)
    assert (result.code, result.outcomes) == (3, {"c1": "ERROR", "c2": "ERROR", "c3": "PASS"})
    assert "mine raised" in result.out
    assert "golden_failed" in result.out


def use_functions(project, source):
    """Returns a case for the check `mine`, and one for the query `facts`."""
    project.write(
        "golden/own.py", IMPORTS + source.replace("@golden_query", "@golden_query(tenant_free=True)")
    )
    project.write("empty.db", b"")
    project.config["databases"] = {"main": {"url": "sqlite:///empty.db"}}
    golden = {"provider": "db_query", "query_ref": "facts"}
    return GOOD | {"expects": {"checks": ["mine"]}}, GOOD | {"golden": golden}


def test_a_query_that_hangs_is_given_up(project, monkeypatch):
    monkeypatch.setattr(snapshots, "QUERY_SECONDS", 0.01)
    use_agent(project, PLAIN.format("pass"))
    _, asking = use_functions(project, "@golden_query\ndef facts(db): threading.Event().wait()\n")
    assert project.run(asking).finding == ("ERROR", "environment", "golden_failed")


@pytest.mark.parametrize(
    "statement",
    [
        "raise ConnectionRefusedError()",
        "raise RuntimeError('the model failed') from urllib.error.URLError('down')",
        "raise ExceptionGroup('tools', [TimeoutError()])",
        # A stand-in for the provider's class.
        "raise type('InternalServerError', (Exception,), {'__module__': 'openai'})()",
        "os.environ['A_KEY_THAT_NOBODY_SETS']",
    ],
)
def test_an_outage_that_passes_through_is_not_the_agents(project, statement):
    use_agent(project, PLAIN.format(statement))
    assert project.run(BAD).finding == ("ERROR", "environment", "http_error")


def test_a_crash_stays_a_crash_when_rechecked(project):
    use_agent(project, PLAIN.format("raise KeyError('plan')"))
    project.run(BAD)
    assert project.verdict("recheck").finding == ("FAIL", "agent", "agent_crashed")


def test_a_secret_in_a_crash_is_masked(project):
    use_agent(project, PLAIN.format("raise ValueError({'password': 'hunter2-Xy9'}, 'tried hunter2-Xy9')"))
    assert "hunter2-Xy9" not in project.run(BAD).out


def test_cases_share_one_event_loop(project):
    source = """
loops = set()
async def answer(message):
    loops.add(asyncio.get_running_loop())
    assert len(loops) == 1
    return "Fine."
"""
    use_agent(project, source)
    assert project.run(GOOD, GOOD, GOOD).code == 0


def test_cases_go_on_after_one_has_blocked_the_event_loop(project):
    use_agent(project, ASYNC.format("threading.Event().wait()"), timeout=0.5)
    result = project.run(BAD, GOOD, flags=["--concurrency", 1])
    assert result.outcomes == {"c1": "ERROR", "c2": "PASS"}


def test_an_abrupt_exit_is_not_ship(project):
    use_agent(project, PLAIN.format("os._exit(0)"))
    project.cases(BAD)
    assert project.spawn("run").wait(60) == 3


def test_a_stuck_thread_does_not_keep_the_process_alive(project):
    use_agent(project, PLAIN.format("threading.Thread(target=threading.Event().wait, daemon=False).start()"))
    project.cases(BAD)
    assert project.spawn("run").wait(60) == 0


def test_a_second_interrupt_ends_a_blocked_agent(project):
    use_agent(project, ASYNC.format("pathlib.Path('blocked').touch(); threading.Event().wait()"), timeout=600)
    project.cases(BAD)
    process = project.spawn("run")
    wait_until((project.root / "blocked").exists)
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stdout)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "unread"])
def test_streams_that_take_nothing_change_no_exit_code(project, closed):
    use_agent(project, PLAIN.format("print('thinking', flush=True)"))
    project.cases(BAD)
    if closed:
        process = project.spawn("run", stdout=subprocess.DEVNULL, preexec_fn=lambda: os.closerange(0, 3))
    else:
        process = project.spawn("run")
        process.stdout.close()
    assert process.wait(60) == 0
