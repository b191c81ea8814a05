"""Turns pydantic's errors into problems with a line and a likely fix."""

import difflib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any, Protocol, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tui_eval.files import look_alike_fix
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath
from tui_eval.model.text import one_line
from tui_eval.model.values import shown

M = TypeVar("M", bound=BaseModel)

MOST_PROBLEMS = 1000
_SHAPES = {
    "string_type": ("must be text", "Put it in quotes."),
    "list_type": ("must be a list", "Write [a, b], or one `- item` on each line."),
    "tuple_type": ("must be a list", "Write [a, b]."),
    "dict_type": ("must be a mapping", "Write `key: value` lines under it."),
    "model_type": ("must be a mapping", "Write `key: value` lines under it."),
    "dataclass_type": ("must be a mapping", "Write `key: value` lines under it."),
    "string_too_short": ("is empty", "Give it a value."),
}


class SourceFile(Protocol):
    """A file that can tell on which line a value is written."""

    @property
    def name(self) -> str: ...

    def line(self, location: KeyPath) -> int: ...


@dataclass(frozen=True)
class LinesFile:
    """A file of one value a line. Locations start with the line's number."""

    name: str

    def line(self, location: KeyPath) -> int:
        return int(location[0])


@dataclass(frozen=True)
class WithTurnsAtTop:
    """A file whose scenario has `turns` among its own keys, where the long form has `input.turns`."""

    file: SourceFile
    depth: int
    """The length of the scenario's own location."""

    @property
    def name(self) -> str:
        return self.file.name

    def line(self, location: KeyPath) -> int:
        inside = location[self.depth :]
        if inside[:2] == ("input", "turns"):
            inside = inside[1:]
        return self.file.line((*location[: self.depth], *inside))


@dataclass(frozen=True)
class Place:
    """A value in a file, and what to call it in a message."""

    file: SourceFile
    location: KeyPath
    subject: str = ""

    def at(self, *parts: str | int) -> "Place":
        return Place(self.file, (*self.location, *parts), self.subject)

    @property
    def line(self) -> int:
        return self.file.line(self.location)

    def problem(self, what: str, fix: str = "") -> Problem:
        subject = f"{one_line(self.subject)}: " if self.subject else ""
        return Problem(subject + what, fix, self.file.name, self.line, subject)


def suggest(given: object, known: Collection[str], otherwise: str = "") -> str:
    """Say what the user probably meant, or else list what is known."""
    close = difflib.get_close_matches(str(given), known, n=1, cutoff=0.7)
    if not close:
        close = [name for name in known if name.lower() == str(given).lower()]
    if close:
        return f"Did you mean {close[0]}?"
    return f"Use one of: {', '.join(known)}." if known else otherwise


def validate(
    model: type[M],
    data: Json,
    place: Place,
    unknowable: Collection[KeyPath] = (),
    as_written: Callable[[KeyPath], KeyPath] = tuple,
) -> M:
    """Errors at or above an `unknowable` location, such as an unset variable, are left out.

    `as_written` tells where the file has what `data` has at a location.
    """
    try:
        return model.model_validate(data)
    except RecursionError:
        what = "has a pattern or a path that is nested too deeply."
        raise UsageError([place.problem(what, "Use fewer brackets in it.")]) from None
    except ValidationError as invalid:
        problems: dict[KeyPath, Problem] = {}
        for error in invalid.errors(include_url=False)[:MOST_PROBLEMS]:
            location = _own_parts(error["loc"], data)
            if error["type"] != "missing" and any(each[: len(location)] == location for each in unknowable):
                continue
            written = as_written(location)
            what, fix = _explain(error, location, written, model)
            problems.setdefault(location, place.at(*written).problem(what, fix))
        # A union reports once for each of its members; the deepest report is the useful one.
        raise UsageError(
            problem
            for at, problem in problems.items()
            if not any(other[: len(at)] == at != other for other in problems)
        ) from None


def _own_parts(location: KeyPath, data: Json) -> KeyPath:
    """Return a location without the names that pydantic adds for validators and union members."""

    def added_by_pydantic(part: str | int) -> bool:
        if not isinstance(part, str):
            return False
        looks_like_a_type = "[" in part or part in ("FailingTools", "float")
        return looks_like_a_type and part not in str(data)

    return tuple(part for part in location if not added_by_pydantic(part))


def _explain(
    error: ErrorDetails, location: KeyPath, written: KeyPath, model: type[BaseModel]
) -> tuple[str, str]:
    kind = error["type"]
    name = ".".join(str(part + 1) if isinstance(part, int) else part for part in written)
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        known = list(dict.fromkeys(_keys_at(model, location[:-1])))
        return f"unknown key {one_line(name)}.", suggest(location[-1], known, "Remove it.")
    if kind == "missing":
        return f"{name} is missing.", "Add it."
    if kind == "literal_error":
        expected = error["ctx"]["expected"].replace(" or ", ", ").split(", ")
        options = [each.lower() if each in ("True", "False") else each.strip("' ") for each in expected]
        return f"unknown {name} {shown(error['input'])}.", suggest(error["input"], options)
    if kind == "value_error":
        what, _, fix = str(error["ctx"]["error"]).partition("; ")
        subject = f"{name}: " if name else ""
        next_step = f"{fix[:1].upper()}{fix[1:]}." if fix else ""
        return f"{subject}{what}.", next_step
    if error["input"] is None:
        return f"{name} has no value.", "Give it one, or remove the key."
    message = error["msg"].replace("Input should", "must").replace("Dictionary should", "must")
    what, fix = _SHAPES.get(kind, (message, "Correct it."))
    if kind in _SHAPES and isinstance(error["input"], str):
        fix = look_alike_fix(error["input"]) or fix
    return f"{name} {what}.".lstrip(), fix


def _keys_at(annotation: Any, location: KeyPath) -> Iterator[str]:
    """The keys that are valid at `location`, through lists, mappings and unions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        members = {name: field.annotation for name, field in annotation.model_fields.items()}
    elif is_dataclass(annotation):
        members = {field.name: get_type_hints(annotation)[field.name] for field in fields(annotation)}
    else:
        arguments = get_args(annotation)
        if get_origin(annotation) is Annotated:
            arguments = arguments[:1]
        for argument in arguments:
            yield from _keys_at(argument, location)
        return
    # List indexes and mapping keys lie between the fields.
    index = next((index for index, part in enumerate(location) if part in members), None)
    if index is None:
        yield from members
    else:
        yield from _keys_at(members[str(location[index])], location[index + 1 :])


class Problems:
    """Collects what is wrong, so that the user hears all of it at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, UsageError):
            self.found += error.problems
            if len(self.found) >= MOST_PROBLEMS:
                raise UsageError(dict.fromkeys([*self.found, Problem("There may be more.")])) from None
        return isinstance(error, UsageError)

    def raise_any(self) -> None:
        if self.found:
            raise UsageError(dict.fromkeys(self.found))
