"""The four things a check can say."""

from typing import Any

from tui_eval.model.result import CheckResult


def passed(name: str, detail: str, **evidence: Any) -> CheckResult:
    return CheckResult(name=name, status="passed", detail=detail, **evidence)


def failed(name: str, cause: str, detail: str, **evidence: Any) -> CheckResult:
    return CheckResult(name=name, status="failed", cause=cause, detail=detail, **evidence)


def decided(name: str, holds: bool, cause: str, detail: str, **evidence: Any) -> CheckResult:
    return passed(name, detail, **evidence) if holds else failed(name, cause, detail, **evidence)


def unobservable(name: str, what: str) -> CheckResult:
    return CheckResult(
        name=name, status="error", cause="not_observable", detail=f"the target does not show {what}"
    )


def unusable(name: str, detail: str) -> CheckResult:
    return CheckResult(name=name, status="error", cause="scenario_error", detail=detail)


def skipped(name: str, detail: str, turn: int | None = None) -> CheckResult:
    return CheckResult(name=name, status="skipped", detail=detail, turn=turn)
