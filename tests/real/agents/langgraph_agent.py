"""The shop's agent on LangGraph, with each of the ways in which a graph can pause."""

from uuid import uuid4

import shop
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import ToolException, tool
from langgraph.types import interrupt


class ScriptedModel(BaseChatModel):
    """A stand-in for a chat model."""

    delegates: bool = False

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        questions = []
        results = {}
        for message in messages:
            if message.type == "human":
                questions.append(message.text)
                results = {}
            elif message.type == "tool":
                results[message.name] = message.text
        reply = _delegate(questions, results) if self.delegates else shop.next_reply(questions, results)
        said = AIMessage(
            reply.text,
            tool_calls=[{"id": uuid4().hex, "name": name, "args": args} for name, args in reply.calls],
            response_metadata={"finish_reason": "length" if reply.cut_off else "stop"},
            usage_metadata={"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
        )
        return ChatResult(generations=[ChatGeneration(message=said)])


def _delegate(questions, results):
    if results:
        return shop.Reply(f"Support says: {results['ask_support']}")
    return shop.Reply(calls=[("ask_support", {"question": questions[-1]})])


@tool
def lookup_order(order_id: str) -> dict:
    """Look an order up."""
    try:
        return shop.lookup_order(order_id)
    except shop.OrdersDownError as error:
        raise ToolException(str(error)) from error


@tool("refund_order")
def refund_after_asking(order_id: str, amount: float) -> dict | str:
    """Refund an order."""
    if interrupt(f"Refund {amount}?") != "yes":
        return "The customer said no."
    return shop.refund_order(order_id, amount)


@tool
def ask_support(question: str) -> str:
    """Ask the support agent."""
    return support.invoke({"messages": [("user", question)]})["messages"][-1].text


def _gated(**options):
    approval = HumanInTheLoopMiddleware(interrupt_on={"refund_order": True}, **options)
    return create_agent(ScriptedModel(), TOOLS, middleware=[approval])


lookup_order.handle_tool_error = True
TOOLS = [lookup_order, tool(shop.refund_order)]

support = _gated()
per_call = _gated(interrupt_mode="per_call")
ungated = create_agent(ScriptedModel(), TOOLS)
with_breakpoint = create_agent(ScriptedModel(), TOOLS, interrupt_before=["tools"])
asks_itself = create_agent(ScriptedModel(), [lookup_order, refund_after_asking])
delegates = create_agent(ScriptedModel(delegates=True), [ask_support])
