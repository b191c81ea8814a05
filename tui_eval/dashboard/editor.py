"""Opens a file at a line in the user's editor."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

from tui_eval.model.errors import UsageError

_FIX = "Set VISUAL or EDITOR to your editor's command."
_PLUS_LINE = (
    *("vi", "vim", "nvim", "view", "nvi", "vim.basic", "vim.tiny", "editor", "sensible-editor"),
    *("nano", "pico", "emacs", "emacsclient", "mg", "micro", "kak", "joe", "ne", "mcedit"),
)
_VS_CODE = ("code", "code-insiders", "codium", "cursor", "windsurf")
_JETBRAINS = ("idea", "pycharm", "charm", "webstorm", "goland")
# An editor with a window of its own must be told to wait, or the case would be rechecked before it is edited.
_ARGUMENTS = {
    **dict.fromkeys(_PLUS_LINE, ("+{line}", "{path}")),
    **dict.fromkeys(("gvim", "mvim"), ("-f", "+{line}", "{path}")),
    **dict.fromkeys(("hx", "helix"), ("{path}:{line}",)),
    **dict.fromkeys(("subl", "zed"), ("--wait", "{path}:{line}")),
    **dict.fromkeys(_VS_CODE, ("--wait", "--goto", "{path}:{line}")),
    **dict.fromkeys((*_JETBRAINS, "mate"), ("--wait", "--line", "{line}", "{path}")),
    "gedit": ("--wait", "+{line}", "{path}"),
    "kate": ("--block", "--line", "{line}", "{path}"),
}


def editor_command(path: Path, line: int) -> list[str]:
    """An editor that is not known gets only the path, since it might take anything else for a file."""
    chosen = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        words = shlex.split(chosen)
    except ValueError as error:
        raise UsageError(f"The editor's command cannot be read: {error}.", _FIX) from None
    templates = _ARGUMENTS.get(Path(words[0]).name, ("{path}",))
    # The path is absolute, so that it cannot be taken for an option.
    arguments = (each.format(path=path.absolute(), line=line) for each in templates)
    return [*words, *(each for each in arguments if each not in words)]


def run_editor(command: list[str]) -> str | None:
    """Waits for the editor. Returns why it could not be started, if so."""
    # Ctrl-C is meant for the editor. A handler, unlike ignoring the signal, is not inherited.
    handler = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        subprocess.run(command, check=False)
    except OSError as error:
        return f"The editor {command[0]} cannot be started: {error.strerror}. {_FIX}"
    finally:
        signal.signal(signal.SIGINT, handler)
    return None
