"""What a tab writes on: a sheet of rows, with labelled text, messages and foldable JSON."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tui_eval.dashboard import tree
from tui_eval.dashboard.lines import Line, Piece, fit, highlight, line, wrap
from tui_eval.dashboard.sheet import Sheet
from tui_eval.model.record import Json

LABEL = 11


class Page(Sheet):
    """A sheet that has a column of labels, and can show messages and JSON."""

    def part(self, width: int) -> "Page":
        """An empty page for a column of this one."""
        return Page(width, self.settings, search=self.search, path=self.path, wrong=self.wrong)

    def labelled(self, label: str, body: Piece, **behaviour: Any) -> None:
        self.hanging(fit((label, "muted"), LABEL), body, **behaviour)

    def said(
        self, id: str, label: str, text: str, style: str = "", alarming: Sequence[str] = (), **behaviour: Any
    ) -> None:
        self.text(id, fit((label, "muted"), LABEL), text, style, alarming, **behaviour)

    def message(
        self,
        id: str,
        speaker: tuple[str, str],
        text: str,
        alarming: Sequence[str] = (),
        *,
        markdown: bool = False,
        start: bool = False,
    ) -> None:
        """What a speaker, with a name and a colour, said. A bar runs beside it, so no line passes for ours."""
        lines = _spoken(
            speaker, text[: self._limit(id)], tuple(alarming), self.room, markdown and not self.raw
        )
        first = len(self.rows)
        self.extend(lines, id=id, value=text)
        self._rest(id, " " * LABEL, text, "", alarming)
        if start:
            marked = (at for at in range(first, len(self.rows)) if _is_alarming(self.rows[at].line))
            at = next(marked, first)
            self.rows[at] = self.rows[at]._replace(start=True)

    def tree(self, id: str, name: Piece, value: Json, indent: int = 0, depth: int = 4) -> None:
        """Foldable JSON, open to `depth` levels."""
        tree.write(self, id, name, value, indent, depth)


@lru_cache(maxsize=2048)
def _spoken(
    speaker: tuple[str, str], text: str, alarming: tuple[str, ...], width: int, markdown: bool
) -> list[Line]:
    lines = None
    if markdown:
        # The parser is not needed for the first paint.
        from tui_eval.dashboard.markdown import rendered

        lines = rendered(text, width - LABEL, alarming)
    if not lines:
        lines = wrap(highlight(text, alarming, "fail solid"), width - LABEL)
    name, colour = speaker
    label = fit((name, f"{colour} bold"), LABEL - 1)
    return [line(" " * (LABEL - 1) if at else label, ("▎", colour), each) for at, each in enumerate(lines)]


def _is_alarming(spans: Line) -> bool:
    return any(style == "fail solid" for _, style in spans)
