"""The dashboard's keys, from its bindings."""

from tui_eval.dashboard.chat.screen import ChatScreen
from tui_eval.dashboard.keys import documented
from tui_eval.dashboard.screens.case import CaseScreen
from tui_eval.dashboard.screens.history import HistoryScreen
from tui_eval.dashboard.screens.monitor import MonitorScreen
from tui_eval.dashboard.screens.review import ReviewScreen
from tui_eval.dashboard.screens.run import RunScreen
from tui_eval.dashboard.widgets import Pane

_INTRODUCTION = """# Keys

In the [dashboard](dashboard.md), `?` lists the keys of the screen that you are on. A click on a hint in the footer
presses its key."""


def page() -> str:
    sections = {"Moving": documented(Pane.BINDINGS)}
    for screen in (RunScreen, CaseScreen, ReviewScreen, HistoryScreen, MonitorScreen):
        sections |= screen.key_sections()
    sections["In a chat"] = documented(ChatScreen.BINDINGS)
    lines = [_INTRODUCTION]
    for title, bindings in sections.items():
        lines += ["", f"## {title}", "", "| Key | Action |", "|---|---|"]
        for binding in bindings:
            keys = " ".join(f"`{name}`" for name in (binding.key_display or "").split())
            lines.append(f"| {keys} | {binding.tooltip} |")
    return "\n".join(lines) + "\n"
