"""The application: it tails the store, and hands each change to the screen on top."""

import gc
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import SystemCommand
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.worker import Worker

from tui_eval.dashboard import messages, theme
from tui_eval.dashboard.actions import Actions
from tui_eval.dashboard.alarm import Alarm
from tui_eval.dashboard.keys import key
from tui_eval.dashboard.overviews import OVERVIEWS
from tui_eval.dashboard.panes import banner
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.screens.base import BaseScreen
from tui_eval.dashboard.screens.case_keys import CaseKeysScreen
from tui_eval.dashboard.screens.run import RunScreen
from tui_eval.dashboard.session import Session
from tui_eval.dashboard.themed_app import ThemedApp
from tui_eval.dashboard.version_watch import VersionWatch
from tui_eval.model.run import Run
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.work import Child
from tui_eval.presentation.runs import is_narrower
from tui_eval.store import runs

if TYPE_CHECKING:
    from tui_eval.dashboard.editing import Editing

TICK_SECONDS = 0.2
_MOST_NEW_RUNS = 200
"""How many runs may start between two ticks without one being missed."""


def _freeze_what_is_in_use() -> None:
    """Spares later collections a run's many rows. Frozen garbage would stay for good, so it is collected first."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def _prepare_for_opening_a_case() -> None:
    """These imports would delay the first paint, or else the first Enter. A live run needs the CPU itself."""
    import tui_eval.dashboard.markdown
    import tui_eval.dashboard.screens.case  # noqa: F401


class Dashboard(ThemedApp[None]):
    """The application for runs. It hands a `Session` down to its screens, and acts on their messages."""

    BINDINGS = [key("ctrl+c", "leave", "Quit"), key("ctrl+p", "command_palette", "Commands")]

    def __init__(self, location: Location, run: Run, children: list[Child], *, follow: bool) -> None:
        super().__init__()
        self.location = location
        self.children_started = children
        self._follow = follow
        self.store = location.store()
        newest = runs.latest(self.store)[0] if follow else runs.recent(self.store, 1)[0]
        self.session = Session(location, RunView(self.store, run))
        if follow and newest.key != run.key:
            self.session.newer_run = newest
        self.alarm = Alarm(self)
        self._versions = VersionWatch(location)
        self._to_follow: Run | None = None
        self._starting: Worker[None] | None = None
        self._edit: Worker[None] | None = None
        self._age = banner.age(run)
        self.actions = Actions(self, location, self.store, children)
        self._newest_key = newest.key
        self._data_version = 0
        self._warned_of_masking = False
        self._chatting = False
        """While it is set, no screen may be closed from under the text that is being typed."""
        self._leaving: Screen[Any] | None = None

    @property
    def view(self) -> RunView:
        return self.session.view

    def close(self) -> None:
        self.actions.close()
        self.store.close()

    def get_default_screen(self) -> BaseScreen:
        self.run_screen = RunScreen(self.session)
        return self.run_screen

    def on_mount(self) -> None:
        self.set_interval(TICK_SECONDS, self.tick)
        self.call_after_refresh(self.sound_alarm)

    def on_unmount(self) -> None:
        self.alarm.restore_title()

    def tick(self) -> None:
        changed = self.view.poll()
        if self.view.deleted and not self._chatting:
            self.say(f"Run {self.view.run.id} has been deleted. This is the latest.", "warning")
            self.open_run(runs.recent(self.store, 1)[0])
        changed |= self._poll_visited_run()
        self.actions.report_failures()
        self._warn_of_masking()
        if (version := self.store.data_version) != self._data_version:
            self._data_version = version
            changed |= self._look_for_newer_run()
        if self._to_follow and self._follow and self._free_to_follow():
            self._show(self._to_follow)
        changed |= self._note_age_and_version()
        if changed or self.view.run.live:
            self.redraw()
        self.sound_alarm()
        if not self.view.run.live:
            _prepare_for_opening_a_case()

    def sound_alarm(self) -> None:
        run = self.view.run
        # A run is stored a moment before its runner starts, and that is no HOLD.
        is_starting = (
            run.state == "stopped" and not run.stop_reason and not any(self.view.summary.counts.values())
        )
        state = "RUNNING" if is_starting else self.view.headline.state
        self.alarm.show(state, f"{run.spec.target} {run.version or ''}".strip())

    def _note_age_and_version(self) -> bool:
        """Returns whether either has changed."""
        before = (self._age, self.session.deployed)
        self._age = banner.age(self.view.run)
        self.session.deployed = self._versions.other_version(self.view.run)
        return before != (self._age, self.session.deployed)

    @property
    def session_in_sight(self) -> Session:
        """A case that is opened from the matrix brings a session of its own run."""
        screens = (each for each in reversed(self.screen_stack) if isinstance(each, BaseScreen))
        return next((each.session for each in screens), self.session)

    def _poll_visited_run(self) -> bool:
        """Returns whether the screen needs drawing again."""
        view = self.session_in_sight.view
        if view is self.view:
            return False
        changed = view.poll()
        if view.deleted and not self._chatting:
            self.say(f"Run {view.run.id} has been deleted.", "warning")
            self.pop_screen()
        return changed or view.run.live

    def _warn_of_masking(self) -> None:
        problem = self.store.masking.problem if self.store.masking else None
        if problem and not self._warned_of_masking:
            self._warned_of_masking = True
            self.say(problem, "warning")

    def redraw(self) -> None:
        """The screen in sight, which may be under a dialog."""
        for screen in reversed(self.screen_stack):
            if isinstance(screen, BaseScreen):
                screen.redraw()
                return

    def _look_for_newer_run(self) -> bool:
        newest = runs.recent(self.store, 1)[0]
        if newest.key <= self._newest_key:
            return False
        newer = [
            run
            for run in reversed(runs.recent(self.store, _MOST_NEW_RUNS))
            if run.key > self._newest_key and run.spec.origin.can_be_latest
        ]
        self._newest_key = newest.key
        for run in newer:
            if not is_narrower(run, self._to_follow or self.view.run):
                self._to_follow = run
            self.session.newer_run = run
        return bool(newer)

    def _free_to_follow(self) -> bool:
        return self.screen is self.run_screen and not self.run_screen.busy and not self.working

    @property
    def working(self) -> bool:
        return any(child.running for child in self.children_started)

    def open_run(self, run: Run) -> None:
        """Choosing an older run means staying on it."""
        if self._show(run):
            self.alarm.forget()
            if run.key < self._newest_key:
                self._follow = False

    def _show(self, run: Run) -> bool:
        """Returns whether the run is still there to be shown."""
        self._to_follow = None
        if runs.by_id(self.store, run.id) is None:
            self.say(f"Run {run.id} has been deleted.", "warning")
            return False
        if run.key >= self._newest_key:
            self._newest_key = run.key
            self.session.newer_run = None
        while len(self.screen_stack) > 1:
            self.pop_screen()
        if run.key != self.view.run.key:
            self.session.view = RunView(self.store, run)
            self.session.deployed = None
            if not self.is_headless:
                _freeze_what_is_in_use()
            self.run_screen.start_over()
        return True

    def say(
        self, message: str, severity: SeverityLevel = "information", seconds: float | None = None
    ) -> None:
        """One message at a time, so that they never pile up over the screen."""
        self.clear_notifications()
        timeout = seconds or {"information": 3, "warning": 6, "error": 20}[severity]
        self.notify(one_line(message, 400), severity=severity, timeout=timeout, markup=False)

    def on_notice(self, notice: messages.Notice) -> None:
        self.say(notice.text, notice.severity, notice.seconds)

    def on_open_run(self, request: messages.OpenRun) -> None:
        self.open_run(request.run)

    def on_pause_or_resume(self, request: messages.PauseOrResume) -> None:
        self.actions.start(self.actions.pause_or_resume(request.run))

    def on_cancel_run(self, request: messages.CancelRun) -> None:
        self.actions.start(self.actions.cancel(request.run))

    def on_rejudge(self, request: messages.Rejudge) -> None:
        self.actions.start(self.actions.rejudge(request.run, request.rows, request.on_start))

    def on_rerun(self, request: messages.Rerun) -> None:
        self.actions.start(self._editing(request.run).rerun(request.rows, request.on_start))

    def on_edit_case(self, request: messages.EditCase) -> None:
        # A second E, typed before the editor is up, must not open it twice.
        if self._edit is None or self._edit.is_finished:
            self._edit = self.actions.start(self._editing(request.run).edit(request.row))

    def _editing(self, run: Run) -> "Editing":
        from tui_eval.dashboard.editing import Editing

        return Editing(self, self.location, self.actions, run)

    def on_record_review(self, request: messages.RecordReview) -> None:
        def recorded() -> None:
            request.on_recorded()
            self.redraw()

        self.session.reviewer = request.form.author
        self.actions.start(self.actions.review(request.run, request.row, request.form, recorded))

    def on_promote(self, request: messages.Promote) -> None:
        self.actions.start(self.actions.promote(request.run, request.row))

    def on_export(self, request: messages.Export) -> None:
        self.actions.start(self.actions.export(request.run, request.row, request.path))

    def action_new_run(self) -> None:
        view = self.view
        if view.run.live or self.working or (self._starting and not self._starting.is_finished):
            self.say("A run is still going. Wait for it, or cancel it with x.", "warning")
            return

        def show(run: Run) -> None:
            if not self._chatting:
                self._show(run)

        may_write = any(
            row.info.writes and not (row.standing and row.standing.held_back) for row in view.rows
        )
        self._starting = self.actions.start(self.actions.new_run(view.run, may_write, show))

    def action_latest(self) -> None:
        latest = next(iter(runs.latest(self.store)), self.view.run)
        if latest.key == self.view.run.key:
            self.say("This is the latest run.")
        else:
            self.open_run(latest)

    # The first paint needs none of the screens and dialogs that the actions below import.

    async def action_history(self) -> None:
        from tui_eval.dashboard.screens.history import HistoryScreen

        if not isinstance(self.screen, HistoryScreen):
            await self.push_screen(HistoryScreen(self.session_in_sight))

    async def action_review(self) -> None:
        from tui_eval.dashboard.screens.review import ReviewScreen

        below = self.screen
        if isinstance(below, CaseKeysScreen) and below.position is not None:
            await self.push_screen(ReviewScreen(below.session, below.position, below.go_to))

    async def action_overview(self, index: int) -> None:
        from tui_eval.dashboard.screens.overview import OverviewScreen

        overview = OVERVIEWS[index]
        if not (isinstance(self.screen, OverviewScreen) and self.screen.overview is overview):
            await self.push_screen(OverviewScreen(self.session_in_sight, overview))

    async def action_chat(self, position: int | None = None) -> None:
        """With the position of a case, the chat goes on from its questions."""
        from tui_eval.dashboard.chat.screen import ChatScreen
        from tui_eval.operations.chat.plan import ChatRequest

        def left(_: None) -> None:
            self._chatting = False

        view = self.session_in_sight.view
        case = None if position is None else view.rows[position].info.id
        request = ChatRequest(view.run.spec.targets.get("conversation"), case, view.run.id)
        self._chatting = True
        await self.push_screen(ChatScreen(self.location, request), left)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A chat has its own use for ctrl+c."""
        return not (self._chatting and action in ("leave", "command_palette"))

    def why_not_to_leave(self) -> tuple[str, str] | None:
        """The question to ask before quitting, and what quitting would do."""
        if not self.working:
            return None
        return (
            "Quit while cases are running?",
            "Quitting stops the work that this dashboard started. Results are kept, and `tui-eval resume` finishes it.",
        )

    async def action_leave(self) -> None:
        from tui_eval.dashboard.dialogs import Confirm

        doubt = self.why_not_to_leave()
        if doubt is None or self.screen is self._leaving:
            self.exit()
            return
        title, consequence = doubt
        self._leaving = question = Confirm(title, [consequence], "Quit")
        await self.push_screen(question, lambda agreed: self.exit() if agreed else None)

    def action_switch_theme(self) -> None:
        if self.no_color:
            self.say("There is one theme while NO_COLOR is set.", "warning")
            return
        self.theme = theme.LIGHT if self.theme == theme.DARK else theme.DARK
        self.redraw()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            for binding in (each for _, bindings in screen.key_sections() for each in bindings):
                if "(" not in binding.action or binding.action.startswith(("problem", "app.overview")):
                    run = partial(self.run_action, binding.action, screen)
                    yield SystemCommand(
                        binding.description, f"{binding.tooltip} ({binding.key_display})", run
                    )
