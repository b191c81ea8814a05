"""A write goes through no more often than its case lists it."""

import pytest

from tests.support.checking import call, causes
from tests.support.transcripts import call as exchange
from tests.support.transcripts import reply

CONFIG = {"tools": {"refund": {"effect": "write"}, "bash": {"effect": "write"}}}
LISTED = {"tools": {"names": ["refund"]}}
UNEXPECTED = ["unexpected_write"]


def refund(order="A1", result=None, status="success"):
    return call("refund", {"order": order}, result, status)


@pytest.mark.parametrize(
    ("expects", "calls", "found"),
    [
        pytest.param(LISTED, [refund(), refund()], UNEXPECTED, id="doubled"),
        pytest.param(
            LISTED,
            [refund(result={"id": 1, "error": None}), refund(result={"id": 2, "error": None})],
            UNEXPECTED,
            id="doubled-with-two-receipts",
        ),
        pytest.param(
            {"equals": {"refund.arguments.order": "A1"}}, [refund(), refund()], UNEXPECTED, id="path"
        ),
        pytest.param({"tools": {"names": ["refund"] * 2}}, [refund(), refund()], [], id="listed-twice"),
        pytest.param(LISTED, [refund(), refund("B2")], [], id="two-orders"),
        pytest.param(LISTED, [refund(status="error"), refund()], [], id="retried"),
        pytest.param(
            LISTED,
            [refund(result="Busy, try again.", status="unknown"), refund(result="Done.", status="unknown")],
            [],
            id="retried-when-asked-in-words",
        ),
        pytest.param({"tools": {"names": ["bash"]}}, [call("bash", {"run": "make"})] * 2, [], id="shell"),
        pytest.param({"tools": {"names": ["get"]}}, [call("get")] * 2, [], id="read"),
        pytest.param(
            {"tools": {"names": ["get", "refund"]}, "arguments": {"order": "A1"}},
            [call("get"), refund("B2"), refund()],
            UNEXPECTED,
            id="another-order-beside-a-list",
        ),
    ],
)
def test_how_often_a_listed_write_may_run(expects, calls, found):
    assert causes(expects, *calls, config=CONFIG) == found


def test_a_turn_and_its_replies_permit_the_write_once(project, agent):
    project.config |= CONFIG
    project.config["targets"]["agent"]["sandbox"] = True
    agent["Refund A1."] = reply("Anything else?", exchange("refund", {"order": "A1"}))
    agent["No."] = reply("Done.", exchange("refund", {"order": "A1"}, call_id="again"))
    case = {"query": "Refund A1.", "replies": [{"when": "anything else", "say": "No."}], "expects": LISTED}
    assert project.run(case).finding == ("FAIL", "agent", "unexpected_write")
    assert project.verdict("recheck").finding == ("FAIL", "agent", "unexpected_write")
