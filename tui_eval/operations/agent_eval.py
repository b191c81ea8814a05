"""Runs a task golden set that has no workspace, in a temporary one."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tui_eval.files import read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.settings import valid_url
from tui_eval.model.substitution import literal
from tui_eval.operations.location import CONFIG_NAME, Location


@contextmanager
def task_workspace(
    base_url: str, token_files: Mapping[str, Path | None], timeout: float, database: Path | None
) -> Iterator[Location]:
    """`token_files` is by step. Tokens go by the environment, so that no new file holds them."""
    try:
        target = {"type": "task_api", "base_url": literal(valid_url(base_url)), "timeout": timeout}
    except ValueError:
        raise UsageError("--base-url is not a URL.", "Start it with http:// or https://.") from None
    missing = [f"--{step}-token-file" for step, file in token_files.items() if file is None]
    if 0 < len(missing) < len(token_files):
        raise UsageError(
            f"{' and '.join(missing)} must be given too.", "Give all three token files, or none."
        )
    for step, file in token_files.items():
        if file:
            variable = f"TUI_EVAL_{step.upper()}_TOKEN"
            os.environ[variable] = _read_token(file)
            target[f"{step}_token"] = f"${{env.{variable}}}"
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, CONFIG_NAME)
        config.write_text(json.dumps({"targets": {"tasks": target}}, ensure_ascii=False), encoding="utf-8")
        yield Location.of(config, database)


def _read_token(file: Path) -> str:
    words = read_text(file, str(file)).split()
    if len(words) != 1:
        raise UsageError(
            [Problem("does not hold one token.", "Put the token in it, and nothing else.", str(file))]
        )
    return words[0]
