"""Which fields are our own structure. Every other field is data, and is masked.

A field says what it holds through its type, so a field whose author said nothing is safe.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin


class Holds(Enum):
    """What a field holds, where that is not plain data."""

    STRUCTURE = auto()
    """A name, a code or a limit. It is never masked."""
    PATH = auto()
    """Structure too. As a key, its last name says which field the value is about."""
    PATTERN = auto()
    """A regular expression, in which a mask must be escaped."""
    SCHEMA = auto()
    """A JSON Schema, in which only the values that it spells out are data."""


@dataclass(frozen=True)
class ValueOf:
    """Marks a value whose field is named by the attribute `label` beside it."""

    label: str


Code = Annotated[str, Holds.STRUCTURE]
"""A word of our own vocabulary, which must survive a password such as "error"."""


def marks_in(annotation: Any) -> Iterator[object]:
    """Every mark in a type, at any depth."""
    if get_origin(annotation) is Annotated:
        yield from annotation.__metadata__
        yield from marks_in(annotation.__origin__)
    else:
        for argument in get_args(annotation):
            yield from marks_in(argument)


def label_of(annotation: Any) -> str | None:
    """The attribute that names the field which a value of this type belongs to."""
    return next((mark.label for mark in marks_in(annotation) if isinstance(mark, ValueOf)), None)


def is_structure(annotation: Any, *harmless: type) -> bool:
    """Whether a type can hold no data. Subclasses of the `harmless` types count as holding none."""
    origin = get_origin(annotation)
    if origin is Literal or annotation is Ellipsis:
        return True
    if origin is Annotated:
        marks = annotation.__metadata__
        declared = any(mark is Holds.STRUCTURE or mark is Holds.PATH for mark in marks)
        return declared or is_structure(annotation.__origin__, *harmless)
    if arguments := get_args(annotation):
        return all(is_structure(argument, *harmless) for argument in arguments)
    return isinstance(annotation, type) and issubclass(annotation, (bool, NoneType, *harmless))
