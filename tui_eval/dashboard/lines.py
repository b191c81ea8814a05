"""Styled lines as plain data. Text is never markup, and `fit` and `wrap` make it safe to show."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from operator import itemgetter
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from tui_eval.model.record import Json
from tui_eval.model.text import printable

Span = tuple[str, str]
"""Text, and the names of its styles in `theme.py`, separated by spaces."""
Line = tuple[Span, ...]
Piece = str | Span | Line
Setting = tuple[str, object]

_CONSOLE = Console(color_system=None)
_TEXT_OF = itemgetter(0)
_CHARACTERS_A_CELL = 8
"""Bounds the work on endless text, with room for combining marks."""


class Row(NamedTuple):
    """A line of a pane, and what keys do there."""

    content: Line | Callable[[], Line]
    """The line, or what draws it once it is in sight. A line that is drawn later fits the pane."""
    id: str | None = None
    """Keeps the cursor on this row when the pane is built anew."""
    stop: bool = True
    """Whether moving down or up rests here."""
    start: bool = False
    """The cursor starts on the first such row."""
    on_enter: Setting | None = None
    on_arrival: Setting | None = None
    value: Json = None
    """What is copied, if not the line itself."""
    path: tuple[str, ...] = ()
    """What it is a part of, from its section inwards."""
    heads: bool = False
    """Whether it begins a section."""

    @property
    def line(self) -> Line:
        return self.content() if callable(self.content) else self.content


def line(*pieces: Piece) -> Line:
    spans: list[Span] = []
    for piece in pieces:
        if not piece:
            continue
        if isinstance(piece, str):
            spans.append((piece, ""))
        elif not isinstance(piece[0], str):
            spans += filter(_TEXT_OF, piece)
        elif piece[0]:
            spans.append(piece)
    return tuple(spans)


def joined(pieces: Iterable[Piece], between: Piece = ("  ·  ", "faint")) -> Line:
    """Empty pieces are left out."""
    separator = line(between)
    spans: list[Span] = []
    for part in filter(None, map(line, pieces)):
        if spans:
            spans += separator
        spans += part
    return tuple(spans)


def plain(spans: Line) -> str:
    return "".join(map(_TEXT_OF, spans))


def width_of(spans: Line) -> int:
    return sum(map(cell_len, map(_TEXT_OF, spans)))


def span_at(spans: Line, column: int) -> int | None:
    """The index of the span that covers a column."""
    for index, (text, _) in enumerate(spans):
        column -= cell_len(text)
        if column < 0:
            return index
    return None


def clip(piece: Piece, width: int) -> Line:
    """On one line of at most `width` cells, ending in an ellipsis if cut."""
    kept: list[Span] = []
    room = width
    for text, style in line(piece) if width > 0 else ():
        safe = printable(text[: (width + 1) * _CHARACTERS_A_CELL]).replace("\n", " ")
        size = cell_len(safe)
        if size > room:
            if room:
                kept.append((_cut(safe, room - 1) + "…", style))
            else:
                kept = [*clip(tuple(kept[:-1]), width), _ending(kept[-1])]
            break
        if size:
            kept.append((safe, style))
        room -= size
    return tuple(kept)


def _cut(text: str, width: int) -> str:
    # Rich would split the text into graphemes for a single arrow, which takes most of a row's time.
    if all(cell_len(symbol) == 1 for symbol in set(text[: width + 1])):
        return text[:width]
    return set_cell_size(text, width)


def _ending(span: Span) -> Span:
    return _cut(span[0], cell_len(span[0]) - 1) + "…", span[1]


def fit(piece: Piece, width: int, *, right: bool = False) -> Line:
    """Exactly `width` cells."""
    kept = clip(piece, width)
    gap = line(" " * (width - width_of(kept)))
    return gap + kept if right else kept + gap


def spread(left: Piece, right: Piece, width: int) -> Line:
    """One piece at each end. The left one gives way."""
    end = clip(right, width)
    return line(fit(left, width - width_of(end) - 2), "  ", end) if end else fit(left, width)


def wrap(piece: Piece, width: int) -> list[Line]:
    spans = tuple((printable(text), style) for text, style in line(piece))
    if "\n" not in plain(spans) and width_of(spans) <= width:
        return [spans]
    return list(_wrapped(spans, width))


@lru_cache(maxsize=64)
def _wrapped(spans: Line, width: int) -> list[Line]:
    """A live screen wraps the same few texts at every tick."""
    whole = Text.assemble(*((text, style or "text") for text, style in spans))
    return [
        tuple((part.plain[start:end], str(style)) for start, end, style in part.spans)
        for part in whole.wrap(_CONSOLE, max(width, 2), overflow="fold")
    ]


def beside(columns: Sequence[Sequence[Line]], widths: Sequence[int], between: Piece = "  ") -> Iterator[Line]:
    for cells in zip_longest(*columns, fillvalue=()):
        yield joined((fit(cell, width) for cell, width in zip(cells, widths, strict=True)), between)


def cells(*columns: tuple[Piece, int]) -> Line:
    """A table's row. A negative width aligns right, and a column without width is left out."""
    return joined((fit(piece, abs(width), right=width < 0) for piece, width in columns), "  ")


def narrowed(widths: Sequence[int], room: int) -> list[int]:
    """Widths of columns that together fit the room. The widest give way first."""
    for count, width in enumerate(sorted(widths)):
        share = room // (len(widths) - count)
        if width > share:
            return [min(each, max(share, 1)) for each in widths]
        room -= width
    return list(widths)


def restyled(spans: Line, style: str) -> Line:
    return tuple((text, f"{own} {style}") for text, own in spans)


def highlight(piece: Piece, needles: Iterable[str], style: str) -> Line:
    """Whatever the case or width of the letters, as the checks match them."""
    spans = line(piece)
    sought = sorted(filter(None, map(_folded, needles)), key=len, reverse=True)
    if not sought:
        return spans
    text = plain(spans)
    origins = [index for index, character in enumerate(text) for _ in _folded(character)]
    found = re.finditer("|".join(map(re.escape, sought)), "".join(map(_folded, text)))
    lit = {index for match in found for index in range(origins[match.start()], origins[match.end() - 1] + 1)}
    marked: list[Span] = []
    offset = 0
    for words, own in spans:
        cuts = [at for at in range(1, len(words)) if (offset + at in lit) != (offset + at - 1 in lit)]
        for start, end in zip([0, *cuts], [*cuts, len(words)], strict=True):
            marked.append((words[start:end], style if offset + start in lit else own))
        offset += len(words)
    return tuple(marked)


def _folded(text: str) -> str:
    # Decomposed, because that can be done a character at a time.
    return unicodedata.normalize("NFKD", text).casefold()
