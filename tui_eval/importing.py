"""Importing a workspace's own Python."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from tui_eval.model.errors import Problem, UsageError, described
from tui_eval.model.record import fingerprint


def import_file(path: Path, name: str) -> ModuleType:
    """Import a workspace's Python file, which may in turn import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"tui_eval_workspace_{fingerprint(str(path))}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UsageError([Problem("is not a Python file.", "Check the path.", name)])
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except KeyboardInterrupt:  # Somebody has tired of a slow import.
        raise
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None)
        raise UsageError([Problem(described(error), "Correct it there.", name, line)]) from None
    return module
