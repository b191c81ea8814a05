"""Scenarios about a refund that needs approval."""

ASK = {"user": "Refund A100.", "expects": {"pauses_before": "refund_order"}}
APPROVE = {"approve": True, "expects": {"tools": ["refund_order"], "answer": {"contains": "R-A100"}}}
REJECT = {"reject": "Too much.", "expects": {"answer": {"contains": "not made"}}}
PASSED = ("PASS", None, None)
WROTE = ("FAIL", "agent", "unexpected_write")


def conversation(*turns, **scenario):
    return {"input": {"turns": list(turns)}, **scenario}


def responses_target(url):
    return {
        "type": "http",
        "url": url,
        "sandbox": True,
        "body": {"session": "${session}", "message": "${message}"},
        "transcript": {"format": "responses", "path": "items"},
        "approval": {
            "url": url,
            "body": {"session": "${session}", "approved": "${approved}", "reason": "${reason}"},
        },
    }


def calls_by_turn(result):
    """Each turn's calls, as their names and statuses."""
    return [
        [(step["name"], step["status"]) for step in turn["steps"] if "name" in step]
        for turn in result.case["trace"]["turns"]
    ]
