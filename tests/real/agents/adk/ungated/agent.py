import shop
from adk_agent import agent_with

root_agent = agent_with(shop.refund_order)
