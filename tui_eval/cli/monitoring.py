"""Runs a monitor as the work of this process."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from tui_eval.cli.console import lending_streams, say
from tui_eval.cli.exit_codes import INTERRUPTED
from tui_eval.cli.monitor_lines import LinePrinter
from tui_eval.engine.process import handling_signals
from tui_eval.model.monitor import Status
from tui_eval.model.run import EXIT_CODES
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.listen import listening
from tui_eval.operations.monitor.watch import MonitorRequest, Watch
from tui_eval.presentation.monitoring import advise
from tui_eval.store import monitors

_NAP_SECONDS = 0.2
ENDINGS = {
    INTERRUPTED: "Stopped. Open incidents carry on when it is started again.",
    EXIT_CODES["SHIP"]: "SHIP: no failure was confirmed, and the last round was clear.",
    EXIT_CODES["BLOCK"]: "BLOCK: a failure was confirmed.",
    EXIT_CODES["HOLD"]: "HOLD: the target gave no answer at times, or the last round was not clear.",
}


def monitor_in_lines(
    location: Location,
    request: MonitorRequest,
    *,
    with_parent: bool,
    goes_on: Callable[[Status], bool] | None = None,
) -> int:
    """Returns the exit code. With `with_parent`, the end of input stops it, as a dashboard's child needs.

    `goes_on` is asked between rounds, and stops the monitor by returning False.
    """

    def sleep(seconds: float) -> None:
        until = time.monotonic() + seconds
        while not (watch.stopping or watch.woken) and (left := until - time.monotonic()) > 0:
            time.sleep(min(left, _NAP_SECONDS))

    def after_round() -> None:
        status = monitors.status(store, watch.monitor.key, time.time())
        printer.advise(status, advise(store, status))
        if goes_on and not goes_on(status):
            watch.stop()

    with location.store(create=True) as store, ExitStack() as serving:
        printer = LinePrinter(store, location.config.parent, after_round)
        watch = Watch(location, store, request, printer, sleep=sleep)
        if request.listen:
            serving.enter_context(listening(request.listen, store.path, watch.monitor.key, watch.look))
        with handling_signals(lambda number: watch.stop()), lending_streams():
            printer.begin(watch.monitor, request.bake)
            if with_parent:
                threading.Thread(target=_end_with_input, daemon=True).start()
            watch.keep()
    code = INTERRUPTED if watch.stopping else watch.exit_code
    say(ENDINGS[code])
    return code


def _end_with_input() -> None:
    """A signal reaches a round that is under way, as well as the wait between rounds."""
    with suppress(OSError):
        os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)
