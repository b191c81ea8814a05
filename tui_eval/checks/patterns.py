"""Regular expressions that ask nothing of an answer."""

import re

_FLAGS = re.compile(r"^\(\?[aimsux]+\)")
_ANY_CHARACTER = r"(?:\.|\[\\s\\S\]|\[\\S\\s\])"
_ANY_TEXT = re.compile(rf"\^?{_ANY_CHARACTER}[*+]\??\$?|{_ANY_CHARACTER}|\\S\+?")
_ASSERTION = re.compile(r"[$^]|\\[AbBZz]|\(\?[^:P]")


def matches_every_answer(pattern: str) -> bool:
    """Sample texts could not tell: `^(?!.*sorry)` matches nearly all of them, and is a real check."""
    body = _FLAGS.sub("", pattern)
    if _ANY_TEXT.fullmatch(body):
        return True
    # Every text has a start and an end, so one anchor alone rules nothing out.
    unanchored = body[1:] if body.startswith("^") else body.removesuffix("$")
    return not _ASSERTION.search(unanchored) and re.search(pattern, "") is not None
