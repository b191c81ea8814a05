"""Other people's data sets, which the repository does not carry."""

import os
from pathlib import Path

import pytest


def public_file(name):
    default = Path(__file__).parents[3] / "shared" / "data" / "public"
    path = Path(os.environ.get("TUI_EVAL_PUBLIC_DATA", default)) / name
    if not path.is_file():
        pytest.skip(f"{name} is not in the folder that TUI_EVAL_PUBLIC_DATA names")
    return path
