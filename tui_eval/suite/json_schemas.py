"""JSON Schemas for the files that users write, so that editors complete them."""

import ast
import inspect
import itertools
from collections.abc import Callable, Iterable

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from tui_eval import targets
from tui_eval.checks.expects import Expects
from tui_eval.checks.registry import CHECKS
from tui_eval.judging import adapters
from tui_eval.model.config import Config, DatabaseSettings, WebhookSettings
from tui_eval.model.pipeline import Pipeline
from tui_eval.model.record import Json
from tui_eval.model.rubric import Rubric
from tui_eval.scenario.model import Scenario

Schema = dict[str, Json]
_DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_PLACEHOLDER = {"type": "string", "pattern": r"\$\{"}
_TEXT = {"type": ["string", "number"]}


class _Described(GenerateJsonSchema):
    """A generator that describes each key with the docstring under its field.

    Pydantic can do this itself, but only by reading the source at every start.
    """

    def model_schema(self, schema: Json) -> Schema:
        generated = super().model_schema(schema)
        model = schema["cls"]
        owners = CHECKS if model is Expects else reversed(model.__mro__[: model.__mro__.index(BaseModel)])
        for owner in owners:
            definition: Json = ast.parse(inspect.getsource(owner)).body[0]
            for field, after in itertools.pairwise(definition.body):
                if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                    known = generated["properties"].get(ast.unparse(field.target), {})
                    known["description"] = ast.literal_eval(after.value)
        return generated


def _definitions(models: Iterable[type[BaseModel]]) -> tuple[dict[type, Schema], Schema]:
    references, top = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_Described
    )
    return {model: reference for (model, _), reference in references.items()}, _as_typed(top["$defs"])


def _as_typed(schema: Json) -> Json:
    """Widen a schema to what the loader accepts: a number for text, and `${...}` for any plain value."""
    if isinstance(schema, list):
        return [_as_typed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {
        key: _as_typed(item) for key, item in schema.items() if not (key == "title" and isinstance(item, str))
    }
    described = {key: schema[key] for key in ("description", "default") if key in schema}
    if "enum" in schema or schema.get("type") in ("number", "integer", "boolean"):
        return {"anyOf": [schema, _PLACEHOLDER], **described}
    return schema | _TEXT if schema.get("type") == "string" else schema


def _either(owner: Schema, key: str, *others: Schema) -> None:
    known = owner["properties"][key]
    owner["properties"][key] = {"anyOf": [known, *others]} | {"description": known.get("description", "")}


def config() -> Schema:
    kinds: dict[str, tuple[Iterable[str], Callable[[str], type[BaseModel]]]] = {
        "targets": (targets.TYPES, targets.options_of),
        "judges": (adapters.TYPES, adapters.options_of),
    }
    typed = {section: {name: options(name) for name in names} for section, (names, options) in kinds.items()}
    models: list[type[BaseModel]] = [
        Config,
        DatabaseSettings,
        WebhookSettings,
        *(model for each in typed.values() for model in each.values()),
    ]
    references, definitions = _definitions(dict.fromkeys(models))
    root = definitions.pop("Config")
    for section, by_type in typed.items():
        for model in by_type.values():
            own = definitions[references[model]["$ref"].rpartition("/")[2]]
            own["required"] = [key for key in own["required"] if key not in getattr(model, "protocol", {})]
        root["properties"][section]["additionalProperties"] = {
            "type": "object",
            "properties": {"type": {"enum": list(by_type)}},
            "required": ["type"],
            "allOf": [
                {"if": {"properties": {"type": {"const": name}}}, "then": references[model]}
                for name, model in by_type.items()
            ],
        }
    root["properties"]["simulator"] = root["properties"]["judges"]["additionalProperties"]
    root["properties"]["databases"]["additionalProperties"] = references[DatabaseSettings]
    root["properties"]["webhook"] = references[WebhookSettings]
    # A protocol fills in the steps, so a file may give any one of their keys alone.
    for step in ("RequestTemplate", "Login", "Transcript"):
        definitions[step].pop("required")
    return {**_DRAFT, "title": "tui-eval.yaml", **root, "$defs": definitions}


def scenario() -> Schema:
    """The schema of a scenario file, with the short forms that the loader rewrites."""
    references, definitions = _definitions([Scenario])
    case, expects, golden = (definitions[name] for name in ("Scenario", "Expects", "Golden"))
    case["required"] = ["id"]
    case["properties"] |= {
        "query": {**_TEXT, "description": "The one message of a conversation."},
        "replies": definitions["TurnSpec"]["properties"]["replies"],
        "parameters": {
            "type": ["object", "array"],
            "description": "Sets of values for ${params.NAME}; a case each.",
        },
    }
    _either(
        definitions["Input"],
        "turns",
        {"type": "array", "items": {"anyOf": [_TEXT, {"$ref": "#/$defs/TurnSpec"}]}},
    )
    case["properties"]["turns"] = definitions["Input"]["properties"]["turns"]
    del case["properties"]["target_parameters"]
    for part in (case, definitions["TurnSpec"]):
        _either(part, "judge", {"type": "string", "description": "One requirement for the answer."})
    _either(expects, "tools", definitions["Tools"]["properties"]["calls"])
    expects["properties"] |= {
        "ordered_tools": {"type": "boolean", "description": "Makes a list under `tools` exact."},
        **{f"{key}_tools": definitions["Tools"]["properties"][key] for key in ("min", "max")},
    }
    golden.pop("required")
    _either(golden, "facts", {"type": "object"})
    requirements = golden["properties"]["answer_requirements"]
    golden["properties"] |= {"type": golden["properties"]["provider"], "note": requirements}
    one = references[Scenario]
    return {
        **_DRAFT,
        "title": "Scenario",
        "anyOf": [one, {"type": "array", "items": one}],
        "$defs": definitions,
    }


def rubric() -> Schema:
    _, definitions = _definitions([Rubric])
    root = definitions.pop("Rubric")
    root["required"].remove("name")
    return {**_DRAFT, "title": "Rubric", **root, "$defs": definitions}


def release() -> Schema:
    _, definitions = _definitions([Pipeline])
    return {**_DRAFT, "title": "release.yaml", **definitions.pop("Pipeline"), "$defs": definitions}
