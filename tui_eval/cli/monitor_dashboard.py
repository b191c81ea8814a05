"""Shows a monitor on a terminal: one that this command starts, or one that another process runs."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tui_eval.cli.console import on_terminal, say
from tui_eval.cli.exit_codes import HOLD
from tui_eval.cli.presenting import supervising, watch_run
from tui_eval.model.text import one_line, printable
from tui_eval.operations.location import Location
from tui_eval.presentation.monitoring import advise
from tui_eval.presentation.runs import last_full_run
from tui_eval.store import monitors, runs
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.dashboard.monitor_app import Narrator
    from tui_eval.operations.work import Child


def monitor_in_dashboard(
    location: Location, arguments: Sequence[str], narrator: "Narrator | None" = None
) -> int:
    """Runs the `monitor` command with these arguments as a child process. Returns its exit code."""
    from tui_eval.cli.monitoring import ENDINGS
    from tui_eval.dashboard import show_monitor
    from tui_eval.operations.monitor.child import MonitorChild

    with location.store(create=True) as store:
        loop = MonitorChild(arguments)
        engines: list[Child] = []
        try:
            if started := loop.first_round(store):
                with supervising(engines):
                    show_monitor(location, started.run, engines, started.monitor, loop, narrator)
        finally:
            code = loop.end()
        if errors := loop.errors:
            say(printable(errors), error=True)
        if code < 0:
            say(f"The monitor was ended by signal {-code}.", error=True)
            return HOLD
        if started and code in ENDINGS and monitors.get(store, started.monitor).stopped_at:
            say(ENDINGS[code])
        return code


def watch_monitor_or_run(location: Location, reference: str | None) -> None:
    if reference is not None or not _watch_monitor(location):
        watch_run(location, reference)


def _watch_monitor(location: Location) -> bool:
    """Shows the monitor that is at work, or that worked after the last full run. Returns whether there is one."""
    with location.store() as store:
        monitor = _monitor_to_watch(store)
        if monitor is None:
            return False
        run = monitors.latest_run(store, monitor) or next(iter(runs.recent(store, 1)), None)
        if run is None or not on_terminal():
            _say_status(store, monitor)
            return True
        from tui_eval.dashboard import show_monitor

        engines: list[Child] = []
        with supervising(engines):
            show_monitor(location, run, engines, monitor)
        return True


def _monitor_to_watch(store: Store) -> int | None:
    known = monitors.recent(store)
    for monitor in known:
        if monitors.may_be_at_work(store, monitor):
            return monitor.key
    if not known:
        return None
    last_round = monitors.last_round(store, known[0].key)
    worked_until = max(known[0].started_at, last_round.finished_at if last_round else 0)
    superseded = runs.latest(store) and last_full_run(store).created_at > worked_until
    return None if superseded else known[0].key


def _say_status(store: Store, monitor: int) -> None:
    status = monitors.status(store, monitor, time.time())
    advice = advise(store, status)
    say(one_line(f"{status.state} {advice.action}", 400))
    if advice.facts:
        say(one_line(" | ".join(advice.facts), 600))
