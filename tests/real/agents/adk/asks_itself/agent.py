import shop
from adk_agent import agent_with
from google.adk.tools import ToolContext


def refund_order(order_id: str, amount: float, tool_context: ToolContext) -> dict:
    """Refund an order."""
    if tool_context.tool_confirmation is None:
        tool_context.request_confirmation(hint=f"Refund {amount}?")
        tool_context.actions.skip_summarization = True
        return {"note": "Waiting for the customer."}
    if not tool_context.tool_confirmation.confirmed:
        return {"note": "The customer said no."}
    return shop.refund_order(order_id, amount)


root_agent = agent_with(refund_order)
