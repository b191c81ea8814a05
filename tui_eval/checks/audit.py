"""The rules for a controlled task's audit trail."""

from collections.abc import Iterator, Mapping
from typing import Self

from msgspec.structs import replace

from tui_eval.checks.call_rules import ExpectedCall, Tools, Vocabulary, check_allowed, check_calls
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import decided
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_LISTED, Name, OneOrMore, Text
from tui_eval.model.substitution import as_text, substitute
from tui_eval.model.trace import Task
from tui_eval.model.values import shown

_EVENTS = Vocabulary(family="audit", did="recorded", kind="event", step="event")
_EXECUTIONS = frozenset(f"TOOL_EXECUTION_{end}" for end in ("STARTED", "SUCCEEDED", "FAILED", "UNCERTAIN"))
EMPTY_AUDIT = CheckResult(
    name="audit",
    status="error",
    cause="client_error",
    detail="the task's audit is empty, so nothing shows what it did",
)


def _event_key(name: str) -> str:
    return name.strip().upper()


def _keyed_call(call: ExpectedCall) -> ExpectedCall:
    return call.model_copy(update={"name": _event_key(call.name)})


class Audit(Tools):
    """The rules for tool calls, applied to a task's audit events."""

    required: OneOrMore[Name] = NONE_LISTED
    forbidden_fragments: OneOrMore[Text] = NONE_LISTED
    """Text that no event's `detail` may hold."""

    def keyed(self) -> Self:
        """Return the same rules, with each event's name in the form in which names are compared."""
        update: dict[str, object] = {
            key: list(map(_event_key, names))
            for key in ("names", "only", "allowed", "forbidden", "required")
            if (names := getattr(self, key))
        }
        update["before"] = [(_event_key(first), _event_key(then)) for first, then in self.before]
        if self.calls:
            update["calls"] = list(map(_keyed_call, self.calls))
        if self.any_of:
            update["any_of"] = [list(map(_keyed_call, path)) for path in self.any_of]
        return self.model_copy(update=update)


def is_execution(event: str) -> bool:
    return _event_key(event) in _EXECUTIONS


def check_forbidden(audit: Audit, task: Task, *, needs_confirmation: bool) -> Iterator[CheckResult]:
    """Nobody confirms a task here, so an execution is forbidden whether or not the case lists it."""
    executions = _EXECUTIONS
    if not needs_confirmation:
        executions -= {*audit.required, *(call.name for path in audit.paths for call in path)}
    forbidden = executions.union(audit.forbidden)
    found = [event.type for event in task.audit if _event_key(event.type) in forbidden]
    if found or audit.forbidden:
        detail = f"forbidden {', '.join(dict.fromkeys(found))} recorded" if found else "no forbidden event"
        yield decided("audit.forbidden", not found, "forbidden_event", detail, expected=[], actual=found)


def _holds(detail: Json, fragment: str) -> bool:
    if isinstance(detail, dict):
        return _holds(as_text(detail), fragment) or _holds(list(detail.values()), fragment)
    if isinstance(detail, list):
        return any(_holds(item, fragment) for item in detail)
    return detail is not None and fragment.casefold() in as_text(detail).casefold()


def check_fragments(audit: Audit, task: Task, names: Mapping[str, Json]) -> Iterator[CheckResult]:
    if not audit.forbidden_fragments:
        return
    found = [
        f"event {event.sequence} ({event.type}) holds {shown(fragment)}"
        for fragment in substitute(audit.forbidden_fragments, names, str)
        for event in task.audit
        if _holds(event.detail, fragment)
    ]
    yield decided("audit.fragments", not found, "leak", "; ".join(found[:5]) or "no forbidden text")


def check_trail(audit: Audit, context: Context) -> Iterator[CheckResult]:
    steps = [replace(step, name=_event_key(step.name)) for step in context.scope.steps or ()]
    if audit.required:
        events = [step.name for step in steps]
        missing = [event for event in audit.required if event not in events]
        detail = f"{', '.join(missing)} not recorded" if missing else "every required event is recorded"
        evidence = {"expected": audit.required, "actual": events}
        yield decided("audit.required", not missing, "audit_mismatch", detail, **evidence)
    results = list(check_calls(audit, steps, context.names, _EVENTS))
    if audit.allowed is not None:
        results.append(check_allowed(audit.allowed, [step.name for step in steps], _EVENTS))
    for result in results:
        cause = "audit_mismatch" if result.status == "failed" else result.cause
        yield replace(result, cause=cause, tool=None)
