"""How agents are reached. A type is one module here, with `Options` and `connect`, named in `TYPES`."""

from importlib import import_module
from pathlib import Path

from tui_eval.model.config import TargetSettings
from tui_eval.redaction import Masker
from tui_eval.targets.base import Connection

TYPES = (
    "http",
    "pi_gateway",
    "ag_ui",
    "langgraph",
    "adk",
    "a2a",
    "ai_sdk",
    "python",
    "mcp",
    "task_api",
    "recorded",
)


def options_of(type_name: str) -> type[TargetSettings]:
    options: type[TargetSettings] = import_module(f"{__name__}.{type_name}").Options
    return options


def connect(options: TargetSettings, root: Path, masker: Masker) -> Connection:
    """Sends nothing yet. Tokens that the target is handed later are added to `masker`."""
    target: Connection = import_module(f"{__name__}.{options.type}").connect(options, root, masker)
    return target
