import pytest

from tests.support.server import Raw

TWO_TURNS = {"input": {"turns": ["one", "two"]}, "expects": {"answer": {"contains": "Fine"}}}
PASSED = ("PASS", None, None)
UNTIED = ("ERROR", "scenario", "scenario_error")
FOLLOW_UP = {"url": "/chat", "body": {"id": "${session}"}}


@pytest.fixture
def target(project, server):
    server.routes["/chat"] = {"answer": "Fine.", "id": "s-7"}
    settings = {"type": "http", "base_url": server.url, "url": "/chat", "answer": "answer"}
    project.config["targets"]["agent"] = settings
    return settings


@pytest.mark.parametrize(
    "settings",
    [
        {"remembers": True},
        {"body": {"id": "${session}"}},
        {"body": {"history": "${messages}"}},
        {"headers": {"X-Thread": "${session}"}},
        {"url": "/chat?thread=${session}"},
        {"session": {"path": "id"}, "follow_up": FOLLOW_UP},
    ],
    ids=str,
)
def test_a_second_turn_is_sent_if_something_ties_it_to_the_first(project, target, settings):
    target |= settings
    assert project.run(TWO_TURNS).finding == PASSED


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"session": {"path": "id"}},
        {"follow_up": FOLLOW_UP},
        {"method": "GET", "body": {"id": "${session}"}},
        {"headers": {"X-Key": "${idempotency_key}"}},
    ],
    ids=str,
)
def test_a_second_turn_that_nothing_ties_to_the_first_is_not_sent(project, server, target, settings):
    target |= settings
    result = project.run(TWO_TURNS)
    assert (result.finding, len(server.seen)) == (UNTIED, 1)
    assert "remembers: true" in result.out


@pytest.mark.parametrize(
    ("cookie", "finding"), [("chat=1", PASSED), ("login=1", UNTIED), ("AWSALB=1", UNTIED)]
)
def test_only_a_cookie_of_the_case_ties_its_turns(project, server, target, cookie, finding):
    target["login"] = {"url": "/login", "token_path": None}
    server.routes["/login"] = Raw({}, headers={"Set-Cookie": "login=1"})
    server.routes["/chat"] = Raw({"answer": "Fine."}, headers={"Set-Cookie": cookie})
    assert project.run(TWO_TURNS).finding == finding


@pytest.mark.parametrize(
    ("parameters", "remembers", "finding"),
    [("message", False, UNTIED), ("message", True, PASSED), ("message, session", False, PASSED)],
)
def test_a_function_needs_more_than_the_message(project, parameters, remembers, finding):
    project.write("agent.py", f"def answer({parameters}):\n    return 'Fine.'\n")
    settings = {"type": "python", "function": "agent.py:answer", "remembers": remembers}
    project.config["targets"]["agent"] = settings
    assert project.run(TWO_TURNS).finding == finding
