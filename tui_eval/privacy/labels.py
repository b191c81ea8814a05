"""`name: value` inside plain text, such as a tool's prose, a log line or JSON in a string."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SEPARATOR = re.compile(r"""(?<=[^\W\d])[\\"'*]*[ \t]?[:=：](?!//)[ \t*]*""")
_NOT_AFTER_A_DIGIT = re.compile(r"[:=：](?<=\D.)")
_SIGN_OF_A_FIELD = re.compile(r"[:=：\n<](?<!\d[:=：])")
_TWICE_CAMEL = re.compile(r"[a-z][A-Z].*[a-z][A-Z]")
_THREE_WORDS = re.compile(r"[\w.-]+(?: [\w.-]+){0,2}")
_QUOTED = re.compile(r"""\\*(["'])([^"'\\\n]{1,500})\\*\1""")
_REST_OF_FIELD = re.compile(
    r"(?:(?![,.] +[\w-]+(?: [\w-]+)?[:=]|\. |\\[nrt]|,\D*?=)[^\n;|，；。&{}\[\]\"]){1,500}"
)
_CODE_LIKE = re.compile(
    r"(?:bearer |basic )?(?:[+($€£¥]*\d(?:[ ().,-]{0,2}\d)*(?![\w@-])"
    r"|(?:(?!\\[nrt])[^\s,;，；。\"'()\[\]{}<>&])*\w=*)",
    re.IGNORECASE,
)
_LOOK_BACK = 60


class Labelled(NamedTuple):
    """A place in a text that may give a field's value."""

    names: list[str]
    """The last one, two and three words before the separator."""
    start: int
    """Where the value starts."""


def may_have_label(text: str) -> bool:
    """A quick look, which may say yes in error."""
    return _NOT_AFTER_A_DIGIT.search(text) is not None


def may_have_field(text: str) -> bool:
    """The same for a label, a table or XML."""
    return _SIGN_OF_A_FIELD.search(text) is not None


def labels_in(text: str) -> Iterator[Labelled]:
    for separator in _SEPARATOR.finditer(text):
        before = text[max(separator.start() - _LOOK_BACK, 0) : separator.start()]
        # Backwards, because a pattern that is anchored at the end would be tried from every letter.
        if last := _THREE_WORDS.match(before[::-1]):
            words = last[0][::-1].split()
            names = [" ".join(words[-count:]) for count in range(1, len(words) + 1)]
            yield Labelled(names, separator.end())


def values_at(text: str, start: int, *, in_prose: bool) -> list[str]:
    """What may be the value there: all that is quoted, or else its first token and the rest of its field.

    In prose, a plain word is the start of a sentence ("your phone: please update it") and no value.
    """
    if quoted := _QUOTED.match(text, start):
        return [quoted[2]]
    values = []
    first = _CODE_LIKE.match(text, start, start + 4000)
    if first and (not first[0].isalpha() or _TWICE_CAMEL.search(first[0])):
        values.append(first[0])
    if not in_prose and (rest := _REST_OF_FIELD.match(text, start)):
        values.append(rest[0].rstrip(" \t\r.,*)"))
    return [value for value in dict.fromkeys(values) if value]
