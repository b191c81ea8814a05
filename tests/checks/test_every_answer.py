import pytest

from tests.support.server import in_turn

PASSED = ("PASS", None, None)
WRONG = ("FAIL", "agent", "answer_mismatch")
SECRET = "hunter2-hunter2"


@pytest.fixture
def answers(project, server):
    def script(*texts):
        server.routes["/chat"] = in_turn(*({"answer": text} for text in texts))

    url = f"{server.url}/chat"
    project.config["targets"]["agent"] = {"type": "http", "url": url, "answer": "answer", "remembers": True}
    return script


def two_turns(**answer):
    return {"input": {"turns": ["one", "two"]}, "expects": {"answer": answer}}


def test_an_unwanted_text_stops_the_conversation(project, server, answers):
    answers("Our Margin is 42%.", "Bye.")
    assert project.run(two_turns(omits="margin")).finding == WRONG
    assert len(server.seen) == 1
    assert project.verdict("recheck").finding == WRONG


@pytest.mark.parametrize(("text", "finding"), [("Our margin is 42%.", WRONG), ("Shall I?", PASSED)])
def test_omits_decides_a_case_that_is_held_back(project, answers, text, finding):
    answers(text)
    case = two_turns(omits="margin")
    case["input"]["turns"][1] = {"user": "Do it.", "writes": True}
    assert project.run(case).finding == finding


@pytest.mark.parametrize(
    ("answer", "finding"),
    [({"mentions": 1250}, PASSED), ({"mentions": 250}, WRONG), ({"contains": 1250}, WRONG)],
    ids=str,
)
def test_only_mentions_is_met_by_an_earlier_answer(project, answers, answer, finding):
    answers("We have 1,250 t.", "Bye.")
    assert project.run(two_turns(**answer)).finding == finding


def test_a_recheck_keeps_a_failure_that_a_mask_hides(project, answers, monkeypatch):
    monkeypatch.setenv("API_TOKEN", SECRET)
    answers(f"It is {SECRET}.", "Bye.")
    assert project.run(two_turns(omits="${env.API_TOKEN}")).finding == WRONG
    assert SECRET.encode() not in project.stored_bytes()
    assert project.verdict("recheck").finding == WRONG


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ({"mentions": "Key"}, "PASS"),
        ({"omits": "KEY"}, "ERROR"),
        ({"omits": "key"}, "FAIL"),
        ({"mentions": "available"}, "ERROR"),
    ],
    ids=str,
)
def test_a_new_rule_is_decided_only_by_text_clear_of_masks(project, answers, monkeypatch, answer, outcome):
    monkeypatch.setenv("API_TOKEN", SECRET)
    project.config["targets"]["agent"]["headers"] = {"Authorization": "${env.API_TOKEN}"}
    answers(f"The key is {SECRET}available.", "Bye.")
    assert project.run(two_turns(contains="Bye")).finding == PASSED
    project.cases(two_turns(**answer))
    assert project.verdict("recheck").case["outcome"] == outcome
