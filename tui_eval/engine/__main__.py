"""The child process that does a dashboard's work: CONFIG DATABASE RUN RUNNER [BATCH]."""

import os
import sys
from pathlib import Path

from tui_eval.exiting import exit_if_stuck
from tui_eval.model.errors import StoreError, UsageError
from tui_eval.startup import tune_process


def main(config: str, database: str, run_key: str, runner: str, batch: str | None = None) -> None:
    from tui_eval.engine.backlog import dependencies_of, services_for
    from tui_eval.engine.late_masking import LateMasking
    from tui_eval.engine.process import run_to_end
    from tui_eval.engine.runner import Runner
    from tui_eval.store import jobs, runners, runs
    from tui_eval.store.database import Store
    from tui_eval.suite.workspace import Workspace

    with Store(Path(database)) as store:
        store.masking = LateMasking(store, Path(config))
        run = runs.get(store, int(run_key))
        batch_key = int(batch) if batch else None
        try:
            needs = dependencies_of(store, run, batch_key)
            services = services_for(store, run, Workspace(Path(config)), needs)
        except UsageError as error:
            reason = " ".join(str(error).split())
            with store.writing():
                runners.retire(store, run.key, int(runner))
                if batch_key:
                    jobs.withdraw(store, run.key, batch_key)
                else:
                    runs.set_stop_reason(store, run.key, reason)
            sys.exit(reason)
        if hasattr(os, "nice"):
            os.nice(5)  # The dashboard's keypresses come before cases.
        run_to_end(lambda: Runner(store, run, int(runner), services, batch_key), follow_stdin=True)


if __name__ == "__main__":
    tune_process()
    try:
        main(*sys.argv[1:])
    except StoreError as failure:
        sys.exit(str(failure))
    exit_if_stuck(0)
