"""What a workspace's own Python may import."""

from tui_eval.model.extensions import Database, check, golden_query
from tui_eval.model.trace import ToolExecution, Trace, Turn

__version__ = "0.1.0"
__all__ = ["Database", "ToolExecution", "Trace", "Turn", "check", "golden_query"]
