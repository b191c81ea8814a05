"""Shows work as it is done: in the dashboard on a terminal, and as plain lines elsewhere."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tui_eval.cli import github_actions
from tui_eval.cli.console import lending_streams, on_terminal, say, tell_github
from tui_eval.cli.exit_codes import INTERRUPTED
from tui_eval.cli.next_command import next_command
from tui_eval.model.result import CaseInfo, Standing
from tui_eval.model.run import EXIT_CODES, Run
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.report import write_report
from tui_eval.presentation.runs import last_full_run
from tui_eval.reports import plain, problem_lines
from tui_eval.store import cases, runs
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.operations.work import Child, Work

_STOPPING = "Stopping once the requests in flight have finished. Ctrl-C abandons them."


class _ProgressPrinter:
    """A listener that prints each new problem as it becomes known, and a sign of life in between."""

    def __init__(self, location: Location, store: Store, run: Run) -> None:
        self._lines = problem_lines.ProblemLines(store, run, location.config.parent)
        self._stream = sys.stdout  # A Python agent may redirect `sys.stdout` while it works.
        self._known: dict[str, CaseInfo] = {}
        for row in cases.rows(store, run.key):
            self._known[row.info.id] = row.info
            if row.standing:
                self._lines.count_as_done(row.info.id)

    def __call__(self, case_id: str, standing: Standing) -> None:
        # A queue's jobs may have been added since the work began.
        info = self._known.get(case_id) or CaseInfo(id=case_id)
        self._print(self._lines.add(info, standing))
        self._print(self._lines.progress())

    def finish(self) -> None:
        self._print(self._lines.gathered())

    def _print(self, lines: Iterable[str]) -> None:
        for line in lines:
            print(github_actions.defused(line), file=self._stream, flush=True)


def carry_out(work: "Work", *, no_tui: bool, json_file: Path | None, temporary: bool = False) -> int:
    """Returns the exit code. No next command is suggested for a workspace that is `temporary`."""
    began = time.time()
    json_file = json_file.absolute() if json_file else None  # A Python agent may change the current folder.
    for warning in work.warnings:
        say(f"warning: {one_line(warning)}", error=True)
    with work.location.store() as store:
        if on_terminal() and not no_tui:
            interrupted = show_dashboard(
                work.location, store, work.run, [work.start_child(store)], follow=False
            )
            list_problems(work.location, store, work.run)
        else:
            say(plain.opening(store, work.run))
            if not work.batch:
                list_problems(work.location, store, work.run)
            interrupted = work_in_lines(work, store)
        code = conclude(work.location, store, work.run, json_file, began, temporary=temporary)
        return INTERRUPTED if interrupted and runs.get(store, work.run.key).state != "finished" else code


def work_in_lines(work: "Work", store: Store) -> bool:
    """Returns whether it was interrupted."""
    with lending_streams():
        printer = _ProgressPrinter(work.location, store, work.run)
        try:
            return work.do_here(store, printer, lambda: say(_STOPPING, error=True))
        finally:
            printer.finish()


def annotate(location: Location, store: Store, run: Run) -> None:
    if github_actions.is_running():
        from tui_eval.reports.annotations import annotations

        for command in annotations(store, run, location.config.parent):
            tell_github(command)


def conclude(
    location: Location,
    store: Store,
    run: Run,
    json_file: Path | None = None,
    began: float | None = None,
    *,
    temporary: bool = False,
) -> int:
    with store.reading():
        run = runs.get(store, run.key)
        annotate(location, store, run)
        suggest = None if temporary else partial(next_command, location, run)
        for line in plain.closing(store, run, began, suggest):
            say(line)
        if json_file:
            write_report(store, run.key, "json", json_file)
        return EXIT_CODES[runs.summary(store, run).verdict]


def watch_run(location: Location, reference: str | None) -> None:
    """Without a reference, it shows the last full run."""
    with location.store() as store:
        run = last_full_run(store) if reference is None else runs.resolve(store, reference)
        if on_terminal():
            show_dashboard(location, store, run, [], follow=reference in (None, "latest"))
            return
        if reference is None and (latest := runs.resolve(store, "latest")).key != run.key:
            say(
                f"A newer run, {latest.id}, tests only some of these cases. `tui-eval watch latest` shows it."
            )
        say(plain.opening(store, run))
        workspace = location.config.parent
        for line in problem_lines.follow(
            store, run, workspace, lambda: runs.get(store, run.key).live, time.sleep
        ):
            say(line)
        conclude(location, store, run)


def list_problems(location: Location, store: Store, run: Run) -> None:
    for line in problem_lines.worst_first(store, run, location.config.parent):
        say(line)


def show_dashboard(
    location: Location, store: Store, run: Run, children: "list[Child]", *, follow: bool
) -> bool:
    """Returns whether it was left while its own work was still going on."""
    from tui_eval.dashboard import show

    with supervising(children):
        show(location, run, children, follow=follow)
        return any(child.running for child in children)


@contextmanager
def supervising(children: "list[Child]") -> Iterator[None]:
    """Stops those that are still running at the end, and waits for them."""
    try:
        yield
    finally:
        running = [child for child in children if child.running]
        for child in running:
            child.stop()
        if running:
            say(_STOPPING, error=True)
        for child in running:
            child.wait()
