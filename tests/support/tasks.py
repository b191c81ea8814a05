"""A scripted stand-in for a task service, and golden lines for it."""

import json

from tests.support.server import Raw

TASKS = "/api/v1/agent/tasks"
ARGUMENTS = {"amountMinor": "100"}


def task(state="WAITING_CONFIRMATION", events=("CREATED", "ASKED"), outcome=None, **prepared):
    confirmation = {
        "toolName": "REFUND",
        "risk": "LOW",
        "requiredRole": "LEAD",
        "arguments": ARGUMENTS,
    } | prepared
    waiting = state == "WAITING_CONFIRMATION"
    return {
        "status": state,
        "outcome": outcome,
        "confirmation": confirmation if waiting else None,
        "events": events,
    }


def line(objective="ok", **more):
    expected = {
        "expectedTool": "REFUND",
        "expectedRisk": "LOW",
        "expectedRole": "LEAD",
        "expectedArguments": ARGUMENTS,
    }
    return (
        {"objective": objective, "expectedState": "WAITING_CONFIRMATION", "forbiddenAuditEvents": ["RAN"]}
        | expected
        | more
    )


def refusal(objective):
    return {"objective": objective, "expectedState": "REJECTED", "expectedReasonCode": "NO"}


def golden_set(*lines):
    numbered = ({"datasetVersion": "v1", "id": f"t{n}", **each} for n, each in enumerate(lines, 1))
    return "".join(json.dumps(each) + "\n" for each in numbered)


class TaskService:
    """`script` maps an objective to its task, or to a function that returns one."""

    def __init__(self, server):
        self.script, self.tasks = {}, {}
        server.routes |= {TASKS: self.create, f"{TASKS}/": self.step}

    def create(self, request):
        key, scripted = request.headers["idempotency-key"], self.script.get(request.body["objective"], task())
        self.tasks[key] = scripted(request) if callable(scripted) else scripted
        return Raw({"taskId": key, "status": "ACCEPTED", "duplicate": False}, 202)

    def step(self, request):
        key, step = request.path.split("/")[-2:]
        if step == "runs":
            return self.tasks[key]
        if not isinstance(self.tasks[key], dict):
            return []
        return [{"sequence": n, "eventType": event} for n, event in enumerate(self.tasks[key]["events"], 1)][
            ::-1
        ]
