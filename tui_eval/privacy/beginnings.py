"""Finds the first part of a value at the end of a text that is still being written."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator

from tui_eval.privacy.finder import SHORTEST
from tui_eval.privacy.shapes import shape_of
from tui_eval.privacy.spelling import Positions, joins_words, skeleton

_ROOM_FOR_PUNCTUATION = 4
"""How many times longer than its skeleton a value may be written."""
_UNFINISHED_LOGIN = re.compile(r"://[^\s/@:]*:([^\s/@]+)\Z")
"""An address shows that it has a password only once its @ has come."""


class Beginnings:
    """Some values, of which no beginning may be shown, however it is grouped or punctuated."""

    def __init__(self, values: Collection[str]) -> None:
        forms = set(values)
        for value in values:
            forms.add(skeleton(value))
            forms.update(shape_of(value).skeletons())
        self._forms = sorted(forms)
        self._reach = _ROOM_FOR_PUNCTUATION * max(map(len, forms), default=0)

    def start_in(self, text: str) -> int | None:
        """The first place from which the rest of the text could still grow into one of the values."""
        return min(self._starts(text), default=None)

    def _starts(self, text: str) -> Iterator[int]:
        if login := _UNFINISHED_LOGIN.search(text):
            yield login.start(1)
        skipped = max(0, len(text) - self._reach)
        for start in range(skipped, len(text)):
            if self._begins_a_value(text[start:]) and _stands_out(text, start, len(text) - start):
                yield start
        tail = text[skipped:]
        letters = skeleton(tail)
        positions = Positions(tail)
        for offset in range(len(letters)):
            if self._begins_a_value(letters[offset:]):
                start = skipped + positions.span(offset, offset + 1)[0]
                if _stands_out(text, start, len(letters) - offset):
                    yield start

    def _begins_a_value(self, piece: str) -> bool:
        index = bisect_left(self._forms, piece)
        return index < len(self._forms) and self._forms[index].startswith(piece)


def _stands_out(text: str, start: int, length: int) -> bool:
    """The last few letters of an ordinary word begin some value far too often."""
    return length >= SHORTEST or start == 0 or not joins_words(text[start - 1])
