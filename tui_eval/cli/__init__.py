"""Argument parsing and exit codes. Commands import what they need when they run."""

import os
import sqlite3
import sys

from tui_eval.cli.exit_codes import HOLD, USAGE
from tui_eval.startup import tune_process


def main() -> None:
    tune_process()
    from tui_eval.cli import (  # noqa: F401 - importing adds their commands
        artifacts,
        authoring,
        comparing,
        datasets,
        demo,
        release,
        results,
        running,
        sharing,
        tasks,
    )
    from tui_eval.cli.app import app
    from tui_eval.model.errors import StoreError, UsageError
    from tui_eval.model.text import printable

    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="tui-eval")
    except UsageError as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(USAGE)
    except (StoreError, sqlite3.Error) as error:
        print(
            f"The results database failed: {error}.\n  What was shown is saved. Once that is mended, run `tui-eval resume`.",
            file=sys.stderr,
        )
        sys.exit(HOLD)
    except BrokenPipeError:  # Whoever read the output has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(HOLD)
    except Exception:
        # Python's own exit code for a crash is 1, which would read as BLOCK.
        sys.excepthook(*sys.exc_info())
        sys.exit(HOLD)
