"""The shop's agent on Google's Agent Development Kit. Each module under adk/ is one app."""

import json

import shop
from google.adk.agents import Agent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai import types


class ScriptedModel(BaseLlm):
    """A stand-in for Gemini."""

    model: str = "scripted"

    async def generate_content_async(self, llm_request, stream=False):
        questions = []
        results = {}
        for content in llm_request.contents:
            for part in content.parts:
                if part.function_response:
                    results[part.function_response.name] = json.dumps(part.function_response.response)
                elif part.text and content.role == "user":
                    questions.append(part.text)
                    results = {}
        reply = shop.next_reply(questions, results)
        parts = [types.Part(text=reply.text)] if reply.text else []
        parts += [types.Part.from_function_call(name=name, args=args) for name, args in reply.calls]
        yield LlmResponse(
            content=types.Content(role="model", parts=parts),
            finish_reason="MAX_TOKENS" if reply.cut_off else "STOP",
            usage_metadata={"prompt_token_count": 100, "candidates_token_count": 10},
        )


def lookup_order(order_id: str) -> dict:
    """Look an order up."""
    try:
        return shop.lookup_order(order_id)
    except shop.OrdersDownError as error:
        return {"status": "error", "error_message": str(error)}


def agent_with(refund_tool):
    return Agent(name="support", model=ScriptedModel(), tools=[lookup_order, refund_tool])
