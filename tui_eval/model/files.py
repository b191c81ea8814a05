"""Reading users' files, within a size limit."""

import importlib.util
import json
import sys
import traceback
from pathlib import Path
from types import ModuleType

from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json, fingerprint
from tui_eval.model.values import parse_json

MAX_FILE_BYTES = 64 << 20


def read_text(path: Path, name: str) -> str:
    """`name` is what to call the file in a message."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1) if path.stat().st_size > MAX_FILE_BYTES else file.read()
        if len(data) > MAX_FILE_BYTES:
            raise UsageError([Problem(f"is larger than {MAX_FILE_BYTES >> 20} MB.", "Split it.", name)])
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UsageError([Problem(f"cannot be read: {error.strerror}.", "Check the path.", name)]) from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError([Problem("is not UTF-8 text.", "Save it as UTF-8.", name, line)]) from None


def json_lines(text: str, name: str, *, exact: bool = False) -> list[tuple[int, Json]]:
    """Each value of a JSON Lines text with its line number. Every broken line is reported."""
    values, problems = [], []
    # Not splitlines(): U+2028 may stand raw inside a string.
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                values.append((number, parse_json(line, exact=exact)))
            except ValueError as error:
                what = f"is not valid JSON: {getattr(error, 'msg', error)}."
                problems.append(Problem(what, "Write one whole JSON value on each line.", name, number))
    if problems:
        raise UsageError(problems)
    return values


def json_document(text: str, name: str, *, exact: bool = False) -> Json:
    """One JSON value, or JSON Lines as a list."""
    try:
        return parse_json(text, exact=exact)
    except ValueError as error:
        if getattr(error, "msg", "") == "Extra data":
            return [value for _, value in json_lines(text, name, exact=exact)]
        what = f"is not valid JSON: {getattr(error, 'msg', error)}."
        raise UsageError([Problem(what, "Correct it there.", name, getattr(error, "lineno", None))]) from None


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
