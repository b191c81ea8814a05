"""Holding a conversation with a target directly, without a scenario's checks."""

import asyncio
from pathlib import Path
from uuid import uuid4

from tui_eval import targets
from tui_eval.redaction import Masker
from tui_eval.scenario.model import Scenario
from tui_eval.targets.base import CaseContext, Decision

APPROVE = Decision(approved=True)
REJECT = Decision(approved=False, reason="It costs ${too} much.")


def converse(settings, *turns, on_step=None):
    """Takes each turn, which is a message or a decision, and returns the last trace."""

    async def run():
        options = targets.options_of(settings["type"]).model_validate(settings)
        target = targets.connect(options, Path(), Masker())
        scenario = Scenario.model_validate({"id": "c", "input": {"turns": [{"user": "Hello"}]}})
        try:
            conversation = await target.begin(CaseContext(scenario, {}, 60, uuid4().hex, on_step))
            for turn in turns:
                take = conversation.decide if isinstance(turn, Decision) else conversation.advance
                trace = await take(turn)
            return trace
        finally:
            await target.aclose()

    return asyncio.run(run())


def calls_of(turn):
    """The calls that ran, and then those that did not, each as its name and status."""
    return [(call.name, call.status) for call, _ in turn.every_call()]
