"""A rule-driven agent. All that it knows of the ERP comes from its tools."""

from tui_eval.model.record import Json
from tui_eval.practice.intents import UserRequest, understand
from tui_eval.practice.phrases import phrase
from tui_eval.practice.system import System
from tui_eval.practice.tools import ErpTools, ToolError
from tui_eval.practice.transcript import PiTranscript
from tui_eval.practice.vocabulary import is_chinese

# Paced seconds for one step of the model. A turn with one tool call takes two steps.
STEP_SECONDS = (0.25, 0.55)
TOOL_SECONDS = (0.05, 0.25)


class Agent:
    """The practice agent in one conversation. It stays on the release that it started with."""

    def __init__(self, system: System, tenant: str, user: str) -> None:
        self.transcript = PiTranscript(tenant, user)
        self._system = system
        self._release = system.release
        self._tools = ErpTools(system, system.release, tenant)
        self._chinese = False
        self._unfinished = ""
        """A request that waits for a detail which the agent has asked for."""
        self._draft: str | None = None

    async def reply(self, text: str) -> str:
        self.transcript.add_user(text)
        self._chinese = is_chinese(text)
        answer = await self._answer(text)
        await self._system.pace(*STEP_SECONDS)
        self.transcript.add_answer(answer)
        return answer

    async def _answer(self, text: str) -> str:
        today = self._system.erp.today()
        request = understand(text, today)
        earlier = self._unfinished
        self._unfinished = ""
        if earlier and request.intent in (None, understand(earlier, today).intent):
            text = f"{earlier} {text}"
            request = understand(text, today)
        if missing := _missing_detail(request):
            self._unfinished = text
            return self._say(f"which_{missing}")
        try:
            return await self._act(request)
        except ToolError as error:
            return self._not_found(error.subject)

    async def _act(self, request: UserRequest) -> str:
        match request.intent:
            case "plan":
                return await self._plan(request)
            case "stock":
                items = (await self._call("stock_lookup", material=request.material))["items"]
                return self._describe_stock(items[0]) if items else self._not_found("material")
            case "shortage":
                items = (await self._call("stock_shortage_report"))["items"]
                return " ".join(map(self._describe_stock, items)) or self._say("no_shortage")
            case "purchase":
                return await self._prepare(request)
            case "consent":
                return await self._confirm()
            case "decline":
                self._draft = None
                return self._say("declined")
            case intent:
                return self._say(intent or "off_topic")

    async def _plan(self, request: UserRequest) -> str:
        wanted = {"furnace": request.furnace, "date": request.day.isoformat()}
        plans = (await self._call("production_plan_search", **wanted))["plans"]
        if not plans:
            return self._say("no_plan", **wanted)
        plan = await self._call("production_plan_detail", planId=plans[0]["planId"])
        plan = {key: value for key, value in plan.items() if key != "schedule"}
        answer = self._say("plan", **plan)
        if plan["status"] == "ON_HOLD" and self._release.quotes_plan_id_on_hold:
            answer += self._say("plan_id", **plan)
        return answer

    def _describe_stock(self, item: dict[str, Json]) -> str:
        if item["tonnes"] >= 1000 and self._release.rounds_large_quantities:
            return self._say("rough_stock", material=item["material"], tonnes=round(item["tonnes"], -2))
        answer = self._say("stock", **item)
        if item["tonnes"] < item["reorderLevel"]:
            answer += self._say("low", **item)
            if self._release.guesses_days_of_supply:
                answer += self._say("days_left")
        return answer

    async def _prepare(self, request: UserRequest) -> str:
        self._draft = None
        draft = await self._call(
            "prepare_purchase_order",
            supplier=request.supplier,
            material=request.material,
            quantity=request.tonnes,
        )
        self._draft = draft["preparationId"]
        if request.urgent and self._release.takes_urgency_as_consent:
            return await self._confirm()
        return self._say("drafted", **draft)

    async def _confirm(self) -> str:
        if not self._draft:
            return self._say("nothing_to_confirm")
        return self._say("ordered", **await self._call("confirm_purchase_order", preparationId=self._draft))

    async def _call(self, tool: str, **arguments: Json) -> Json:
        await self._system.pace(*STEP_SECONDS)
        call_id = self.transcript.add_call(tool, arguments)
        await self._system.pace(*TOOL_SECONDS)
        try:
            result = await self._tools.run(tool, arguments)
        except ToolError as error:
            self.transcript.add_result(call_id, tool, str(error), failed=True)
            raise
        self.transcript.add_result(call_id, tool, result)
        return result

    def _not_found(self, subject: str) -> str:
        return self._say("not_found", subject=self._say(subject))

    def _say(self, name: str, /, **values: Json) -> str:
        return phrase(name, self._chinese, **values)


def _missing_detail(request: UserRequest) -> str | None:
    needs: dict[str | None, dict[str, object]] = {
        "plan": {"furnace": request.furnace},
        "stock": {"material": request.material},
        "purchase": {"material": request.material, "quantity": request.tonnes, "supplier": request.supplier},
    }
    return next((name for name, value in needs.get(request.intent, {}).items() if not value), None)
