"""A list of like objects, laid out as a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tui_eval.dashboard.json_text import scalar
from tui_eval.dashboard.lines import Line, Piece, Span, cells, clip, line, narrowed, width_of
from tui_eval.model.record import Json

_SAMPLE = 50
_NARROWEST = 12
_WIDEST = 200
_GAP = 2
_NOTE = 12
"""Room for the count of the columns that are left out."""


def columns_of(value: Json) -> list[str]:
    """The keys of a list of like objects, or none for any other value."""
    if not isinstance(value, list) or len(value) < 2 or not all(isinstance(item, dict) for item in value):
        return []
    sample = value[:_SAMPLE]
    keys = list(dict.fromkeys(key for item in sample for key in item))
    return keys if all(2 * len(item) > len(keys) for item in sample) else []


def holds_table(value: Json, depth: int = 4) -> bool:
    if not depth or not isinstance(value, dict | list):
        return False
    inner = list(value.values()) if isinstance(value, dict) else value
    return bool(columns_of(value)) or any(holds_table(item, depth - 1) for item in inner[:_SAMPLE])


@dataclass
class Table:
    """The columns that fit, with their widths. A negative width aligns numbers to the right."""

    widths: dict[str, int]
    left_out: int

    @classmethod
    def fitted(
        cls, keys: Sequence[str], items: Sequence[Json], width: int, first: Collection[str]
    ) -> "Table":
        """The columns in `first` are the last to be left out."""
        natural: dict[str, int] = {}
        room = width - _NOTE
        for key in dict.fromkeys([*first, *keys]):
            texts: list[Piece] = [key, *(_cell(item, key) for item in items)]
            size = max(1, *(width_of(clip(text, _WIDEST)) for text in texts))
            room -= min(size, _NARROWEST) + _GAP
            if room < 0 and natural:
                break
            natural[key] = size
        every_key = list(dict.fromkeys([*keys, *first]))
        kept = [key for key in every_key if key in natural]
        left_out = len(every_key) - len(kept)
        room = width - _GAP * len(kept) - (_NOTE if left_out else 0)
        widths = dict(zip(kept, narrowed([natural[key] for key in kept], room), strict=True))
        for key in kept:
            if all(type(item.get(key, 0)) in (int, float) for item in items):
                widths[key] *= -1
        return cls(widths, left_out)

    def header(self) -> Line:
        names = cells(*(((key, "accent"), size) for key, size in self.widths.items()))
        return line(names, (f"  +{self.left_out:,} more" if self.left_out else "", "warn"))

    def row(self, item: dict[str, Json], wrong: Collection[str]) -> Line:
        columns: list[tuple[Piece, int]] = []
        for key, size in self.widths.items():
            text, style = _cell(item, key)
            columns.append(((text, "fail solid" if key in wrong else style), size))
        return cells(*columns)


def _cell(item: dict[str, Json], key: str) -> Span:
    if key not in item:
        return "-", "faint"
    value = item[key]
    return (value, "text") if isinstance(value, str) and value else scalar(value)
