"""Runs the checks on a hand-built trace."""

from tui_eval.checks.context import CaseSetup
from tui_eval.model.config import Config
from tui_eval.model.trace import ToolExecution, Trace, Turn
from tui_eval.scenario.checker import Checker
from tui_eval.scenario.model import Scenario


def call(name, arguments=None, result=None, status="success", **more):
    arguments = {} if arguments is None else arguments
    return ToolExecution(call_id=name, name=name, arguments=arguments, result=result, status=status, **more)


def checks_of(expects, *calls, answer="Fine.", user="q", config=None, caller=None, context=None, **turn):
    scenario = Scenario.model_validate({"id": "c", "input": {"turns": [{"user": user}]}, "expects": expects})
    trace = Trace(
        turns=(Turn(user=user, answer=answer, tool_executions=calls, **turn),), caller_context=context
    )
    setup = CaseSetup(Config.model_validate(config or {}), caller=caller, logged_in=bool(caller))
    checker = Checker(scenario, setup)
    return checker.after_turn(trace, 0) + checker.after_conversation(trace)


def causes(*arguments, **options):
    return [check.cause for check in checks_of(*arguments, **options) if check.cause]
