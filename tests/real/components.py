"""Finds the real programs that `.ci/install-NAME` installs."""

import os
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".ci" / "tools"


def is_required(component):
    return component in os.environ.get("TUI_EVAL_REQUIRE", "").split()


def installed(component, file):
    """The path of a component's file. Without it the test skips, or fails if the component is required."""
    path = TOOLS / component / file
    if not path.exists():
        give_up = pytest.fail if is_required(component) else pytest.skip
        give_up(f"{component} is not installed; run .ci/install-{component}")
    return path
