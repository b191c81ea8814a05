"""A text's skeleton: its letters and digits alone, whatever their case, width or accents."""

import re
import unicodedata
from bisect import bisect_right
from itertools import accumulate

_PIECE = re.compile(r"[A-Za-z0-9]+|[^\x00-\x7f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_LOWER_CASE = bytes(range(256)).lower()
_ASCII_SYMBOLS = bytes(code for code in range(128) if not chr(code).isalnum())
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ud7af\uf900-\ufaff]"
)


class _Folding(dict[int, str | None]):
    """The table for `str.translate`, filled in as characters are met."""

    def __missing__(self, code: int) -> str | None:
        parts = unicodedata.normalize("NFKD", chr(code)).casefold()
        kept = (str(unicodedata.decimal(part, part)) for part in parts if part.isalnum())
        self[code] = "".join(kept) or None
        return self[code]


_FOLDING = _Folding()


def skeleton(text: str) -> str:
    # Bytes translate many times as fast as text does, so only what is not ASCII is folded as text.
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)
    return text.encode().translate(_LOWER_CASE, _ASCII_SYMBOLS).decode()


def width(text: str) -> int:
    """Its length, with a Chinese, Japanese or Korean character counted twice: a whole name may have two."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


def joins_words(character: str) -> bool:
    """Whether it is a letter or a digit that would run on into its neighbour. Chinese ones do not."""
    return character.isalnum() and not _UNSPACED_SCRIPTS.match(character)


class Positions:
    """Where each part of a text's skeleton stands in the text."""

    def __init__(self, text: str) -> None:
        self._pieces = [piece for piece in _PIECE.finditer(text) if skeleton(piece[0])]
        self._starts = [0, *accumulate(len(skeleton(piece[0])) for piece in self._pieces)]

    def span(self, start: int, end: int) -> tuple[int, int]:
        return self._place(start), self._place(end - 1) + 1

    def _place(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        piece = self._pieces[index]
        # One character may have become several, such as ß.
        return min(piece.start() + offset - self._starts[index], piece.end() - 1)
