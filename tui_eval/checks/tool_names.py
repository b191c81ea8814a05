"""The ways in which one tool's name may be written, and misspelt."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

_NAMESPACE_MARK = re.compile(r"__|[./:]+")
_WORD_BREAK = re.compile(r"[-_ ]+|(?<=[a-z0-9])(?=[A-Z])")
_WILDCARD = re.compile(r"[*?\[]")
_SHORTEST_WITH_A_WRONG_LETTER = 5
"""Shorter words that differ in a letter are seldom one word: get and set, or read and real."""
_SHORTEST_WITH_A_LOST_LETTER = 4


@lru_cache(maxsize=4096)
def covers(written: str, tool: str) -> bool:
    """Whether a name or a glob means this tool, whatever its case, `_`, `-` and namespace."""
    wanted = _segments(written)
    actual = _segments(tool)
    endings = [actual[start:] for start in range(len(actual))]
    if _WILDCARD.search(written):
        # Word breaks count here, so that `set_*` leaves `settings_get` alone.
        pattern = ".".join(wanted)
        return fnmatchcase(tool, written) or any(fnmatchcase(".".join(each), pattern) for each in endings)
    if len(actual) == 1:
        return _letters(actual) in (_letters(wanted), _letters(wanted[-1:]))
    return _letters(wanted) in map(_letters, endings)


def near_miss(written: str, tools: Iterable[str]) -> str | None:
    """The tool whose name is one slip of the keyboard away from `written`, if there is one."""
    if _WILDCARD.search(written):
        return None
    words = _words(written)
    return next((tool for tool in tools if _one_word_slipped(words, _words(tool))), None)


def _segments(name: str) -> list[str]:
    """The namespaces and then the tool's own name, each in snake case."""
    return [_WORD_BREAK.sub("_", segment).lower() for segment in _NAMESPACE_MARK.split(name)]


def _letters(segments: list[str]) -> str:
    return "".join(segments).replace("_", "")


def _words(name: str) -> list[str]:
    return _segments(name)[-1].split("_")


def _one_word_slipped(written: list[str], real: list[str]) -> bool:
    if len(written) != len(real):
        return _is_slip("".join(written), "".join(real))
    differing = [(one, other) for one, other in zip(written, real, strict=True) if one != other]
    return len(differing) == 1 and _is_slip(*differing[0])


def _is_slip(one: str, other: str) -> bool:
    """One letter is lost, added or wrong, or two are swapped. A digit or a first letter makes another word."""
    short, long = sorted((one, other), key=len)
    if short == long:
        return False
    at = next(index for index, letter in enumerate(long) if short[index : index + 1] != letter)
    if not long[at].isalpha():
        return False
    if short == long[:at] + long[at : at + 2][::-1] + long[at + 2 :]:
        return True
    if at == 0:
        return False
    if len(short) == len(long):
        return len(long) >= _SHORTEST_WITH_A_WRONG_LETTER and short[at + 1 :] == long[at + 1 :]
    return len(long) >= _SHORTEST_WITH_A_LOST_LETTER and short[at:] == long[at + 1 :]
