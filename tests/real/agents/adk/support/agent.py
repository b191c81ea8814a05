import shop
from adk_agent import agent_with
from google.adk.tools import FunctionTool

root_agent = agent_with(FunctionTool(shop.refund_order, require_confirmation=True))
