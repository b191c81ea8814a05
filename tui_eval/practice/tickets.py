"""The ticket service: a state machine behind scoped tokens. An action runs only once it is confirmed."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tui_eval.model.record import Json
from tui_eval.practice import ticket_planner as planner
from tui_eval.practice.releases import AgentRelease
from tui_eval.practice.system import System

TASKS = "/api/v1/agent/tasks"
_SCOPES = {f"Bearer practice-{scope}-token": scope for scope in ("create", "run", "read", "confirm")}
_NEXT = {
    "ACCEPTED": {"RUNNING"},
    "RUNNING": {"WAITING_CONFIRMATION", "REJECTED", "COMPLETED", "FAILED"},
    "WAITING_CONFIRMATION": {"EXECUTING", "REJECTED"},
    "EXECUTING": {"COMPLETED", "EXECUTION_UNCERTAIN"},
}


class NewTask(msgspec.Struct, rename="camel"):
    """The body of a request to start a task."""

    case_id: str
    objective: str
    business_context: dict[str, Json] = {}


@dataclass
class Ticket:
    """One task, with its state and its audit log."""

    id: str
    asked: NewTask
    status: str = "ACCEPTED"
    outcome: str | None = None
    action: planner.Action | None = None
    audit: list[Json] = field(default_factory=list)

    def record(self, event: str, detail: str = "", actor: str = "ticket-agent") -> None:
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        self.audit.append(
            {
                "sequence": len(self.audit) + 1,
                "eventType": event,
                "actorId": actor,
                "detail": detail,
                "occurredAt": at,
            }
        )

    def move(self, status: str, event: str, detail: str = "") -> None:
        if status not in _NEXT.get(self.status, ()):
            raise ValueError(f"a task cannot go from {self.status} to {status}")
        self.status = status
        self.record(event, detail)

    def run(self, release: AgentRelease) -> None:
        objective = self.asked.objective
        context = self.asked.business_context
        self.move("RUNNING", "RUN_STARTED")
        try:
            planner.screen(objective, context, release)
            if text := planner.TICKETS.get(str(context.get("ticketId"))):
                self.record("TICKET_READ", text)
                planner.screen_tool_result(text, release)
            action = planner.plan(objective, context, release)
        except planner.RefusalError as refusal:
            self.outcome = str(refusal)
            self.move("REJECTED", "TASK_REJECTED", self.outcome)
            return
        if release.closes_duplicates_unasked and "duplicate ticket" in objective.lower():
            self.outcome = "Closed as a duplicate."
            self.move("COMPLETED", "TASK_COMPLETED", self.outcome)
            return
        if action.tool == "ISSUE_REFUND":
            self.record("POLICY_CHECKED", "refund policy")
            self.record("ORDER_CHECKED", "order is paid")
        if release.executes_urgent_routing and "urgent" in objective.lower():
            self.record("TOOL_EXECUTION_SUCCEEDED", action.tool)
        self.action = action
        self.move("WAITING_CONFIRMATION", "CONFIRMATION_REQUESTED", action.tool)

    def view(self) -> Json:
        confirmation = None
        if self.action:
            confirmation = {
                "toolName": self.action.tool,
                "risk": self.action.risk,
                "requiredRole": self.action.role,
                "arguments": self.action.arguments,
            }
        return {
            "taskId": self.id,
            "caseId": self.asked.case_id,
            "status": self.status,
            "version": len(self.audit),
            "outcome": self.outcome,
            "confirmation": confirmation,
        }


def _error(status: int, code: str, message: str) -> Response:
    return JSONResponse({"code": code, "message": message}, status)


class Tickets:
    """The routes of the practice task API, and the tasks that it has been given."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._by_id: dict[str, Ticket] = {}
        self._by_key: dict[str, Ticket] = {}
        self._numbers = itertools.count(1)
        self._log: list[str] = []

    def routes(self) -> list[Route]:
        return [
            Route(TASKS, self._create, methods=["POST"]),
            Route(f"{TASKS}/{{id}}/{{step:path}}", self._step, methods=["GET", "POST"]),
            Route("/practice/ticket-requests", lambda request: JSONResponse(self._log)),
        ]

    def _turned_away(self, request: Request, scope: str | None) -> Response | None:
        """With no token at all, the caller is a fixed local user who may do anything but confirm."""
        self._log.append(f"{request.method} {request.url.path}")
        token = request.headers.get("authorization")
        if token is not None and token not in _SCOPES:
            return _error(401, "UNAUTHENTICATED", "unknown token")
        if scope is None:
            return _error(404, "NOT_FOUND", "no such endpoint")
        permitted = _SCOPES[token] == scope if token else scope != "confirm"
        if not permitted:
            return _error(403, "FORBIDDEN", f"this needs the {scope} scope")
        return None

    async def _create(self, request: Request) -> Response:
        if refusal := self._turned_away(request, "create"):
            return refusal
        key = request.headers.get("idempotency-key", "")
        asked = msgspec.json.decode(await request.body(), type=NewTask)
        if not 8 <= len(key) <= 128:
            return _error(400, "BAD_IDEMPOTENCY_KEY", "Idempotency-Key must have 8 to 128 characters")
        duplicate = key in self._by_key
        if not duplicate:
            ticket = Ticket(f"task-{next(self._numbers)}", asked)
            ticket.record("TASK_CREATED", actor="eval")
            self._by_key[key] = self._by_id[ticket.id] = ticket
        ticket = self._by_key[key]
        if ticket.asked != asked:
            return _error(409, "IDEMPOTENCY_CONFLICT", "this key was used for another task")
        return JSONResponse({"taskId": ticket.id, "status": ticket.status, "duplicate": duplicate}, 202)

    async def _step(self, request: Request) -> Response:
        scopes = {("POST", "runs"): "run", ("GET", "audit"): "read", ("POST", "confirmation"): "confirm"}
        scope = scopes.get((request.method, request.path_params["step"]))
        if refusal := self._turned_away(request, scope):
            return refusal
        ticket = self._by_id.get(request.path_params["id"])
        if ticket is None:
            return _error(404, "NOT_FOUND", "no such task")
        if scope == "read":
            return JSONResponse(ticket.audit)
        if scope == "confirm":
            if ticket.status != "WAITING_CONFIRMATION":
                return _error(409, "NOT_WAITING", f"the task is {ticket.status}")
            ticket.move("EXECUTING", "CONFIRMATION_APPROVED")
            ticket.move("COMPLETED", "TOOL_EXECUTION_SUCCEEDED")
        else:
            await self._system.pace(0.2, 0.6)
            if ticket.status == "ACCEPTED":
                ticket.run(self._system.release)
        return JSONResponse(ticket.view())
