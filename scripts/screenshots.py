"""Rewrites the screenshots in docs/images/ from a real run of the demo."""

import html
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rich.cells import cell_len

from tests.dashboard.driver import Driver
from tui_eval import practice
from tui_eval.operations.location import Location
from tui_eval.operations.run import RunRequest, start

DOCS = Path(__file__).resolve().parent.parent / "docs"
CELL_WIDTH = 12.2
FONTS = '"Fira Code", "DejaVu Sans Mono", Menlo, Consolas, monospace'


def self_contained(svg: str) -> str:
    """With the reader's own fonts, and with Chinese as wide as on a terminal."""
    svg = re.sub(r"\s*(@font-face\s*{[^}]*}|<!--.*?-->)", "", svg).replace("Fira Code, monospace", FONTS)
    return re.sub(
        r'textLength="[\d.]+"([^>]*)>([^<]*)<',
        lambda found: (
            f'textLength="{CELL_WIDTH * cell_len(html.unescape(found[2])):.1f}"{found[1]}>{found[2]}<'
        ),
        svg,
    )


def screenshots(folder: Path) -> Iterator[tuple[str, str]]:
    location = Location.of(folder)
    with practice.serve(folder) as system:
        practice.write_workspace(folder, system.port)
        good = start(location, RunRequest())
        with location.store() as store:
            good.do_here(store, lambda case, standing: None, lambda: None)
            system.deploy("faulty")
            system.paced = True
            engine = start(location, RunRequest()).start_child(store)
        with Driver(location, size=(132, 39), children=[engine]) as screen:
            screen.shows("5 FAIL", "left", "waiting for agent")
            yield "dashboard", screen.svg
            system.paced = False
            screen.shows("finished just now").resize(132, 36)
            yield "judges", screen.open_case("stock-iron-ore").shows("Raw output").svg
            screen.press("escape").resize(132, 33).open_case("plan-today-furnace-3").press("5")
            yield "diff", screen.shows("Last runs").svg


def use_default_look() -> None:
    for variable in ("NO_COLOR", "TUI_EVAL_THEME", "TUI_EVAL_ASCII"):
        os.environ.pop(variable, None)


if __name__ == "__main__":
    use_default_look()
    with tempfile.TemporaryDirectory() as scratch:
        for name, svg in screenshots(Path(scratch)):
            (DOCS / "images" / f"{name}.svg").write_text(self_contained(svg), "utf-8")
