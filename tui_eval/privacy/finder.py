"""Finds many values in a text at once, in time that grows with the text and not with their number."""

import re
import threading
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from ahocorasick_rs import AhoCorasick, Implementation

from tui_eval.privacy.shapes import Place, Shape, Words, shape_of
from tui_eval.privacy.spelling import Positions, skeleton

T = TypeVar("T")

MARK = "[masked:"
MASKED = re.compile(re.escape(MARK) + r"[^\]\s]*\]")
SHORTEST = 4
"""Shorter values would match ordinary text."""
_WHOLE_WORD_BELOW = 8


class Hit(NamedTuple, Generic[T]):
    """Where a value stands in a text, with what it was added for."""

    start: int
    end: int
    payload: T


class _Patterns(Generic[T]):
    """Patterns that may be added between searches. Small automata are merged, so none is rebuilt often."""

    def __init__(self) -> None:
        self._entries: dict[str, list[T]] = {}
        self._new: list[str] = []
        self._automata: list[tuple[list[str], AhoCorasick]] = []
        self._changing = threading.Lock()
        """A login may add a secret while another thread masks."""

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, pattern: str, entry: T) -> None:
        with self._changing:
            if pattern not in self._entries:
                self._entries[pattern] = []
                self._new.append(pattern)
            self._entries[pattern].append(entry)

    def search(self, text: str) -> list[tuple[int, int, list[T]]]:
        if self._new:
            with self._changing:
                self._build()
        return [
            (start, end, self._entries[patterns[index]])
            for patterns, automaton in self._automata
            for index, start, end in automaton.find_matches_as_indexes(text, overlapping=True)
        ]

    def _build(self) -> None:
        patterns = self._new
        automata = list(self._automata)
        while automata and len(automata[-1][0]) <= 2 * len(patterns):
            patterns = automata.pop()[0] + patterns
        automaton = AhoCorasick(patterns, store_patterns=False, implementation=Implementation.ContiguousNFA)
        self._automata = [*automata, (patterns, automaton)]
        self._new = []


class Finder(Generic[T]):
    """Finds values as whole tokens, and never inside a mask."""

    def __init__(self) -> None:
        self._exact: _Patterns[T] = _Patterns()
        self._reworded: _Patterns[tuple[Shape, T]] = _Patterns()

    def __bool__(self) -> bool:
        return bool(self._exact or self._reworded)

    def add(self, value: str, payload: T) -> None:
        """It is found whatever its case, grouping, punctuation, currency or country prefix."""
        shape = shape_of(value)
        # A password such as "p@$$" has too few letters to be known by them.
        if isinstance(shape, Words) and value.isascii() and len(skeleton(value)) < SHORTEST:
            self.add_exact(value, payload)
            return
        for form in filter(None, shape.skeletons()):
            self._reworded.add(form, (shape, payload))

    def add_exact(self, value: str, payload: T) -> None:
        """It is found only as it is written. A long one is found inside a word too."""
        self._exact.add(_encodable(value), payload)

    def find(self, text: str) -> list[Hit[T]]:
        """Every place of every value. They may overlap."""
        hits: list[Hit[T]] = []
        if self._exact:
            hits += self._find_exact(text)
        if self._reworded:
            hits += self._find_reworded(text)
        if hits and MARK in text:
            masked = {offset for mask in MASKED.finditer(text) for offset in range(*mask.span())}
            return [hit for hit in hits if hit.start not in masked and hit.end - 1 not in masked]
        return hits

    def may_find(self, text: str) -> bool:
        """False only if `find` would find nothing in any part of the text."""
        return bool(self._exact.search(_encodable(text)) or self._reworded.search(skeleton(text)))

    def _find_exact(self, text: str) -> Iterator[Hit[T]]:
        for start, end, payloads in self._exact.search(_encodable(text)):
            if end - start < _WHOLE_WORD_BELOW:
                place = Place(text, start, end)
                if place.runs_on_before or place.runs_on_after:
                    continue
            yield from (Hit(start, end, payload) for payload in payloads)

    def _find_reworded(self, text: str) -> Iterator[Hit[T]]:
        if not (found := self._reworded.search(skeleton(text))):
            return
        positions = Positions(text)
        for first, last, entries in found:
            start, end = positions.span(first, last)
            for shape, payload in entries:
                if shape.stands_at(Place(text, start, end)):
                    yield Hit(start, end, payload)


def replaced(text: str, hits: list[Hit[str]]) -> str:
    """The text with each hit's payload in its place. Of hits that overlap, the first and longest counts."""
    parts = []
    done = 0
    for start, end, payload in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if start >= done:
            parts += [text[done:start], payload]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _encodable(text: str) -> str:
    """The matcher refuses a lone surrogate. What replaces one has the same length."""
    return text if text.isascii() else text.encode(errors="replace").decode()
