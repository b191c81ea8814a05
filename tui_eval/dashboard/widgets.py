"""The widgets that every screen is made of. They paint only the lines in sight."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from tui_eval.dashboard.keys import key
from tui_eval.dashboard.lines import Line, Piece, Row, highlight, line, plain, width_of
from tui_eval.dashboard.theme import as_text, paint, style_of

GUTTER = 2
_MARGIN = 2


class Lines(Widget):
    """A few lines that do not scroll, as tall as they need."""

    def __init__(self, source: Callable[[int], Sequence[Line]], id: str) -> None:
        super().__init__(id=id)
        self._source = source
        self._lines: Sequence[Line] = ()

    def reload(self) -> None:
        lines = self._source(self.app.size.width - self.styles.gutter.width)
        if lines != self._lines:
            if len(lines) != len(self._lines):
                self.styles.height = len(lines) + self.styles.gutter.height
            self._lines = lines
            self.refresh()

    def line_at(self, y: int) -> Line:
        return self._lines[y] if y < len(self._lines) else ()

    def render_line(self, y: int) -> Strip:
        return paint(self.line_at(y), self.size.width, self.app.theme, self.rich_style)


class SearchBox(Input):
    """The box for a search or a filter.

    Enter is done with before the next key is read, so that keys typed ahead are not taken for text.
    """

    BINDINGS = [key("enter", "finish", "Keep")]

    def __init__(self, hint: str, on_finish: Callable[[], None]) -> None:
        super().__init__(placeholder=hint, id="search", compact=True, select_on_focus=False)
        self._finish = on_finish

    async def action_finish(self) -> None:
        typed = asyncio.Event()
        if self.call_later(typed.set):
            await typed.wait()
            self._finish()


@dataclass
class LazyRows:
    """Rows that are made only when they come into sight."""

    items: Sequence[int]
    make: Callable[[int], Row]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Row:
        return self.make(self.items[index])


Rows = list[Row] | LazyRows


class Pane(ScrollView, can_focus=True, inherit_bindings=False):
    """Scrolling rows with a cursor. `source` makes them for a width."""

    BINDINGS = [
        key("j,down", "step(1)", "Down", "Move down"),
        key("k,up", "step(-1)", "Up", "Move up"),
        key("pagedown,ctrl+d", "page(1)", "Page down", "A page down"),
        key("pageup,ctrl+u", "page(-1)", "Page up", "A page up"),
        key("g,home", "end(0)", "Top", "Go to the top"),
        key("G,end", "end(1)", "Bottom", "Go to the bottom"),
        key("left", "pan(-1)", "Left", "Scroll sideways, when lines are not wrapped", shown_as="left right"),
        key("right", "pan(1)", "Right"),
    ]

    _retitling = False

    class Moved(Message):
        """The reader moved the cursor."""

    class Opened(Message):
        """The reader clicked a row twice."""

    def __init__(
        self,
        source: Callable[[int], Rows],
        id: str,
        header: Callable[[int], Line] | None = None,
        *,
        cursor_when_blurred: bool = False,
    ) -> None:
        super().__init__(id=id)
        self._source = source
        self._header_source = header
        self._always_cursor = cursor_when_blurred
        self.rows: Rows = []
        self.cursor = 0
        self.search = ""
        self.touched = False
        """Whether the reader has moved in it. Until then it may move by itself."""
        self._header: list[Line] = []
        self._in_sight: dict[int, tuple[Line, bool]] = {}
        self._rows_in_sight = range(0)
        self._titles: tuple[object, ...] = ()
        self._drawn: dict[int, Line] = {}
        """The rows that have been in sight or searched, by index."""
        self._ground = Style()
        self._restart = True
        self.on_new_size: Callable[[], None] = self.reload

    @property
    def follows_its_end(self) -> bool:
        """It does unless the reader has moved up from the last row."""
        return not self.touched or self.cursor >= len(self.rows) - 1

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def room(self) -> int:
        """How many rows are in sight."""
        return max(1, self.size.height - len(self._header))

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    def reload(self, *, restart: bool = False) -> None:
        """The cursor keeps its row, or with `restart` goes where the rows ask for it."""
        self._restart |= restart
        if not self.size.width:
            return
        width = max(self.size.width - GUTTER - 1, 10)
        held = self.current.id if isinstance(self.rows, list) and self.current else None
        rows = self._source(width)
        if rows is not self.rows:
            self._drawn = {}
        self.rows = rows
        self._header = self.header_lines(width)
        if isinstance(rows, list):
            drawn = (row.content for row in rows if not callable(row.content))
            width = max(map(width_of, drawn), default=0)
            if self._restart:
                first = next((at for at, row in enumerate(rows) if row.stop), 0)
                self.cursor = next((at for at, row in enumerate(rows) if row.start), first)
            elif held:
                self.cursor = next((at for at, row in enumerate(rows) if row.id == held), self.cursor)
        self.cursor = max(0, min(self.cursor, len(rows) - 1))
        self.virtual_size = Size(width + GUTTER, len(rows) + len(self._header))
        if self._restart and isinstance(rows, list):
            below = self.cursor + self.room // 3 >= self.room
            self._scroll(self.cursor - _MARGIN if below else 0, x=0)
        elif self.top > self.max_scroll_y:
            self._scroll(self.max_scroll_y)
        self._restart = False
        self._repaint_changes()

    def header_lines(self, width: int) -> list[Line]:
        """The lines that stay above the rows."""
        return [self._header_source(width)] if self._header_source else []

    def titles(self, title: Piece, subtitle: Piece = "") -> None:
        wanted = (line(title), line(subtitle), self.outer_size.width - 6, self.app.theme)
        if wanted != self._titles:
            self._titles = wanted
            self._retitling = True
            self.border_title, self.border_subtitle = (as_text(each, *wanted[2:]) for each in wanted[:2])
            self._retitling = False

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """Textual would repaint the whole pane for a new title, which changes with almost every key and tick."""
        if self._retitling:
            left, top = -self.content_offset
            width, height = self.outer_size
            regions = (Region(left, top, width, 1), Region(left, top + height - 1, width, 1))
        return super().refresh(*regions, **options)

    def shift(self, rows: int) -> None:
        """Reloads after rows came or went above the cursor, keeping its row where it is on the screen."""
        top = self.top + rows
        self.reload()
        self._scroll(top)

    def on_resize(self) -> None:
        in_sight = self.touched and self.cursor in self._rows_in_sight
        self.on_new_size()
        if in_sight:
            self.reveal(self.cursor)

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self.reveal(self.cursor)
        self._repaint_changes()

    def reveal(self, index: int) -> None:
        margin = min(_MARGIN, (self.room - 1) // 2)
        if not self.top - self.room <= index < self.top + 2 * self.room:
            self._scroll(index - self.room // 2)
        else:
            self._scroll(max(min(self.top, index - margin), index + margin + 1 - self.room))

    def go(self, index: int) -> None:
        """A move that the reader asked for."""
        self.touched = True
        self.move_to(index)
        self.post_message(self.Moved())

    def find(self, step: int, *, here: bool = False) -> bool:
        """Moves to the next or previous row that holds the search."""
        count = len(self.rows)
        needle = self.search.casefold()
        if not count:
            return False
        for distance in range(0 if here else 1, count + 1):
            index = (self.cursor + step * distance) % count
            if needle in plain(self._line(index)).casefold():
                self.go(index)
                return True
        return False

    def action_step(self, step: int) -> None:
        # A stop that is far off is approached a row at a time, so that no text is skipped.
        near = (self.cursor + step * distance for distance in range(1, self.room // 2 + 1))
        stops = (index for index in near if 0 <= index < len(self.rows) and self.rows[index].stop)
        self.go(next(stops, self.cursor + step))

    def action_page(self, step: int) -> None:
        self._scroll(self.top + step * self.room)
        self.go(self.cursor + step * self.room)

    def action_end(self, last: int) -> None:
        self.go(last * len(self.rows))

    def action_pan(self, step: int) -> None:
        self._scroll(self.top, x=self.scroll_offset.x + step * self.size.width // 3)

    def _scroll(self, y: int, x: int | None = None) -> None:
        self.scroll_to(x, y, animate=False, force=True)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and 0 <= offset.y - len(self._header) < len(self.rows) - self.top:
            if event.chain == 1:
                self.go(self.top + offset.y - len(self._header))
            else:
                self.post_message(self.Opened())

    def on_mouse_scroll_down(self) -> None:
        self.touched = True

    def on_mouse_scroll_up(self) -> None:
        self.touched = True

    def _line(self, index: int) -> Line:
        if isinstance(self.rows, LazyRows):  # These may change with the cursor.
            return self.rows[index].line
        if index not in self._drawn:
            self._drawn[index] = self.rows[index].line
        return self._drawn[index]

    def _look(self, y: int) -> tuple[Line, bool]:
        if y < len(self._header):
            return line(" " * GUTTER, self._header[y]), False
        index = self.top + y - len(self._header)
        if index >= len(self.rows):
            return (), False
        spans = self._line(index)
        if self.search:
            spans = highlight(spans, [self.search], "warn solid")
        selected = index == self.cursor and (self.has_focus or self._always_cursor)
        gutter = ("> ", "accent bold") if selected else " " * GUTTER
        lit = selected and self.has_focus
        return line(gutter, spans), lit

    def _repaint_changes(self) -> None:
        self._rows_in_sight = range(self.top, self.top + self.room)
        for y in range(self.size.height):
            if self._in_sight.get(y) != self._look(y):
                self.refresh_line(self.top + y)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style  # Textual works it out anew each time.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        spans, selected = self._in_sight[y] = self._look(y)
        theme = self.app.theme
        left = self.scroll_offset.x
        width = self.size.width
        ground = self._ground + style_of("selected", theme) if selected else self._ground
        strip = paint(spans, max(left + width, self.virtual_size.width), theme, ground)
        return strip.crop(left, left + width)
