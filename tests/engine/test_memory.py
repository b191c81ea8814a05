import gc

from tui_eval.engine.examination import Examination
from tui_eval.traces.drafts import CallDraft

CALL = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
MESSAGES = [
    {"role": "user", "content": "q"},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": '{"count": 5}'},
    {"role": "assistant", "content": "Five."},
]


def test_a_finished_case_is_freed_without_a_garbage_collection(project, server):
    transcript = {"path": "messages", "format": "openai"}
    project.config["targets"] = {
        "agent": {"type": "http", "url": f"{server.url}/chat", "transcript": transcript}
    }
    server.routes["/chat"] = {"messages": MESSAGES}
    gc.collect()
    gc.disable()
    try:
        result = project.run({"query": "q", "expects": {"tools": ["search"]}})
        left = [each for each in gc.get_objects() if type(each) in (Examination, CallDraft)]
    finally:
        gc.enable()
    assert result.case["outcome"] == "PASS"
    assert left == []
