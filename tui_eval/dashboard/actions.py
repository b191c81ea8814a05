"""What an operator can do to a run. Anything that may wait for the database's lock is done off the UI thread."""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.worker import Worker

from tui_eval.dashboard.lines import Piece
from tui_eval.dashboard.messages import Notice, ReviewForm
from tui_eval.model.errors import UsageError
from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run
from tui_eval.model.text import counted, money, one_line
from tui_eval.operations import amend, report
from tui_eval.operations.announce import announce
from tui_eval.operations.location import Location
from tui_eval.operations.work import Child
from tui_eval.store import cases, jobs, runners, runs
from tui_eval.store.database import Store

T = TypeVar("T")


class Actions:
    """The work behind the requests in `messages`. It tells the user how each went with a `Notice`."""

    def __init__(self, app: App[None], location: Location, store: Store, children: list[Child]) -> None:
        self._app = app
        self._location = location
        self._store = store
        """The UI thread's connection, which only reads."""
        self._children = children
        # One thread, so that requests reach the store in the order they were made.
        self._thread = ThreadPoolExecutor(1)
        self._watched = list(children)
        self._unstarted: set[Coroutine[Any, Any, None]] = set()

    def close(self) -> None:
        """Waits, so that no review is lost and no engine starts unseen."""
        self._thread.shutdown()
        for action in self._unstarted:
            action.close()

    def start(self, action: Coroutine[Any, Any, None]) -> Worker[None]:
        async def guarded() -> None:
            self._unstarted.remove(action)
            try:
                await action
            except (UsageError, OSError, sqlite3.Error) as error:
                self._say(str(error), "error")

        self._unstarted.add(action)
        return self._app.run_worker(guarded)

    def _say(self, text: str, severity: SeverityLevel = "information", seconds: float | None = None) -> None:
        self._app.post_message(Notice(text, severity, seconds))

    async def with_store(self, work: Callable[[Store], T]) -> T:
        def run() -> T:
            with self._location.store() as store:
                return work(store)

        done = asyncio.wrap_future(self._thread.submit(run))
        waiting = self._app.set_timer(1.5, lambda: self._say("Waiting for the database…"))
        try:
            return await asyncio.shield(done)
        finally:
            waiting.stop()

    async def _confirm(self, title: str, paragraphs: Sequence[Piece], yes: str) -> bool:
        from tui_eval.dashboard.dialogs import Confirm

        return bool(await self._app.push_screen_wait(Confirm(title, paragraphs, yes)))

    def launch(self, store: Store, run: Run, batch: int | None) -> None:
        if batch is None or jobs.remain(store, run.key, batch):
            child = Child(store, self._location, run, batch)
            self._children.append(child)
            self._watched.append(child)

    def report_failures(self) -> None:
        for child in [child for child in self._watched if not child.running]:
            self._watched.remove(child)
            if failure := child.failure:
                self._say(f"The runner stopped: {failure}", "error")

    async def rejudge(self, run: Run, rows: Sequence[CaseRow], started: Callable[[], None]) -> None:
        keys = [row.key for row in rows]
        plan = await self.with_store(lambda store: amend.plan_rejudge(store, run, keys))
        if not plan.cases:
            self._refuse(rows, "re-judged", amend.rejudge_obstacle(self._store, keys[0]))
            return
        if len(rows) > 1:
            cost = "The cost is unknown." if plan.cost is None else f"About {money(plan.cost)}."
            facts: list[Piece] = [
                (f"{counted(plan.calls, 'judge call')}, and more where they split. {cost}", "bold"),
                f"The frozen packages go to {' and '.join(run.spec.judges) or 'the judges'}. The agent is not asked.",
                _left_out(len(rows) - len(plan.cases)),
            ]
            if not await self._confirm(f"Re-judge {counted(len(plan.cases), 'case')}?", facts, "Re-judge"):
                return
        await self.with_store(
            lambda store: self.launch(store, run, amend.queue_rejudge(store, run, plan.cases))
        )
        able = set(plan.cases)
        self._say(f"Re-judging {named([row for row in rows if row.key in able])}.")
        started()

    async def rerun(
        self,
        run: Run,
        rows: Sequence[CaseRow],
        started: Callable[[], None],
        *,
        note: str = "",
        agreed: bool = False,
    ) -> None:
        """Runs the stored scenarios. A user who has already `agreed` is asked again only about a write."""

        def look(store: Store) -> tuple[list[CaseRow], int]:
            free = [row for row in rows if not amend.rerun_obstacle(store, row.key)]
            return free, sum(amend.may_have_written(store, row.key) for row in free)

        able, wrote = await self.with_store(look)
        if not able:
            self._refuse(rows, "run again", amend.rerun_obstacle(self._store, rows[0].key))
            return
        where = f" in {counted(wrote, 'case')}" if len(able) > 1 else ""
        warning = f"A write ran, or may have{where}. Running again may write again." if wrote else ""
        facts: list[Piece] = [
            f"This asks the agent on {run.spec.target} again, as a new attempt. Earlier attempts are kept, "
            "and a FAIL that then passes is flaky and stays FAIL.",
            (warning, "fail bold"),
            (note, "warn"),
            _left_out(len(rows) - len(able)),
        ]
        await self._refuse_other_commit(run)
        if (agreed and not wrote) or await self._confirm(f"Run {named(able)} again?", facts, "Run again"):
            keys = [row.key for row in able]
            await self.with_store(lambda store: self.launch(store, run, amend.queue_rerun(store, run, keys)))
            self._say(f"Running {named(able)} again.")
            started()

    async def new_run(self, earlier: Run, may_write: bool, started: Callable[[Run], None]) -> None:
        def launch(store: Store) -> tuple[Run, Sequence[str]]:
            from tui_eval.operations.again import start_again

            work = start_again(self._location, earlier)
            self.launch(store, work.run, None)
            return work.run, work.warnings

        warning = f"Some of its cases write to {earlier.spec.target}, if that is a sandbox."
        if may_write and not await self._confirm("Start a new run?", [warning], "Start"):
            return
        run, warnings = await self.with_store(launch)
        started(run)
        if warnings:
            self._say("; ".join(warnings), "warning")

    async def review(self, run: Run, row: CaseRow, form: ReviewForm, recorded: Callable[[], None]) -> None:
        standing = await self.with_store(lambda store: amend.review(self._location, store, run, row, *form))
        outcome = standing.finding.outcome if standing else form.verdict
        self._say(f"Review recorded: {row.info.id} is now {outcome}.")
        recorded()
        await self.with_store(lambda store: announce(self._location, store, run))

    async def promote(self, run: Run, row: CaseRow) -> None:
        def write(store: Store) -> Path:
            from tui_eval.operations.promote import promote

            return promote(self._location, store, run, row)

        path = await self.with_store(write)
        self._say(f"Wrote the scenario {path.absolute()}", seconds=30)

    async def pause_or_resume(self, run: Run) -> None:
        if run.state in ("running", "paused"):
            command: runners.Command | None = "pause" if run.state == "running" else None
            await self.with_store(lambda store: runners.tell(store, run.key, command))
        elif run.state in ("finished", "stopping"):
            self._say(f"There is nothing to pause or resume: the run is {run.state}.", "warning")
        elif run.spec.max_cost is not None and runs.cost(self._store, run.key).known >= run.spec.max_cost:
            self._say(f"The cost limit is spent. Raise it: tui-eval resume {run.id} --max-cost N", "warning")
        elif await self._confirm("Resume the run?", [_resuming(run)], "Resume"):
            await self._refuse_other_commit(run)
            await self.with_store(lambda store: self.launch(store, run, None))

    async def _refuse_other_commit(self, run: Run) -> None:
        def refuse(store: Store) -> None:
            from tui_eval.operations.resume import refuse_other_commit

            refuse_other_commit(self._location, store, run)

        await self.with_store(refuse)

    async def cancel(self, run: Run) -> None:
        if not run.live:
            self._say("There is nothing to cancel: the run is not live.", "warning")
        elif await self._confirm(
            "Cancel the run?",
            ["It stops for everyone who is watching. Results are kept, and it can be resumed."],
            "Cancel it",
        ):
            await self.with_store(lambda store: runners.tell(store, run.key, "cancel"))

    async def export(self, run: Run, row: CaseRow | None, typed: str) -> None:
        path = Path(os.path.expanduser(typed)).absolute()  # noqa: PTH111 - Path's own raises for an unknown user
        if path.resolve() == self._store.path:
            raise UsageError(f"{path} is the results database.", "Name another file.")
        if path.is_file() and not await self._confirm("Replace the file?", [f"{path} exists."], "Replace"):
            return

        format = report.FORMATS_BY_SUFFIX[path.suffix.lower()]

        def write(store: Store) -> str:
            if row and format == "json":
                report.write_json(cases.detail(store, row.key), path)
                return "the case"
            report.write_report(store, run.key, format, path)
            return "the run's report"

        what = await self.with_store(write)
        self._say(f"Wrote {what} to {path}", seconds=10)

    def _refuse(self, rows: Sequence[CaseRow], done: str, obstacle: str | None) -> None:
        if len(rows) == 1:
            start = f"{rows[0].info.id} cannot be {done}"
        else:
            start = f"None of the marked cases can be {done}. The first"
        self._say(f"{start}: {obstacle or 'it was busy a moment ago'}.", "warning")


def named(rows: Sequence[CaseRow]) -> str:
    return one_line(rows[0].info.id, 40) if len(rows) == 1 else counted(len(rows), "case")


def _resuming(run: Run) -> str:
    if not run.spec.origin.asks_agent:
        return "Its unfinished cases are scored from what is stored. The agent is not asked."
    return f"Its unfinished cases run against {run.spec.target}."


def _left_out(count: int) -> Piece:
    return (f"{counted(count, 'marked case')} cannot be, and will be left out." if count else "", "muted")
