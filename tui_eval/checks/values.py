"""Checks on the values that paths point at: captures, equality, schemas and golden facts."""

from collections.abc import Iterator, Mapping

from tui_eval.checks.outcomes import decided, failed, passed, unobservable, unusable
from tui_eval.checks.scope import Scope
from tui_eval.model.paths import names_in
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.values import contrast, same_value, shown


def nothing_to_read(name: str, path: str, scope: Scope, cause: str = "tool_sequence") -> CheckResult | None:
    """A value from a call that is hidden or never happened says nothing about the tool."""
    if what := scope.blind_spot(path):
        return unobservable(name, what)
    if scope.call_in(path) is None:
        tool = next(iter(names_in(path)), path)
        return failed(name, cause, f"{tool} was not called", tool=tool)
    return None


def _tool(path: str, scope: Scope) -> str | None:
    call = scope.call_in(path)
    return call.name if call else None


def check_capture(key: str, path: str, scope: Scope) -> CheckResult:
    """When it passes, `actual` is the captured value."""
    name = f"capture.{key}"
    if obstacle := nothing_to_read(name, path, scope, "capture_missing"):
        return obstacle
    value = scope.find(path)
    if value is None or value in ("", []):
        return failed(name, "capture_missing", f"nothing at {path}", tool=_tool(path, scope))
    return passed(name, f"{path} is {shown(value)}", actual=value)


def check_equals(path: str, expected: Json, scope: Scope) -> CheckResult:
    if obstacle := nothing_to_read("equals", path, scope):
        return obstacle
    actual = scope.find(path)
    wanted, got = contrast(expected, actual)
    holds = same_value(expected, actual)
    detail = f"{path} is {got}" + ("" if holds else f", expected {wanted}")
    evidence = {"expected": expected, "actual": actual, "tool": _tool(path, scope)}
    return decided("equals", holds, "value_mismatch", detail, **evidence)


def schema_problem(schema: dict[str, Json]) -> str | None:
    """Why this is not a JSON Schema, if it is not."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return error.message
    return None


def check_against_schema(
    name: str, what: str, value: Json, schema: dict[str, Json], tool: str | None
) -> CheckResult:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry, so that a `$ref` never causes a download.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except Unresolvable as unresolvable:
        return unusable(name, f"the schema for {what} refers outside itself: {unresolvable}")
    if error is None:
        return passed(name, f"{what} fits its schema")
    detail = f"{what}{error.json_path[1:]}: {error.message}"
    return failed(name, "schema_violation", detail, expected=error.schema, actual=error.instance, tool=tool)


def check_schema(path: str, schema: dict[str, Json], scope: Scope) -> CheckResult:
    return nothing_to_read("schema", path, scope) or check_against_schema(
        "schema", path, scope.find(path), schema, _tool(path, scope)
    )


def check_compare(compare: Mapping[str, str], snapshot: Snapshot, scope: Scope) -> Iterator[CheckResult]:
    for field, path in compare.items():
        name = f"golden.{field}"
        facts = [fact.value for fact in snapshot.facts if fact.field == field]
        if not facts:
            yield unusable(name, _no_such_fact(field, snapshot))
        elif obstacle := nothing_to_read(name, path, scope):
            yield obstacle
        else:
            golden = facts[0] if len(facts) == 1 else facts
            said = scope.find(path)
            wanted, got = contrast(golden, said)
            holds = same_value(golden, said)
            detail = f"{field}: tool returned {got}, " + (
                "as golden has" if holds else f"golden has {wanted}"
            )
            evidence = {"expected": golden, "actual": said, "tool": _tool(path, scope)}
            yield decided(name, holds, "golden_mismatch", detail, **evidence)


def check_read_back(expected: Mapping[str, Json], snapshot: Snapshot) -> Iterator[CheckResult]:
    stored = {fact.field: fact.value for fact in snapshot.facts}
    for field, value in expected.items():
        name = f"read_back.{field}"
        if stored and field not in stored:
            yield unusable(name, _no_such_fact(field, snapshot))
            continue
        wanted, got = contrast(value, stored.get(field))
        holds = same_value(value, stored.get(field))
        detail = f"{field} is stored as {got}" + ("" if holds else f", expected {wanted}")
        yield decided(name, holds, "read_back_mismatch", detail, expected=value, actual=stored.get(field))


def _no_such_fact(field: str, snapshot: Snapshot) -> str:
    known = ", ".join(dict.fromkeys(fact.field for fact in snapshot.facts)) or "none"
    return f"{snapshot.query_ref or 'the fixture'} has no fact {field}; it has: {known}"
