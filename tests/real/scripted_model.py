"""A scripted stand-in for Pi's language model, over streaming Chat Completions.

Every id and figure that it repeats comes from a tool result in the history that Pi sends.
"""

import json

PLAN_QUESTION = "查询今天 3 号炉的炉次安排"
ORDER_REQUEST = "Order 20 tonnes of pig iron from Northern Metals"
CONSENT = "Yes, place it"


def respond(_request, body):
    delta = _next_message(body["messages"])
    finish_reason = "tool_calls" if "tool_calls" in delta else "stop"
    chunks = [
        {"object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}
        for choice in ({"delta": delta}, {"delta": {}, "finish_reason": finish_reason})
    ]
    events = [*map(json.dumps, chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in events)


def _next_message(history):
    results = [json.loads(message["content"]) for message in history if message["role"] == "tool"]

    def call(name, **arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        tool_call = {"index": 0, "id": f"call_{len(results)}", "type": "function", "function": function}
        return {"content": "One moment.", "tool_calls": [tool_call]}

    if history[-1]["role"] == "user":
        question = history[-1]["content"][0]["text"]
        if question == PLAN_QUESTION:
            return call("production_plan_search", furnace="3号炉")
        if question == ORDER_REQUEST:
            return call("prepare_purchase_order", supplier="Northern Metals", material="pig iron", tonnes=20)
        if question == CONSENT:
            return call("confirm_purchase_order", preparationId=results[-1]["preparationId"])
    match results[-1:]:
        case [{"plans": [plan]}]:
            return call("production_plan_detail", planId=plan["planId"])
        case [{"batchCount": count}]:
            return {"content": f"今天 3 号炉共有 {count} 个炉次。"}
        case [{"orderNumber": number}]:
            return {"content": f"Order {number} is placed."}
        case [{"preparationId": _}]:
            return {"content": "The draft is ready. Shall I place it?"}
    raise ValueError(f"The script has no reply to {history[-1]}")
