"""Builds the rows of a pane: headings, labelled text and foldable JSON, with bounded work for any input."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tui_eval.dashboard.lines import Line, Piece, Row, Span, clip, fit, highlight, line, width_of, wrap
from tui_eval.model.record import Json
from tui_eval.model.text import counted, one_line

LABEL = 11
_FIRST_CHARACTERS = 1_500
_MORE_CHARACTERS = 20_000
_FIRST_ITEMS = 50
_MORE_ITEMS = 500
_OPEN_UP_TO_ROW = 400
"""Past this row, nothing unfolds unless asked."""
_UNWRAPPED = 2_000
_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass
class Page:
    """The rows of a pane while they are being written, at one width."""

    width: int
    settings: dict[str, Any] = field(default_factory=dict)
    """What the reader has folded, unfolded or chosen."""
    wrapping: bool = True
    search: str = ""
    rows: list[Row] = field(default_factory=list)

    @property
    def narrow(self) -> bool:
        return self.width < 94

    def add(self, *pieces: Piece, **behaviour: Any) -> None:
        self.rows.append(Row(clip(line(*pieces), self.width if self.wrapping else _UNWRAPPED), **behaviour))

    def extend(self, lines: Iterable[Line], **behaviour: Any) -> None:
        """Lines that belong together. The cursor rests on the first."""
        for each in lines:
            self.add(each, **behaviour)
            behaviour = {"stop": False, "value": behaviour.get("value")}

    def gap(self) -> None:
        if self.rows and self.rows[-1].line:
            self.add(stop=False)

    def heading(self, title: str, note: Piece = "") -> None:
        self.gap()
        start = clip(line((title, "accent bold"), "  " if line(note) else "", _muted(note), " "), self.width)
        self.add(start, ("─" * (self.width - width_of(start)), "frame"), stop=False)

    def note(self, text: str) -> None:
        self.hanging("", (text, "muted"), stop=False)

    def hanging(self, lead: Piece, body: Piece, **behaviour: Any) -> None:
        """`body` wraps beside `lead`."""
        start = clip(lead, self.width * 2 // 3)
        indent = width_of(start)
        room = self.width - indent if self.wrapping else _UNWRAPPED
        parts = wrap(body, room)
        self.extend((line(" " * indent if at else start, part) for at, part in enumerate(parts)), **behaviour)

    def labelled(self, label: str, body: Piece, **behaviour: Any) -> None:
        self.hanging(fit((label, "muted"), LABEL), body, **behaviour)

    def text(
        self, id: str, lead: Piece, text: str, style: str = "", alarming: Sequence[str] = (), **behaviour: Any
    ) -> None:
        """Text of any length. What is left out is counted, and Enter shows more of it."""
        pages = self.settings.get(f"{id} more", 0)
        limit = _FIRST_CHARACTERS + pages * _MORE_CHARACTERS
        shown = highlight((text[:limit], style), alarming, "fail solid")
        self.hanging(lead, shown, id=id, value=text, **behaviour)
        if len(text) <= limit:
            return
        indent = " " * width_of(clip(lead, self.width))
        self._more(id, indent, counted(len(text) - limit, "more character"), text)
        for needle in filter(None, [*alarming[:10], self.search]):
            if found := re.compile(re.escape(needle), re.IGNORECASE).search(
                text, max(0, limit - len(needle) + 1)
            ):
                around = f"…{text[max(0, found.start() - 40) : found.end() + 40]}…"
                self.hanging(indent, highlight((around, style), alarming, "fail solid"), value=text)

    def said(
        self, id: str, label: str, text: str, style: str = "", alarming: Sequence[str] = (), **behaviour: Any
    ) -> None:
        self.text(id, fit((label, "muted"), LABEL), text, style, alarming, **behaviour)

    def fold(
        self,
        id: str,
        lead: Piece,
        title: Piece,
        value: Json,
        *,
        opened: bool,
        closed: Piece = "",
        start: bool = False,
    ) -> bool:
        """A row that Enter opens and closes. Returns whether it is open. A search opens what holds a match."""
        if id not in self.settings and len(self.rows) < _OPEN_UP_TO_ROW:
            opened = opened or self._holds_match(value)
        else:
            opened = self.settings.get(id, False)
        arrow = ("▾ " if opened else "▸ ", "muted")
        self.add(
            lead,
            arrow,
            title,
            "" if opened else closed,
            id=id,
            on_enter=(id, not opened),
            value=value,
            start=start,
        )
        return opened

    def tree(self, id: str, name: Piece, value: Json, indent: int = 0, depth: int = 4) -> None:
        """Foldable JSON, open to `depth` levels."""
        pad = " " * min(indent, self.width // 2)
        if isinstance(value, str) and (len(value) > 40 or "\n" in value):
            self.text(id, line(pad, "  ", clip(name, 30), " "), value, "text")
        elif not value or not isinstance(value, dict | list):
            self.hanging(line(pad, "  ", clip(name, 30), " "), scalar(value), id=id, value=value)
        else:
            size = counted(len(value), "field" if isinstance(value, dict) else "item")
            title = line(clip(name, 30), (f" {size}", "faint"))
            if self.fold(
                id, pad, title, value, opened=depth > 0, closed=(f"  {brief(value, self.width)}", "muted")
            ):
                self._branches(id, value, indent + 2, depth - 1)

    def _branches(self, id: str, value: dict[str, Json] | list[Json], indent: int, depth: int) -> None:
        limit = _FIRST_ITEMS + self.settings.get(f"{id} more", 0) * _MORE_ITEMS
        items = enumerate(value.items() if isinstance(value, dict) else enumerate(value))
        shown = 0
        for index, (name, item) in items:
            if index >= limit and (not self.search or shown >= limit + _FIRST_ITEMS):
                break
            if index < limit or self._holds_match([name, item]):
                label = (f"{name}:", "accent") if isinstance(value, dict) else (f"[{name}]", "muted")
                self.tree(f"{id}/{index}", label, item, indent, depth)
                shown += 1
        if shown < len(value):
            self._more(id, " " * (indent + 2), counted(len(value) - shown, "more item"), value)

    def _more(self, id: str, indent: str, what: str, value: Json) -> None:
        setting = (f"{id} more", self.settings.get(f"{id} more", 0) + 1)
        self.add(
            indent, (f"… {what}", "warn"), ("  enter shows more", "muted"), on_enter=setting, value=value
        )

    def _holds_match(self, value: Json) -> bool:
        if not self.search:
            return False
        return (
            self.search.casefold() in (value if isinstance(value, str) else _ENCODER.encode(value)).casefold()
        )


def _muted(piece: Piece) -> Piece:
    return (piece, "muted") if isinstance(piece, str) else piece


def brief(value: Json, limit: int = 200) -> str:
    """The start of a value as JSON, without encoding the rest."""
    text = ""
    for chunk in _ENCODER.iterencode(value):
        text += chunk[: limit + 1]
        if len(text) > limit:
            break
    return one_line(text, max(limit, 2))


def scalar(value: Json) -> Span:
    if isinstance(value, str):
        return brief(value), "text"
    empty = value in (None, [], {})
    return brief(value), "muted" if empty else "judge_error"


def pairs(values: Json, limit: int = 200) -> str:
    """Arguments or parameters, as name=value."""
    if not isinstance(values, dict):
        return brief(values, limit)
    shown = (f"{name[:limit]}={brief(item, limit)}" for name, item in list(values.items())[:20])
    return one_line(", ".join(shown), limit)
