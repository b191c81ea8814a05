"""Shows work as it is done: in the dashboard on a terminal, and as plain lines elsewhere."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from tui_eval.cli.console import lending_streams, on_terminal, say
from tui_eval.cli.exit_codes import INTERRUPTED
from tui_eval.model.result import Standing
from tui_eval.model.run import EXIT_CODES, Run
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.report import write_report
from tui_eval.presentation.baseline import baseline_outcomes
from tui_eval.reports import plain
from tui_eval.store import runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import change_since

if TYPE_CHECKING:
    from tui_eval.operations.work import Child, Work

_STOPPING = "Stopping once the requests in flight have finished. Ctrl-C abandons them."
_PROGRESS_EVERY = 30


class _ProgressPrinter:
    """A listener that prints each problem as it becomes known, and a sign of life in between."""

    def __init__(self, store: Store, run: Run) -> None:
        self._before = baseline_outcomes(store, run)
        self._done = 0
        self._stream = sys.stdout  # A Python agent may redirect `sys.stdout` while it works.
        self._spoke_at = time.monotonic()

    def __call__(self, case_id: str, standing: Standing) -> None:
        self._done += 1
        line = plain.result_line(
            case_id, standing, change_since(self._before, case_id, standing.finding.outcome)
        )
        if line or time.monotonic() - self._spoke_at > _PROGRESS_EVERY:
            print(line or f"... {self._done:,} done", file=self._stream, flush=True)
            self._spoke_at = time.monotonic()


def carry_out(work: "Work", *, no_tui: bool, json_file: Path | None) -> int:
    """Returns the exit code."""
    began = time.time()
    json_file = json_file.absolute() if json_file else None  # A Python agent may change the current folder.
    for warning in work.warnings:
        say(f"warning: {one_line(warning)}", error=True)
    with work.location.store() as store:
        if on_terminal() and not no_tui:
            interrupted = show_dashboard(
                work.location, store, work.run, [work.start_child(store)], follow=False
            )
            list_problems(store, work.run)
        else:
            say(plain.opening(store, work.run))
            if not work.batch:
                list_problems(store, work.run)
            interrupted = work_in_lines(work, store)
        code = conclude(store, work.run, json_file, began)
        return INTERRUPTED if interrupted and runs.get(store, work.run.key).state != "finished" else code


def work_in_lines(work: "Work", store: Store) -> bool:
    """Returns whether it was interrupted."""
    with lending_streams():
        return work.do_here(store, _ProgressPrinter(store, work.run), lambda: say(_STOPPING, error=True))


def conclude(store: Store, run: Run, json_file: Path | None = None, began: float | None = None) -> int:
    with store.reading():
        run = runs.get(store, run.key)
        for line in plain.closing(store, run, began):
            say(line)
        if json_file:
            write_report(store, run.key, "json", json_file)
        return EXIT_CODES[runs.summary(store, run).verdict]


def watch_run(location: Location, reference: str) -> None:
    with location.store() as store:
        run = runs.resolve(store, reference)
        if on_terminal():
            show_dashboard(location, store, run, [], follow=reference == "latest")
            return
        say(plain.opening(store, run))
        for line in plain.follow(store, run, lambda: runs.get(store, run.key).live, time.sleep):
            say(line)
        conclude(store, run)


def list_problems(store: Store, run: Run) -> None:
    for line in plain.follow(store, run, lambda: False, time.sleep):
        say(line)


def show_dashboard(
    location: Location, store: Store, run: Run, children: "list[Child]", *, follow: bool
) -> bool:
    """Returns whether it was left while its own work was still going on."""
    from tui_eval.dashboard import show

    try:
        show(location, run, children, follow=follow)
    finally:
        running = [child for child in children if child.running]
        for child in running:
            child.stop()
        if running:
            say(_STOPPING, error=True)
        for child in running:
            child.wait()
    return bool(running)
