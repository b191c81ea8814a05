"""What a workspace's own Python, and a program that runs a workspace, may import."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_eval.api.messages import RunError, RunOptions, RunWarning
    from tui_eval.api.running import arun, run
    from tui_eval.model.extensions import Database, check, golden_query
    from tui_eval.model.trace import ToolExecution, Trace, Turn
    from tui_eval.reports.model import CaseReport, RunReport

__version__ = "0.2.0"
__all__ = [
    "CaseReport",
    "Database",
    "RunError",
    "RunOptions",
    "RunReport",
    "RunWarning",
    "ToolExecution",
    "Trace",
    "Turn",
    "arun",
    "check",
    "golden_query",
    "run",
]
_MODULES = {
    "api.messages": ("RunError", "RunOptions", "RunWarning"),
    "api.running": ("arun", "run"),
    "model.extensions": ("Database", "check", "golden_query"),
    "model.trace": ("ToolExecution", "Trace", "Turn"),
    "reports.model": ("CaseReport", "RunReport"),
}


def __getattr__(name: str) -> object:
    """On first use, so that `--help` does not pay for them."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"tui_eval.{module}"), name)
    raise AttributeError(name)
