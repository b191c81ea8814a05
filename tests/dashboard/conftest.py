import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.dashboard.driver import Driver
from tui_eval.operations.location import Location


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "TUI_EVAL_THEME", "TUI_EVAL_ASCII"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def dashboard(project, monkeypatch):
    """Opens the dashboard on a run of `project`, or of another folder."""
    monkeypatch.setattr("tui_eval.dashboard.app.TICK_SECONDS", 0.03)
    with ExitStack() as stack:
        yield lambda folder=project.root, **options: stack.enter_context(
            Driver(Location.of(folder), **options)
        )


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A folder with a run of the good release and then one of the faulty. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, "-m", "tui_eval", "demo", folder], check=True, capture_output=True)
    return folder
