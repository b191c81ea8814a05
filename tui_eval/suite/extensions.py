"""Loads the golden queries and checks that a workspace's golden/*.py files register."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from tui_eval.importing import import_file
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.extensions import CustomCheck, GoldenQuery
from tui_eval.suite.source_hash import source_hash
from tui_eval.suite.validation import Problems


@dataclass
class Extensions:
    """The golden queries and custom checks that a workspace registers, by name."""

    queries: dict[str, GoldenQuery] = field(default_factory=dict)
    checks: dict[str, CustomCheck] = field(default_factory=dict)


def load_extensions(root: Path) -> Extensions:
    found = Extensions()
    problems = Problems()
    registered: dict[tuple[type, str], str] = {}
    hash_of = cache(source_hash)
    for path in sorted((root / "golden").glob("[!.]*.py")):
        name = path.relative_to(root).as_posix()
        with problems:
            for item in vars(import_file(path, name)).values():
                if isinstance(item, GoldenQuery):
                    found.queries[item.name] = item
                elif isinstance(item, CustomCheck):
                    found.checks[item.name] = replace(item, source_hash=hash_of(path, root))
                else:
                    continue
                source = item.function.__code__.co_filename
                if registered.setdefault((type(item), item.name), source) != source:
                    raise UsageError([Problem(f"{item.name} is registered twice.", "Rename one.", name)])
    problems.raise_any()
    return found
