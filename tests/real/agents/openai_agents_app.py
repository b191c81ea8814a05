"""The OpenAI Agents SDK behind a small server. Triage hands a refund over to billing."""

import json
from uuid import uuid4

import shop
from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool, set_tracing_disabled
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

set_tracing_disabled(True)


class ScriptedModel(Model):
    """A stand-in for a model."""

    async def get_response(self, system_instructions, input, *args, handoffs, **kwargs):
        questions = []
        names = {}
        results = {}
        for item in input:
            if item.get("role") == "user":
                questions.append(item["content"])
                results = {}
            elif item.get("type") == "function_call":
                names[item["call_id"]] = item["name"]
            elif item.get("type") == "function_call_output":
                results[names[item["call_id"]]] = item["output"]
        results.pop("transfer_to_billing", None)
        if handoffs and "Refund" in questions[-1]:
            reply = shop.Reply(calls=[("transfer_to_billing", {})])
        else:
            reply = shop.next_reply(questions, results)
        return ModelResponse(output=list(_items(reply)), usage=Usage(), response_id=None)

    def stream_response(self, *args, **kwargs):
        raise NotImplementedError


def _items(reply):
    if reply.text:
        text = ResponseOutputText(type="output_text", text=reply.text, annotations=[])
        yield ResponseOutputMessage(
            id=uuid4().hex, type="message", role="assistant", status="completed", content=[text]
        )
    for name, arguments in reply.calls:
        yield ResponseFunctionToolCall(
            type="function_call", call_id=uuid4().hex, name=name, arguments=json.dumps(arguments)
        )


def chat_with(*, needs_approval):
    lookup = function_tool(shop.lookup_order)
    refund = function_tool(shop.refund_order, needs_approval=needs_approval)
    billing = Agent(name="billing", model=ScriptedModel(), tools=[lookup, refund])
    triage = Agent(name="triage", model=ScriptedModel(), tools=[lookup], handoffs=[billing])
    last_runs = {}

    async def chat(request):
        asked = await request.json()
        last = last_runs.get(asked["session"])
        if "approved" in asked:
            given = last.to_state()
            for call in last.interruptions:
                if asked["approved"]:
                    given.approve(call)
                else:
                    given.reject(call, rejection_message=asked["reason"] or None)
        else:
            given = [*(last.to_input_list() if last else []), {"role": "user", "content": asked["message"]}]
        run = last_runs[asked["session"]] = await Runner.run(triage, given)
        pending = [{"name": call.name, "arguments": call.arguments} for call in run.interruptions]
        return JSONResponse({"items": run.to_input_list(), "pending": pending})

    return chat


app = Starlette(
    routes=[
        Route("/support", chat_with(needs_approval=True), methods=["POST"]),
        Route("/ungated", chat_with(needs_approval=False), methods=["POST"]),
    ]
)
