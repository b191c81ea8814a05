"""Rewrites docs/images/ from a real run of the demo, and the keys in docs/dashboard.md from the bindings.

With --keys, only the keys.
"""

import html
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rich.cells import cell_len

from tests.dashboard.driver import Driver
from tui_eval import practice
from tui_eval.dashboard.chat.screen import ChatScreen
from tui_eval.dashboard.keys import documented
from tui_eval.dashboard.screens.case import CaseScreen
from tui_eval.dashboard.screens.history import HistoryScreen
from tui_eval.dashboard.screens.monitor import MonitorScreen
from tui_eval.dashboard.screens.review import ReviewScreen
from tui_eval.dashboard.screens.run import RunScreen
from tui_eval.dashboard.widgets import Pane
from tui_eval.operations.location import Location
from tui_eval.operations.run import RunRequest, start

DOCS = Path(__file__).resolve().parent.parent / "docs"
MANUAL = DOCS / "dashboard.md"
CELL_WIDTH = 12.2
FONTS = '"Fira Code", "DejaVu Sans Mono", Menlo, Consolas, monospace'


def with_current_keys(manual: str) -> str:
    sections = {"Moving": documented(Pane.BINDINGS)}
    for screen in (RunScreen, CaseScreen, ReviewScreen, HistoryScreen, MonitorScreen):
        sections |= screen.key_sections()
    sections["In a chat"] = documented(ChatScreen.BINDINGS)
    lines = ["| Where | Key | Action |", "|---|---|---|"]
    for title, bindings in sections.items():
        for at, binding in enumerate(bindings):
            keys = " ".join(f"`{name}`" for name in (binding.key_display or "").split())
            lines.append(f"| {'' if at else title} | {keys} | {binding.tooltip} |")
    return re.sub(r"\| Where \| Key .*\n(\|.*\n)*", lambda _: "\n".join(lines) + "\n", manual)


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
            screen.wait_until(lambda: not engine.running).resize(132, 36)
            yield "judges", screen.open_case("stock-iron-ore").shows("Raw output").svg
            screen.press("escape").resize(132, 32).open_case("plan-today-furnace-3").press("5")
            yield "diff", screen.shows("Last runs").svg


if __name__ == "__main__":
    MANUAL.write_text(with_current_keys(MANUAL.read_text("utf-8")), "utf-8")
    if "--keys" not in sys.argv:
        for variable in ("NO_COLOR", "TUI_EVAL_THEME", "TUI_EVAL_ASCII"):
            os.environ.pop(variable, None)
        with tempfile.TemporaryDirectory() as scratch:
            for name, svg in screenshots(Path(scratch)):
                (DOCS / "images" / f"{name}.svg").write_text(self_contained(svg), "utf-8")
