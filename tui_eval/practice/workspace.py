"""The user's copy of the example workspace."""

import re
import shutil
from pathlib import Path
from zoneinfo import ZoneInfo

from tui_eval.files import read_text
from tui_eval.model.errors import UsageError
from tui_eval.suite.example import example_folder

HOST = "127.0.0.1"
CONFIG = "tui-eval.yaml"
FOLDERS = ("scenarios", "golden", "rubrics", "data")
DEPLOY_SCRIPT = "scripts/deploy.py"
# This comment marks a config as a copy of the example, and says which of its addresses are ours.
_MARK = re.compile(rf"^# Practice system: http://({re.escape(HOST)}:\d+)", re.MULTILINE)


def write_workspace(folder: Path, port: int) -> None:
    """Add the example's files that `folder` lacks, and point its config at `port`. Edits are kept."""
    _, address = _read_config(folder)
    example = example_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        sources = [path for name in FOLDERS for path in (example / name).rglob("*")]
        for source in (*sources, example / DEPLOY_SCRIPT):
            copy = folder / source.relative_to(example)
            if source.is_file() and not _is_generated(source) and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
        for name in ("release.yaml", CONFIG):
            file = folder / name
            draft = folder / f".{name}.new"
            text = read_text(file if file.exists() else example / name, name)
            old = address if file.exists() else _read_config(example)[1]
            draft.write_bytes(re.sub(rf"{re.escape(old)}\b", f"{HOST}:{port}", text).encode())
            if file.exists():
                shutil.copymode(file, draft)
            draft.replace(file)
    except OSError as error:
        raise UsageError(f"Cannot write the example workspace: {error}.", "Choose another folder.") from error


def workspace_timezone(folder: Path) -> ZoneInfo:
    import yaml

    config, _ = _read_config(folder)
    try:
        return ZoneInfo(yaml.load(config, yaml.BaseLoader)["timezone"])
    except (yaml.YAMLError, LookupError, TypeError, ValueError, OSError) as error:
        raise UsageError(
            f"{folder / CONFIG}: the practice system cannot read its timezone.",
            "Run `tui-eval check` in that folder, or delete the file to get a new one.",
        ) from error


def _read_config(folder: Path) -> tuple[str, str]:
    """The config that `folder` has or will get, and the practice system's address in it."""
    path = folder / CONFIG
    config = read_text(path if path.exists() else example_folder() / CONFIG, str(path))
    mark = _MARK.search(config)
    if not mark:
        raise UsageError(f"{path} belongs to another workspace.", "Give the demo a new or empty folder.")
    return config, mark[1]


def _is_generated(path: Path) -> bool:
    return any(path.match(pattern) for pattern in ("*.db", "*.db-*", "*.pyc"))
