"""The order-support agent on the A2A SDK's server. Usage: a2a_agent.py PORT

It has a card for each way to reach it: JSON-RPC at the root, and others under /legacy and /rest.
"""

import json
import sys

import shop
import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette

PORT = int(sys.argv[1])


class Support(AgentExecutor):
    """Keeps each context's questions, and asks before a refund."""

    def __init__(self):
        self.questions = {}
        self.waiting = {}

    async def execute(self, context, event_queue):
        task = context.current_task
        if task is None:
            task = new_task_from_user_message(context.message)
            await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        questions = self.questions.setdefault(task.context_id, [])
        results = {}
        if task.id in self.waiting:
            arguments, results = self.waiting.pop(task.id)
            is_approved = context.get_user_input() == "Yes."
            results["refund_order"] = (
                json.dumps(shop.refund_order(**arguments)) if is_approved else "declined"
            )
        else:
            questions.append(context.get_user_input())
        try:
            await self._work(updater, questions, results)
        except shop.OrdersDownError as error:
            await updater.failed(updater.new_agent_message([new_text_part(f"Sorry, {error}.")]))

    async def _work(self, updater, questions, results):
        while (reply := shop.next_reply(questions, results)).calls:
            if reply.text:
                await updater.start_work(updater.new_agent_message([new_text_part(reply.text)]))
            name, arguments = reply.calls[0]
            if name == "refund_order":
                self.waiting[updater.task_id] = (arguments, results)
                question = new_text_part(f"Shall I refund {arguments['amount']}?")
                await updater.requires_input(updater.new_agent_message([question]))
                return
            results[name] = json.dumps(shop.lookup_order(**arguments))
        await updater.add_artifact([new_text_part(reply.text)])
        await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def card(path, binding, version):
    interface = AgentInterface(
        url=f"http://127.0.0.1:{PORT}{path}", protocol_binding=binding, protocol_version=version
    )
    return AgentCard(
        name="support",
        description="Answers questions about orders.",
        version="1",
        capabilities=AgentCapabilities(streaming=True),
        supported_interfaces=[interface],
    )


main_card = card("/rpc", "JSONRPC", "1.0")
handler = DefaultRequestHandler(
    agent_executor=Support(), task_store=InMemoryTaskStore(), agent_card=main_card
)
WELL_KNOWN = "/.well-known/agent-card.json"
routes = [
    *create_agent_card_routes(main_card),
    *create_agent_card_routes(card("/legacy", "JSONRPC", "0.3"), card_url=f"/legacy{WELL_KNOWN}"),
    *create_agent_card_routes(card("/rest", "HTTP+JSON", "1.0"), card_url=f"/rest{WELL_KNOWN}"),
    *create_jsonrpc_routes(handler, "/rpc"),
    *create_jsonrpc_routes(handler, "/legacy", enable_v0_3_compat=True),
    *create_rest_routes(handler, path_prefix="/rest"),
]
uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=PORT)
