"""The shape of the value at a path."""

import re
from collections.abc import Iterator

import msgspec

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.masks import Earlier
from tui_eval.checks.mistakes import Known, Mistake
from tui_eval.checks.outcomes import failed, passed, unusable
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_NAMED, JsonPath, JsonSchema
from tui_eval.model.user_patterns import PatternError
from tui_eval.redaction import MARK

_MASKED_FIELD = re.compile(re.escape(MARK) + r"([^#\]]+)#")
_ANNOTATIONS = frozenset(
    {"$schema", "$id", "$comment", "$defs", "title", "description", "default", "examples"}
)
_OBJECT_KEYWORDS = frozenset({"required", "properties"})
_LIST_KEYWORDS = frozenset({"items", "prefixItems", "minItems", "contains"})
_OWN_TYPE_KEYWORDS = frozenset({"type", "enum", "const"})
_SAME_VALUE_KEYWORDS = ("allOf", "anyOf", "oneOf", "then", "else")
_INNER_VALUE_KEYWORDS = (
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
)
_BY_NAME_KEYWORDS = ("properties", "patternProperties", "$defs", "definitions")


class Schemas(Check):
    """The value at each path fits a JSON Schema."""

    schemas: dict[JsonPath, JsonSchema] = NONE_NAMED
    """Path to the JSON Schema that the value there must fit."""

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        scope = context.scope
        for path, schema in self.schemas.items():
            if obstacle := scope.obstacle("schema", path):
                yield obstacle
            else:
                yield check_against_schema("schema", path, scope.find(path), schema, scope.tool_in(path))

    def can_fail(self) -> bool:
        return any(map(_asks_anything, self.schemas.values()))

    def can_show_refusal(self) -> bool:
        return False

    def uses(self) -> Uses:
        return Uses(paths=list(self.schemas))

    def mistakes(self, known: Known) -> Iterator[Mistake]:
        for path, schema in self.schemas.items():
            if why := schema_problem(schema):
                yield Mistake(("schemas", path), f"is not a JSON Schema: {why}.", "Correct the schema.")

    def needs_masked_value(self, result: CheckResult, earlier: Earlier) -> bool:
        if result.status == "passed":
            written = msgspec.json.encode(self.schemas).decode()
            masked_fields = _MASKED_FIELD.findall(msgspec.json.encode(earlier.trace).decode())
            if any(field in written for field in masked_fields):
                return True
        return super().needs_masked_value(result, earlier)


def _asks_anything(schema: dict[str, Json]) -> bool:
    return not schema.keys() <= _ANNOTATIONS


def _with_types_implied(schema: Json, typed: bool = False) -> Json:
    """To JSON Schema, text and null fit `required`, `properties` and `items`. Nobody who writes them means that.

    A `typed` schema is about a value whose type an enclosing schema has stated, perhaps as object or null.
    `not` and `if` are left alone, because a stricter condition there would let more through.
    """
    if isinstance(schema, list):
        return [_with_types_implied(each, typed) for each in schema]
    if not isinstance(schema, dict):
        return schema
    implied = dict(schema)
    typed = typed or not _OWN_TYPE_KEYWORDS.isdisjoint(schema)
    if not typed and not _OBJECT_KEYWORDS.isdisjoint(schema):
        implied["type"] = "object"
    elif not typed and not _LIST_KEYWORDS.isdisjoint(schema):
        implied["type"] = "array"
    for keyword, value in schema.items():
        if keyword in _SAME_VALUE_KEYWORDS:
            implied[keyword] = _with_types_implied(value, typed)
        elif keyword in _INNER_VALUE_KEYWORDS:
            implied[keyword] = _with_types_implied(value)
        elif keyword in _BY_NAME_KEYWORDS and isinstance(value, dict):
            implied[keyword] = {name: _with_types_implied(each) for name, each in value.items()}
    return implied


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
    from jsonschema import exceptions
    from referencing.exceptions import Unresolvable

    from tui_eval.checks.schema_patterns import bounded_validator

    validator = bounded_validator(_with_types_implied(schema))
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except PatternError as unanswered:
        return unusable(name, unanswered.detail)
    except Unresolvable as unresolvable:
        return unusable(name, f"the schema for {what} refers outside itself: {unresolvable}")
    if error is None:
        return passed(name, f"{what} fits its schema")
    detail = f"{what}{error.json_path[1:]}: {error.message}"
    return failed(name, "schema_violation", detail, expected=error.schema, actual=error.instance, tool=tool)
