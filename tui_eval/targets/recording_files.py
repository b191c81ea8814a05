"""The files that recordings are read from."""

import glob
import re
import threading
from pathlib import Path

from tui_eval.files import is_file, json_document, read_text
from tui_eval.model.record import Json
from tui_eval.traces.conversations import Logged, split_log

WHOLE_FILE = "all"
"""The value of `conversation` that reads a file as one conversation."""
_STREAM_FIELD = re.compile(r"^data:", re.MULTILINE)
_MOST_BYTES_KEPT = 256 << 20


def is_glob(name: str, root: Path) -> bool:
    return any(sign in name for sign in "*?[") and not is_file(root / name)


def matching_files(name: str, root: Path) -> list[str]:
    """The files that a path or a glob names, as paths from `root`."""
    names = glob.glob(name, root_dir=root, recursive=True) if is_glob(name, root) else [name]  # noqa: PTH207
    return sorted({Path(each).as_posix() for each in names if is_file(root / each)})


def read_log(path: Path, name: str) -> Json:
    """JSON, JSON Lines or a captured stream of events. Messages call the file `name`."""
    text = read_text(path, name)
    if not text.lstrip().startswith(("[", "{")) and _STREAM_FIELD.search(text):
        from tui_eval.targets.sse import captured_events

        return captured_events(text)
    return json_document(text, name)


class _ParsedLogs:
    """The latest files of many conversations. The loader and then each of their cases ask for them."""

    def __init__(self) -> None:
        self._kept: dict[Path, tuple[tuple[int, int], dict[str, Logged]]] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def conversations_in(self, path: Path, name: str) -> dict[str, Logged]:
        if not is_file(path):
            return split_log(read_log(path, name))
        status = path.stat()
        version = (status.st_size, status.st_mtime_ns)
        with self._lock:
            if path in self._kept and self._kept[path][0] == version:
                return self._kept[path][1]
            found = split_log(read_log(path, name))
            if path in self._kept:
                self._forget(path)
            if len(found) > 1:
                self._kept[path] = (version, found)
                self._bytes += status.st_size
            while self._bytes > _MOST_BYTES_KEPT:
                self._forget(next(iter(self._kept)))
            return found

    def _forget(self, path: Path) -> None:
        (size, _), _ = self._kept.pop(path)
        self._bytes -= size


conversations_in = _ParsedLogs().conversations_in
