"""One reader for each format, shared by live and recorded targets."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Literal

from tui_eval.model.record import Json
from tui_eval.model.trace import ToolExecution, Trace
from tui_eval.model.user_patterns import UserPattern
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.content import TraceError

Format = Literal[
    "pi", "openai", "responses", "anthropic", "ag_ui", "langchain", "adk", "a2a", "ai_sdk", "otel"
]
"""Each names a module here with `read(data, builder)`."""

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)
"""What a reader raises when the data has another shape than its format's."""

__all__ = ["MALFORMED", "Format", "TraceError", "read_trace"]


def read_trace(
    format: Format, data: Json, tool_error_pattern: str | None = None, waiting: Sequence[ToolExecution] = ()
) -> Trace:
    """`waiting` has the calls that an earlier reply paused before, whose results this one may hold."""
    read: Callable[[Json, TraceBuilder], None] = import_module(f"{__name__}.{format}").read
    builder = TraceBuilder(UserPattern(tool_error_pattern) if tool_error_pattern else None)
    builder.await_results(waiting)
    try:
        read(data, builder)
        return builder.build()
    except MALFORMED as error:
        what = f"{error} is missing" if isinstance(error, KeyError) else "a value has the wrong type"
        raise TraceError(f"not a transcript in the {format} format: {what}") from error
    finally:
        builder.discard()
