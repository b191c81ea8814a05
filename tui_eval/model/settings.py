"""The base of everything that users write in YAML."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from tui_eval.model.paths import compile_path
from tui_eval.model.record import Json
from tui_eval.model.structure import Holds
from tui_eval.model.text import one_line

T = TypeVar("T")
_SEVERAL_NAMES = re.compile("[,;\uff0c\uff1b\u3001\u3010]")


class Settings(BaseModel):
    """A mapping in a user's file. Unknown keys are errors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    def __copy__(self) -> Self:
        """A copy is made to be changed, so it works out its cached properties anew."""
        copied = super().__copy__()
        for name in copied.__dict__.keys() - self.__pydantic_fields__.keys():
            del copied.__dict__[name]
        return copied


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


def valid_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error}); put \\ before a literal symbol") from None
    return pattern


def _one_name_each(names: list[str]) -> list[str]:
    """`forbidden: a, b` is one name, which nothing would ever match."""
    if several := next(filter(_SEVERAL_NAMES.search, names), None):
        raise ValueError(f"{one_line(several)} is read as one name; write several as a list: [a, b]")
    return names


def _name_alone(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


def valid_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("is not a URL; start it with http:// or https://")
    return url


JsonPath = Annotated[str, AfterValidator(_valid_path), Holds.PATH]
Pattern = Annotated[str, AfterValidator(valid_pattern), Holds.PATTERN]
Url = Annotated[str, AfterValidator(valid_url)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list), AlsoAccepts(lambda schema: schema["items"])]
Text = Annotated[str, Field(min_length=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), Holds.STRUCTURE]
Count = Annotated[int, Field(ge=0), Holds.STRUCTURE]
Name = Annotated[Text, Holds.STRUCTURE]
"""What a tool, a file or anything else that a scenario refers to is called."""
Names = Annotated[OneOrMore[Name], AfterValidator(_one_name_each)]
Words = Annotated[OneOrMore[Text], AfterValidator(_one_name_each)]
JsonSchema = Annotated[dict[str, Json], Holds.SCHEMA]
OrItsName = Annotated[T, BeforeValidator(_name_alone), AlsoAccepts(lambda schema: {"type": "string"})]
"""A mapping that may be written as its `name` alone."""

# Pydantic would deep-copy a literal [] or {} for every scenario.
NONE_LISTED: Json = Field(default_factory=list)
NONE_NAMED: Json = Field(default_factory=dict)
