"""What a workspace's own Python may import."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tui_eval.model.extensions import Database, check, golden_query
    from tui_eval.model.trace import ToolExecution, Trace, Turn

__version__ = "0.1.0"
__all__ = ["Database", "ToolExecution", "Trace", "Turn", "check", "golden_query"]


def __getattr__(name: str) -> object:
    """On first use, so that `--help` does not pay for them."""
    if name not in __all__:
        raise AttributeError(name)
    module = "trace" if name in ("ToolExecution", "Trace", "Turn") else "extensions"
    return getattr(import_module(f"tui_eval.model.{module}"), name)
