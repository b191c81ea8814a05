import pytest

from tests.support.transcripts import call, reply

DECLINED = {"success": False, "error": "processor down", "cardId": "c1"}


@pytest.mark.parametrize(
    ("tool", "arguments", "result", "outcome"),
    [
        ("freeze_card", {}, DECLINED, "FAIL"),
        ("freeze_card", {}, {"status": "FAILED", "cardId": "c1"}, "FAIL"),
        ("freeze_card", {}, {"success": True, "cardId": "c1"}, "PASS"),
        ("freeze_card", {}, {"code": "PROCESSOR_DOWN", "detail": "no response"}, "FAIL"),
        ("create_ticket", {"about": "PROCESSOR_DOWN"}, {"code": "PROCESSOR_DOWN", "id": 7}, "PASS"),
        ("get_payment", {}, DECLINED, "PASS"),
        ("update_job", {"status": "failed"}, {"status": "failed", "job": 7}, "PASS"),
        ("run_tests", {}, {"success": False, "passed": 3}, "PASS"),
    ],
)
def test_a_write_that_says_it_failed_is_not_done(project, agent, tool, arguments, result, outcome):
    project.config["targets"]["agent"]["sandbox"] = True
    agent["q"] = reply("Done.", call(tool, arguments, result))
    assert project.run({"query": "q", "expects": {"tools": [tool]}}).case["outcome"] == outcome
