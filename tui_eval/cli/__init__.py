"""Argument parsing and exit codes. Commands import what they need when they run."""

import sqlite3
import sys

from tui_eval.cli.console import flush_streams, prepare_streams, say
from tui_eval.cli.exit_codes import HOLD, USAGE
from tui_eval.exiting import exit_if_stuck, replace_abrupt_exit_code
from tui_eval.startup import tune_process


def main() -> None:
    """Runs the command as the whole life of this process."""
    replace_abrupt_exit_code(HOLD)
    try:
        run_command()
    except SystemExit as ending:
        flush_streams()
        exit_if_stuck(ending.code if isinstance(ending.code, int) else HOLD)
        raise


def run_command() -> None:
    """Runs the command in `sys.argv`, and raises SystemExit with its code."""
    tune_process()
    from tui_eval.cli import (  # noqa: F401 - importing adds their commands
        artifacts,
        authoring,
        chat,
        comparing,
        datasets,
        demo,
        monitor,
        mutate,
        recording,
        release,
        results,
        running,
        sharing,
        tasks,
    )
    from tui_eval.cli.app import app
    from tui_eval.model.errors import StoreError, UsageError
    from tui_eval.model.text import printable

    prepare_streams()
    try:
        app(prog_name="tui-eval")
    except UsageError as error:
        say(printable(str(error)), error=True)
        sys.exit(USAGE)
    except (StoreError, sqlite3.Error) as error:
        say(
            f"The results database failed: {error}.\n"
            "  If the file is intact, what was shown is saved: mend the cause and run `tui-eval resume`."
            " Otherwise start a new run.",
            error=True,
        )
        sys.exit(HOLD)
    except BrokenPipeError:  # Whoever read the output has seen enough.
        sys.exit(HOLD)
    except (SystemExit, KeyboardInterrupt):
        raise
    except BaseException:
        # Python's own exit code for a crash is 1, which would read as BLOCK.
        sys.excepthook(*sys.exc_info())
        sys.exit(HOLD)
