"""JSON Schema validators whose patterns run for a limited time. The library's own may never end."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from tui_eval.model.record import Json
from tui_eval.model.user_patterns import UserPattern


def bounded_validator(schema: dict[str, Json]) -> Validator:
    dialect = validators.validator_for(schema, Draft202012Validator)
    # A `$ref` to a schema that names its dialect would go back to the library's own validator.
    unnamed = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    # An empty registry, so that a `$ref` never causes a download.
    validator: Validator = _bounded(dialect)(unnamed, registry=Registry())
    return validator


@cache
def _bounded(dialect: type) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


def _pattern(validator: Any, pattern: str, value: Json, schema: Json) -> Iterator[ValidationError]:
    if isinstance(value, str) and not UserPattern(pattern).search(value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(
    validator: Any, patterns: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    for pattern, inner in patterns.items():
        for name in _names_matching(pattern, value):
            yield from validator.descend(value[name], inner, path=name, schema_path=pattern)


def _additional_properties(
    validator: Any, allowed: Json, value: Json, schema: Json
) -> Iterator[ValidationError]:
    named = dict(schema.get("properties", {}))
    for pattern in schema.get("patternProperties", ()):
        named |= dict.fromkeys(_names_matching(pattern, value), True)
    check_the_rest = Draft202012Validator.VALIDATORS["additionalProperties"]
    yield from check_the_rest(validator, allowed, value, {"properties": named})


def _names_matching(pattern: str, value: Json) -> list[str]:
    return list(filter(UserPattern(pattern).search, value)) if isinstance(value, dict) else []
