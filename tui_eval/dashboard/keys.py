"""Key bindings, and the footer, help and manual that are made from them."""

from collections.abc import Iterable, Sequence

from textual.binding import Binding, BindingType

from tui_eval.dashboard.lines import Line, joined, line

_NAMES = {
    "escape": "esc",
    "question_mark": "?",
    "slash": "/",
    "plus": "+",
    "dollar_sign": "$",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "left_curly_bracket": "{",
    "right_curly_bracket": "}",
    "greater_than_sign": ">",
    "less_than_sign": "<",
    "pagedown": "pgdn",
    "pageup": "pgup",
}
_KEYS = {shown: name for name, shown in _NAMES.items()} | {"←→": "left", "[]": "left_square_bracket"}
"""The key that a click on a hint presses. For a pair of keys, it is the first."""


def key(keys: str, action: str, label: str, help: str = "", *, shown_as: str | None = None) -> Binding:
    """Without `help` it is left out of the lists, where another binding speaks for it."""
    # Priority bindings run in the order typed, so a key that opens a text box is done before the text comes.
    display = shown_as or " ".join(_NAMES.get(name, name) for name in keys.split(","))
    return Binding(keys, action, label, tooltip=help, key_display=display, priority=True, id=action)


def documented(bindings: Iterable[BindingType]) -> list[Binding]:
    return [each for each in bindings if isinstance(each, Binding) and each.tooltip]


def hints(pairs: Iterable[tuple[str, str]]) -> Line:
    return joined((line((name, "accent bold"), (f" {label}", "muted")) for name, label in pairs), "   ")


def hinted(spans: Line, index: int) -> str | None:
    """The key of the hint that a span belongs to, if it belongs to one."""
    if index and spans[index][1] == "muted":
        index -= 1
    shown, style = spans[index]
    if style != "accent bold":
        return None
    first = shown.split()[0].removesuffix("…")
    if len(first) == 1 or first in ("enter", "tab", "space", "up"):
        return _KEYS.get(first, first)
    return _KEYS.get(first)


def footer(bindings: Iterable[BindingType], actions: Sequence[str]) -> Line:
    """The first key of each of these actions."""
    known = {each.action: each for each in documented(bindings)}
    return hints(((known[name].key_display or "").split()[0], known[name].description) for name in actions)
