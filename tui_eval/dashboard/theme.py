"""Colours, and turning styled lines into what Textual paints. Passing is blue and failing orange."""

from functools import cache, lru_cache

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.filter import LineFilter
from textual.strip import Strip
from textual.theme import Theme

from tui_eval.dashboard.lines import Line, Span, clip, fit

DARK = "tui-eval-dark"
LIGHT = "tui-eval-light"
NO_COLOUR = "ansi-dark"

_COLOURS = {
    "ground": ("#0e121a", "#fcfcfd"),
    "raised": ("#1a2130", "#e9edf4"),
    "selected": ("#22314d", "#d9e6fb"),
    "frame": ("#2e394e", "#c5cddb"),
    "text": ("#d8dee9", "#1d2433"),
    "muted": ("#8c98ad", "#586378"),
    "faint": ("#56627a", "#8c96a8"),
    "accent": ("#8fa2ff", "#4553c9"),
    "pass": ("#58b0ff", "#0a63bd"),
    "fail": ("#ff8b42", "#bd4500"),
    "warn": ("#f0d264", "#856400"),
    "error": ("#d29bf5", "#8638b8"),
    "judge_error": ("#52d6c5", "#00756b"),
}
_WITHOUT_COLOUR = {
    "fail": "bold",
    "accent": "bold",
    "faint": "dim",
    "selected": "bold",
    "solid": "reverse bold",
}
_SHOWN_ON_BLANKS = frozenset({"solid", "selected", "raised", "underline", "strike", "reverse"})


def _theme(name: str) -> Theme:
    colour = {role: pair[name == LIGHT] for role, pair in _COLOURS.items()}
    return Theme(
        name=name,
        dark=name == DARK,
        primary=colour["accent"],
        accent=colour["accent"],
        success=colour["pass"],
        warning=colour["warn"],
        error=colour["fail"],
        foreground=colour["text"],
        background=colour["ground"],
        surface=colour["raised"],
        panel=colour["raised"],
        variables={
            "border": colour["accent"],
            "border-blurred": colour["frame"],
            "scrollbar": colour["frame"],
            "scrollbar-background": colour["ground"],
            "block-cursor-background": colour["selected"],
            "block-cursor-foreground": colour["text"],
        },
    )


THEMES = (_theme(DARK), _theme(LIGHT))


@cache
def style_of(names: str, theme: str) -> Style:
    """A colour's name, `solid` to fill with that colour, `selected` or `raised` for a ground, or an attribute."""
    style = Style()
    for name in names.split():
        if name not in _COLOURS and name != "solid":
            style += Style.parse(name)
        elif theme not in (DARK, LIGHT):
            style += Style.parse(_WITHOUT_COLOUR.get(name, "none"))
        elif name == "solid":
            style += Style(color=_COLOURS["ground"][theme == LIGHT], bgcolor=style.color, bold=True)
        else:
            colour = _COLOURS[name][theme == LIGHT]
            style += Style(bgcolor=colour) if name in ("selected", "raised") else Style(color=colour)
    return style


@lru_cache(maxsize=1024)
def paint(spans: Line, width: int, theme: str, ground: Style) -> Strip:
    merged = _with_gaps_merged(fit(spans, width))
    return Strip([Segment(text, ground + style_of(names, theme)) for text, names in merged], width)


def _with_gaps_merged(spans: Line) -> list[Span]:
    """Each span costs an escape sequence, so a blank joins the one before if it looks the same there."""
    merged: list[Span] = []
    for text, names in spans:
        if merged and not names and text.isspace() and _SHOWN_ON_BLANKS.isdisjoint(merged[-1][1].split()):
            merged[-1] = (merged[-1][0] + text, merged[-1][1])
        else:
            merged.append((text, names))
    return merged


def as_text(spans: Line, width: int, theme: str) -> Text:
    """For border titles, which would parse a string as markup."""
    return Text.assemble(*((text, style_of(names, theme)) for text, names in clip(spans, width)))


class AsciiFilter(LineFilter):
    """A filter that puts ASCII in place of symbols, for fonts that lack them or draw them two cells wide."""

    _PLAIN = {
        ord(symbol): plain
        for plain, symbols in {
            "+": "╭╮╰╯┏┓┗┛┼✓",
            "-": "─▔◑",
            "=": "━",
            "|": "│┃▌▐▊▎▏▕▍▋▉◐",
            "x": "✗",
            "*": "●◆",
            "o": "○",
            ".": "·▃▄",
            "~": "…",
            ">": "▸›→",
            "<": "←",
            "v": "▾↓",
            "^": "↑",
            "/": "◓",
            "\\": "◒",
            "_": "▁▂",
            ":": "▅▆",
            "#": "▇█▀",
        }.items()
        for symbol in symbols
    }

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(self._PLAIN), style, control) for text, style, control in segments]
