"""A fingerprint of a workspace's Python file and of the workspace's other files that it imports."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_eval.model.record import fingerprint


def source_hash(path: Path, root: Path) -> str:
    sources: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        # What cannot be read or parsed cannot have been imported either.
        with suppress(OSError, SyntaxError, ValueError):
            if file not in sources:
                sources[file] = file.read_bytes()
                waiting += _imported(sources[file], [file.parent, path.parent, root])
    return fingerprint([source.hex() for _, source in sorted(sources.items())])


def _imported(source: bytes, folders: Sequence[Path]) -> Iterator[Path]:
    """A package counts whole."""
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    for name in {module.partition(".")[0] for module in modules}:
        for folder in folders:
            yield folder / f"{name}.py"
            yield from (folder / name).rglob("*.py")
