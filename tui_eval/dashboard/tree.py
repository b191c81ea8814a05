"""Foldable JSON on a page. A list of like objects is a table, and a wrong value is never out of sight."""

from functools import partial

from tui_eval.dashboard.json_text import brief, scalar
from tui_eval.dashboard.lines import Line, Piece, clip, fit, line, plain, width_of
from tui_eval.dashboard.sheet import Sheet
from tui_eval.dashboard.table import Table, columns_of
from tui_eval.model.record import Json
from tui_eval.model.text import counted

_FIRST_ITEMS = 50
_FIRST_BESIDE_WRONG = 3
_MORE_ITEMS = 500
_WRONG = "fail solid"


def write(page: Sheet, id: str, name: Piece, value: Json, indent: int, depth: int) -> None:
    pad = " " * min(indent, page.width // 2)
    wrong = id in page.wrong
    lead = line(pad, ("✗ ", "fail bold") if wrong else "  ", clip(name, 30), " ")
    with page.inside(plain(line(name)).strip().removesuffix(":")):
        if isinstance(value, str) and (len(value) > 40 or "\n" in value):
            page.text(id, lead, value, "fail" if wrong else "text")
        elif not value or not isinstance(value, dict | list):
            text, style = scalar(value)
            page.hanging(lead, (text, _WRONG if wrong else style), id=id, value=value)
        else:
            size = counted(len(value), "field" if isinstance(value, dict) else "item")
            title = line(clip(name, 30), " ", (size, _WRONG if wrong else "faint"))
            closed = (f"  {brief(value, page.width)}", "muted")
            if page.fold(id, pad, title, value, opened=depth > 0, closed=closed):
                _branches(page, id, value, indent + 2, depth - 1)


def _branches(page: Sheet, id: str, value: dict[str, Json] | list[Json], indent: int, depth: int) -> None:
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    shown = _chosen(page, id, items, is_list=isinstance(value, list))
    if isinstance(value, list) and (keys := columns_of(value)):
        indent = _table(page, id, keys, {index: value[index] for index in shown}, indent)
    else:
        for index in shown:
            name, item = items[index]
            label = (f"{name}:", "accent") if isinstance(value, dict) else (f"[{name}]", "muted")
            write(page, f"{id}/{index}", label, item, indent, depth)
    if len(shown) < len(value):
        page.more(id, " " * (indent + 2), counted(len(value) - len(shown), "more item"), value)


def _chosen(page: Sheet, id: str, items: list[tuple[Json, Json]], *, is_list: bool) -> list[int]:
    """The first items, and those that hold a wrong value or a match."""
    wrong = page.wrong_inside(id)
    first = _FIRST_BESIDE_WRONG if wrong and is_list and len(items) > 10 else _FIRST_ITEMS
    limit = min(len(items), first + page.settings.get(f"{id} more", 0) * _MORE_ITEMS)
    matches: list[int] = []
    for index in range(limit, len(items)) if page.search else ():
        if len(matches) < _FIRST_ITEMS and page.holds_match(items[index]):
            matches.append(index)
    return sorted({*range(limit), *wrong, *matches})


def _table(page: Sheet, id: str, keys: list[str], items: dict[int, Json], indent: int) -> int:
    """A table gives up its indent where it needs the width. Returns the indent that it kept."""
    wrong = {
        index: [list(items[index])[at] for at in page.wrong_inside(f"{id}/{index}")]
        for index in page.wrong_inside(id)
    }
    digits = len(str(max(items)))
    sample = [*list(items.values())[:_FIRST_ITEMS], *(items[index] for index in wrong)]
    wrong_keys = [key for each in wrong.values() for key in each]
    table = Table.fitted(keys, sample, page.room - digits - 4, wrong_keys)
    header = table.header()
    match_in_header = page.holds_match(plain(header))
    if indent + digits + 4 + width_of(header) > page.width:
        indent = 0
    page.add(" " * (indent + digits + 4), header, stop=False)

    def draw(index: int, opened: bool) -> Line:
        mark = ("▾ " if opened else "  ", "muted")
        if index in wrong:
            mark = ("✗ ", "fail bold")
        number = fit((str(index), "muted"), digits, right=True)
        return line(" " * indent, mark, number, "  ", table.row(items[index], wrong.get(index, ())))

    for index, item in items.items():
        row_id = f"{id}/{index}"
        # A row opens by itself only for a match or a wrong value that the table cannot show.
        hidden = (
            not match_in_header and page.holds_match(item) and not page.holds_match(plain(draw(index, False)))
        )
        hidden |= any(isinstance(item[key], dict | list) for key in wrong.get(index, ()))
        opened = page.settings.get(row_id, hidden)
        with page.inside(f"[{index}]"):
            page.later(partial(draw, index, opened), id=row_id, value=item, on_enter=(row_id, not opened))
            if opened:
                _branches(page, row_id, item, indent + digits + 4, 2)
    return indent
