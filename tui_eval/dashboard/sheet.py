"""Builds the rows of a pane: headings, text and folds, with bounded work for any input."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tui_eval.dashboard.json_text import holds
from tui_eval.dashboard.lines import Line, Piece, Row, clip, highlight, line, width_of, wrap
from tui_eval.model.record import Json
from tui_eval.model.text import counted

ALL_FOLDED = "all folded"
"""The setting under which nothing unfolds unless asked."""
_FIRST_CHARACTERS = 1_500
_MORE_CHARACTERS = 20_000
_OPEN_UP_TO_ROW = 400
"""Past this row, only the start, a wrong value or a match unfolds unasked."""
_MOST_OPENED_MATCHES = 200
_UNWRAPPED = 2_000


@dataclass
class Sheet:
    """The rows of a pane while they are being written, at one width."""

    width: int
    settings: dict[str, Any] = field(default_factory=dict)
    """What the reader has folded, unfolded or chosen."""
    wrapping: bool = True
    search: str = ""
    rows: list[Row] = field(default_factory=list)
    raw: bool = False
    """Whether answers are shown as they were written, and not as Markdown."""
    path: tuple[str, ...] = ()
    """What the next row is a part of."""
    wrong: set[str] = field(default_factory=set)
    """The ids of the values in trees that a check objects to."""
    _opened_matches: int = 0

    @property
    def narrow(self) -> bool:
        return self.width < 94

    @property
    def room(self) -> int:
        """How long a line may be."""
        return self.width if self.wrapping else _UNWRAPPED

    @contextmanager
    def inside(self, name: str) -> Iterator[None]:
        outer = self.path
        self.path = (*outer, name)
        yield
        self.path = outer

    def add(self, *pieces: Piece, **behaviour: Any) -> None:
        self.rows.append(Row(clip(line(*pieces), self.room), path=self.path, **behaviour))

    def later(self, draw: Callable[[], Line], **behaviour: Any) -> None:
        """A row that is drawn only when it comes into sight, for pages that may have thousands."""
        if self.wrapping:
            self.rows.append(Row(partial(_drawn, draw, self.width), path=self.path, **behaviour))
        else:
            self.add(draw(), **behaviour)

    def extend(self, lines: Iterable[Line], **behaviour: Any) -> None:
        """Lines that belong together. The cursor rests on the first."""
        for each in lines:
            content = partial(clip, each, self.width) if self.wrapping else clip(each, _UNWRAPPED)
            self.rows.append(Row(content, path=self.path, **behaviour))
            behaviour = {"stop": False, "value": behaviour.get("value")}

    def gap(self) -> None:
        if self.rows and self.rows[-1].content:
            self.rows.append(Row((), stop=False, path=self.path))

    def heading(self, title: str, note: Piece = "", *, id: str | None = None) -> bool:
        """Begins a section. With an `id`, Enter folds it. Returns whether it is open."""
        opened = id is None or self.is_section_open(id)
        if opened or (self.rows and not self.rows[-1].heads):
            self.gap()
        self.path = (title,)

        def draw() -> Line:
            mark = arrow(opened) if id else ""
            words = line(mark, (title, "accent bold"), "  " if line(note) else "", _muted(note), " ")
            start = clip(words, self.width)
            return line(start, ("─" * (self.width - width_of(start)), "frame"))

        self.later(draw, id=id, stop=bool(id), heads=True, on_enter=(id, not opened) if id else None)
        return opened

    def is_section_open(self, id: str) -> bool:
        """A search looks in every section."""
        return bool(self.search or self.settings.get(id, not self.settings.get(ALL_FOLDED)))

    def note(self, text: str) -> None:
        self.hanging("", (text, "muted"), stop=False)

    def hanging(self, lead: Piece, body: Piece, **behaviour: Any) -> None:
        """`body` wraps beside `lead`."""
        start = clip(lead, self.width * 2 // 3)
        indent = width_of(start)
        parts = wrap(body, self.room - indent)
        self.extend((line(" " * indent if at else start, part) for at, part in enumerate(parts)), **behaviour)

    def text(
        self, id: str, lead: Piece, text: str, style: str = "", alarming: Sequence[str] = (), **behaviour: Any
    ) -> None:
        """Text of any length. What is left out is counted, and Enter shows more of it."""
        shown = highlight((text[: self._limit(id)], style), alarming, "fail solid")
        self.hanging(lead, shown, id=id, value=text, **behaviour)
        self._rest(id, " " * width_of(clip(lead, self.width)), text, style, alarming)

    def _limit(self, id: str) -> int:
        return _FIRST_CHARACTERS + int(self.settings.get(f"{id} more", 0)) * _MORE_CHARACTERS

    def _rest(self, id: str, indent: str, text: str, style: str, alarming: Sequence[str]) -> None:
        """Counts what was cut off a text, and quotes what is alarming or searched for in it."""
        limit = self._limit(id)
        if len(text) <= limit:
            return
        self.more(id, indent, counted(len(text) - limit, "more character"), text)
        for needle in filter(None, [*alarming[:10], self.search]):
            pattern = re.compile(re.escape(needle), re.IGNORECASE)
            if found := pattern.search(text, max(0, limit - len(needle) + 1)):
                around = f"…{text[max(0, found.start() - 40) : found.end() + 40]}…".replace("\n", " ")
                self.hanging(indent, highlight((around, style), alarming, "fail solid"), value=text)

    def is_open(self, id: str, value: Json, *, unasked: bool, start: bool = False) -> bool:
        """Whether a fold is open. A search opens what holds a match."""
        if id in self.settings:
            return bool(self.settings[id])
        if self._opened_matches < _MOST_OPENED_MATCHES and self.holds_match(value):
            self._opened_matches += 1
            return True
        if self.settings.get(ALL_FOLDED):
            return False
        holds_wrong = bool(self.wrong and self.wrong_inside(id))
        return start or holds_wrong or (unasked and len(self.rows) < _OPEN_UP_TO_ROW)

    def fold(
        self, id: str, lead: Piece, title: Piece, value: Json, *, opened: bool, closed: Piece = ""
    ) -> bool:
        """A row that Enter opens and closes. Returns whether it is open."""
        opened = self.is_open(id, value, unasked=opened)
        self.add(
            lead,
            arrow(opened),
            title,
            "" if opened else closed,
            id=id,
            on_enter=(id, not opened),
            value=value,
        )
        return opened

    def more(self, id: str, indent: str, what: str, value: Json) -> None:
        setting = (f"{id} more", self.settings.get(f"{id} more", 0) + 1)
        self.add(
            indent, (f"… {what}", "warn"), ("  enter shows more", "muted"), on_enter=setting, value=value
        )

    def holds_match(self, value: Json) -> bool:
        return bool(self.search) and holds(value, self.search)

    def wrong_inside(self, id: str) -> list[int]:
        """The positions of a tree's items that are wrong, or hold what is."""
        prefix = f"{id}/"
        inner = (each.removeprefix(prefix) for each in self.wrong if each.startswith(prefix))
        return sorted({int(each.partition("/")[0]) for each in inner})


def arrow(opened: bool) -> Piece:
    return "▾ " if opened else "▸ ", "muted"


def _drawn(draw: Callable[[], Line], width: int) -> Line:
    return clip(draw(), width)


def _muted(piece: Piece) -> Piece:
    return (piece, "muted") if isinstance(piece, str) else piece
