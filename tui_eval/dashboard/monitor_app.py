"""The application for a monitor. Runs and cases open on top of its matrix, so the watch never ends."""

from collections.abc import Callable
from dataclasses import replace

from textual.await_complete import AwaitComplete

from tui_eval.dashboard.app import Dashboard
from tui_eval.dashboard.monitor_view import MonitorView
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.screens.monitor import MonitorScreen, VisitedRunScreen
from tui_eval.model.monitor import Status
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.child import MonitorChild
from tui_eval.operations.work import Child
from tui_eval.store import runs

Narrator = Callable[[Status], str | None]
"""Is shown each status, and may return something to tell the user."""
_NARRATION_SECONDS = 8


class MonitorDashboard(Dashboard):
    """The dashboard of one monitor. Its own session is on the last round, for the history and the overviews."""

    def __init__(
        self,
        location: Location,
        run: Run,
        children: list[Child],
        monitor: int,
        loop: MonitorChild | None = None,
        narrator: Narrator | None = None,
    ) -> None:
        """`loop` is the monitor's process, if this dashboard started it."""
        super().__init__(location, run, children, follow=False)
        self._monitor_process = loop
        self._narrator = narrator
        self.watched = MonitorView(self.store, monitor)
        self._last_seen = self.watched.shown_state

    def get_default_screen(self) -> BaseScreen:
        return MonitorScreen(self.session, self.watched)

    def tick(self) -> None:
        changed = self.view.poll()
        changed |= self.watched.poll()
        # A loop that has died leaves the screen up, so that it rings and says STALE.
        if self._monitor_process and self.watched.status.monitor.stopped_at and not self._chatting:
            self.exit()
            return
        self._keep_to_last_round()
        changed |= self._poll_visited_run()
        self.actions.report_failures()
        self._warn_of_masking()
        if changed:
            self.redraw()
        self.sound_alarm()
        if self._narrator and (text := self._narrator(self.watched.status)):
            self.say(text, seconds=_NARRATION_SECONDS)

    def _keep_to_last_round(self) -> None:
        """A screen on top may be showing the session's run, so that stays while it is stored."""
        if self._chatting or (len(self.screen_stack) > 1 and not self.view.deleted):
            return
        last = self.watched.status.last_round
        run = self.view.run
        if last and last.run_id != run.id:
            run = runs.by_id(self.store, last.run_id) or run
        if run is self.view.run and self.view.deleted:
            run = runs.recent(self.store, 1)[0]
        if run is not self.view.run:
            self._close_screens()
            self.session.view = RunView(self.store, run)

    def _close_screens(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()

    def pop_screen(self) -> AwaitComplete:
        """Back at the matrix the reader has seen the state, even if they leave it before the next tick."""
        popped = super().pop_screen()
        self._tell_over_other_screens(self.watched.shown_state)
        return popped

    def sound_alarm(self) -> None:
        state = self.watched.shown_state
        monitor = self.watched.status.monitor
        self.alarm.show(state, f"{monitor.target} {monitor.version or ''}".strip())
        self._tell_over_other_screens(state)

    def _tell_over_other_screens(self, state: str) -> None:
        """An open round keeps its old verdict, so the news stays for as long as it is true."""
        if len(self.screen_stack) == 1:
            self._last_seen = state
        news = (
            f"The monitor is now {state}. {self.watched.advice.action}." if state != self._last_seen else ""
        )
        session = self.session_in_sight
        if news != session.monitor_news:
            session.monitor_news = news
            self.redraw()
            if news and not isinstance(self.screen, BaseScreen):
                self.say(news, "error")

    def open_run(self, run: Run) -> None:
        if runs.by_id(self.store, run.id) is None:
            self.say(f"Run {run.id} has been deleted.", "warning")
            return
        self._close_screens()
        self.push_screen(VisitedRunScreen(replace(self.session, view=RunView(self.store, run))))

    def action_latest(self) -> None:
        self._close_screens()

    def action_new_run(self) -> None:
        self.say("The monitor starts its rounds by itself.")

    def why_not_to_leave(self) -> tuple[str, str] | None:
        if self._monitor_process and self._monitor_process.running:
            return (
                "Stop monitoring?",
                "Quitting stops the monitor, so nothing is checked and no alert is sent.",
            )
        return super().why_not_to_leave()
