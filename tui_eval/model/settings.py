"""The base of everything that users write in YAML."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tui_eval.model.paths import compile_path

T = TypeVar("T")


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        hide_input_in_errors=True,
    )


@dataclass(frozen=True)
class AlsoAccepts:
    """Tells the JSON Schema of another form that a validator takes."""

    other: Callable[[dict[str, Any]], dict[str, Any]]

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> dict[str, Any]:
        schema = handler(core)
        return {"anyOf": [schema, self.other(schema)]}


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _valid_path(path: str) -> str:
    compile_path(path)
    return path


def _valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error}); put \\ before a literal symbol") from None
    return pattern


def valid_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("is not a URL; start it with http:// or https://")
    return url


JsonPath = Annotated[str, AfterValidator(_valid_path)]
Pattern = Annotated[str, AfterValidator(_valid_pattern)]
Url = Annotated[str, AfterValidator(valid_url)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list), AlsoAccepts(lambda schema: schema["items"])]
Text = Annotated[str, Field(min_length=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0)]
