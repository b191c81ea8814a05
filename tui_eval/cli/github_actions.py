"""Keeps foreign text from being read as a command by GitHub Actions, which looks for them in a job's log."""

import os
import re

# The runner takes `::` at the start of a line, and the older `##[` anywhere in one.
_COMMAND_START = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)


def is_running() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def defused(text: str) -> str:
    """One character of each command is spelled out, in a way that leaves JSON's meaning as it was."""
    if not is_running():
        return text
    return _COMMAND_START.sub(r"\1\\u003a", text).replace("##[", r"##\u005b")
