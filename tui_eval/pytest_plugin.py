"""The entry point that pytest loads in every session. It imports nothing more until its option is given."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tui-eval")
    group.addoption(
        "--tui-eval", metavar="DIR", help="Run this tui-eval workspace, with each case as a test."
    )
    group.addoption(
        "--tui-eval-target",
        metavar="NAME",
        help="Test this target, instead of the first that can run each case.",
    )
    group.addoption("--tui-eval-no-judge", action="store_true", help="Ask no judge.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tui_eval") is not None:
        from tui_eval.api.pytest_session import WorkspacePlugin

        config.pluginmanager.register(WorkspacePlugin(config))
