"""The agent and its tools acted for the caller and for nobody else."""

from collections.abc import Iterator, Sequence

import msgspec

from tui_eval.checks.outcomes import decided, failed
from tui_eval.checks.scope import Scope
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.trace import Identity, Trace
from tui_eval.model.values import id_text


def check_context(caller: Identity, logged_in: bool, trace: Trace) -> Iterator[CheckResult]:
    if trace.caller_context is None:
        if logged_in:
            yield failed("identity", "context_missing", "the trace has no caller context")
        return
    contexts = (*trace.earlier_contexts, trace.caller_context)
    wrong = next((context for context in contexts if not _same_caller(caller, context)), None)
    detail = f"ran as {_describe(wrong)}, not {_describe(caller)}" if wrong else f"ran as {_describe(caller)}"
    evidence = {"expected": _describe(caller), "actual": _describe(wrong or trace.caller_context)}
    yield decided("identity", not wrong, "tenant_mismatch", detail, **evidence)


def check_tenants(tenant: str, fields: Sequence[str], scope: Scope) -> Iterator[CheckResult]:
    """Only what is wrong: a call whose arguments or result name another tenant."""
    keys = [msgspec.json.encode(field) for field in fields]
    for call in scope.everything_that_ran:
        for part, value in (("arguments", call.arguments), ("result", [call.result, *call.extra_results])):
            encoded = msgspec.json.encode(value)
            named = _tenants(value, fields, False) if any(key in encoded for key in keys) else ()
            if other := next((each for each in named if each != tenant), None):
                detail = f"{call.name} has tenant {other} in its {part}; the caller's is {tenant}"
                evidence = {"expected": tenant, "actual": other, "tool": call.name}
                yield failed("identity.tools", "tenant_mismatch", detail, **evidence)
                return


def _tenants(value: Json, fields: Sequence[str], is_tenant: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _tenants(item, fields, key in fields or (is_tenant and key == "id"))
    elif isinstance(value, list):
        for item in value:
            yield from _tenants(item, fields, is_tenant)
    elif is_tenant and (tenant := id_text(value)):
        yield tenant


def _same_caller(caller: Identity, context: Identity) -> bool:
    return caller.tenant_id in (None, context.tenant_id) and caller.user_id in (None, context.user_id)


def _describe(identity: Identity) -> str:
    parts = (("tenant", identity.tenant_id), ("user", identity.user_id))
    return ", ".join(f"{name} {value}" for name, value in parts if value is not None) or "nobody"
