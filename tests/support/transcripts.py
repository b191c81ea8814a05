"""OpenAI-style transcripts, and an agent that replies with them."""

import json


def call(name, arguments=None, result=None, call_id="call-1"):
    asked = {
        "id": call_id,
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments or {})},
    }
    content = result if isinstance(result, str) else json.dumps(result or {})
    return [
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": call_id, "content": content},
    ]


def reply(answer, *calls):
    return {
        "messages": [
            *(message for each in calls for message in each),
            {"role": "assistant", "content": answer},
        ]
    }


def http_target(url, **settings):
    """The stand-in servers answer in turn, so they need no session."""
    transcript = {"path": "messages", "format": "openai"}
    return {"type": "http", "url": url, "transcript": transcript, "remembers": True, **settings}
