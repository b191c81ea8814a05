import pytest

from tui_eval.targets.python_calls import Ending
from tui_eval.targets.python_crowd import time_held_up

AGENT = """
import asyncio

def plain(question):
    return f"You said {question}"

async def with_tools(messages):
    asked = {"id": "1", "type": "function", "function": {"name": "count", "arguments": "{}"}}
    return [
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "1", "content": "{}"},
        {"role": "assistant", "content": f"{len(messages)} messages"},
    ]

def broken(message):
    raise KeyError("model")

async def slow(message):
    await asyncio.Event().wait()

def nothing(message):
    return None
"""


@pytest.fixture
def ask(project):
    project.write("agent.py", AGENT)

    def run(name, scenario=None, **settings):
        project.config["targets"]["agent"] = {"type": "python", "function": f"agent.py:{name}", **settings}
        return project.run(scenario or {"query": "hi"})

    return run


def test_a_plain_function_may_return_text(ask):
    assert ask("plain").case["trace"]["answerText"] == "You said hi"


def test_an_async_function_gets_the_history_and_returns_a_transcript(ask):
    expects = {"tools": ["count", "count"], "answer": {"contains": "3 messages"}}
    assert ask("with_tools", {"input": {"turns": ["a", "b"]}, "expects": expects}).code == 0


def test_a_function_that_raises_fails_its_case(ask):
    assert ask("broken").finding == ("FAIL", "agent", "agent_crashed")


def test_a_function_that_returns_nothing_has_given_an_empty_answer(ask):
    assert ask("nothing").finding == ("FAIL", "agent", "empty_answer")


def test_a_function_that_hangs_times_out(ask):
    assert ask("slow", timeout=0.05).finding[2] == "timeout"


def test_a_missing_function_is_a_usage_error(ask):
    result = ask("absent")
    assert (result.code, "agent.py has no function absent" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("ending", "others", "process_cpu", "loop_lag", "held_up"),
    [
        pytest.param(Ending(2.4, cpu=0.3), 7, 2.4, 0, 2.1, id="all-computing"),
        pytest.param(Ending(2.0, cpu=0.001), 7, 1.0, 0, 0.007, id="waiting-beside-a-busy-runner"),
        pytest.param(Ending(2.0, cpu=2.0), 0, 2.0, 0, 0, id="slow-by-itself"),
        pytest.param(Ending(4.0, interleaved=True), 7, 0, 4.0, 3.5, id="all-blocking-the-loop"),
        pytest.param(Ending(0.5), 7, 0, 4.0, 0, id="blocking-in-turn"),
        pytest.param(None, 7, 0.1, 0, 0, id="hanging"),
        pytest.param(None, 1, 0, 3.0, 1.5, id="timed-out-on-a-blocked-loop"),
    ],
)
def test_time_that_other_cases_took_is_not_the_agents(ending, others, process_cpu, loop_lag, held_up):
    assert time_held_up(ending, 3, others, process_cpu, loop_lag) == pytest.approx(held_up)
