"""Loads the golden queries and checks that a workspace's golden/*.py files register."""

import importlib.util
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.extensions import CustomCheck, GoldenQuery
from tui_eval.model.record import fingerprint
from tui_eval.suite.validation import Problems


@dataclass
class Extensions:
    queries: dict[str, GoldenQuery] = field(default_factory=dict)
    checks: dict[str, CustomCheck] = field(default_factory=dict)


def load_extensions(root: Path) -> Extensions:
    found, problems = Extensions(), Problems()
    registered: dict[tuple[type, str], str] = {}
    for path in sorted((root / "golden").glob("[!.]*.py")):
        name = path.relative_to(root).as_posix()
        with problems:
            for item in vars(import_file(path, name)).values():
                if isinstance(item, GoldenQuery):
                    found.queries[item.name] = item
                elif isinstance(item, CustomCheck):
                    found.checks[item.name] = item
                else:
                    continue
                source = item.function.__code__.co_filename
                if registered.setdefault((type(item), item.name), source) != source:
                    raise UsageError([Problem(f"{item.name} is registered twice.", "Rename one.", name)])
    problems.raise_any()
    return found


def import_file(path: Path, name: str) -> ModuleType:
    """A workspace's Python file, which may import the files beside it."""
    spec = importlib.util.spec_from_file_location(f"tui_eval_workspace_{fingerprint(str(path))}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise UsageError([Problem("is not a Python file.", "Check the path.", name)])
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None)
        raise UsageError(
            [Problem(f"{type(error).__name__}: {error}", "Correct it there.", name, line)]
        ) from None
    return module
