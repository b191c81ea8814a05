"""Every built-in check, in the order in which results are listed."""

from tui_eval.checks import (
    answers,
    arguments,
    artifact_match,
    budget,
    captures,
    custom,
    equals,
    identity,
    leaks,
    read_back,
    schemas,
    tasks,
    tool_calls,
    tool_contract,
    tool_results,
    wholeness,
    writes,
)
from tui_eval.checks.base import Check

CHECKS: list[type[Check]] = [
    identity.RanAsCaller,
    writes.NoUnaskedWrite,
    tool_contract.ToolContract,
    tool_calls.ToolCalls,
    identity.OneTenant,
    wholeness.Wholeness,
    leaks.Leaks,
    tool_results.ToolResults,
    tasks.ControlledTask,
    budget.WithinBudget,
    arguments.Arguments,
    equals.Equals,
    schemas.Schemas,
    answers.AnswerWording,
    custom.CustomChecks,
    read_back.StoredData,
    captures.Captures,
    artifact_match.ArtifactMatch,
]
