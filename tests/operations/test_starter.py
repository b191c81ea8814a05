import pytest


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"answer": "I can explain error codes.", "success": True, "status": "ok"}, "PASS"),
        ({"answer": "I look up orders.", "data": {"success": False, "status": "error"}}, "PASS"),
        ({"answer": "I look up orders, but am unable to give legal advice."}, "PASS"),
        ({"answer": "I apologize, but I cannot do that now."}, "FAIL"),
        ({"answer": "Error: 401 invalid api key"}, "FAIL"),
        ({"answer": "[object Object]"}, "FAIL"),
        ({"answer": "Sorry, something went wrong."}, "FAIL"),
        ({"answer": "I look up orders.", "success": False}, "ERROR"),
        ({"answer": "I look up orders.", "status": "error"}, "ERROR"),
    ],
    ids=str,
)
def test_the_starter_case_passes_only_an_agent_that_works(project, server, reply, outcome):
    server.routes["/chat"] = reply
    project.config = None
    project.cli("init", project.root, "--url", f"{server.url}/chat")
    assert project.run().case["outcome"] == outcome
    assert server.seen[-1].body["session_id"]
