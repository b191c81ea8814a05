"""A monitor's loop as the child process of a dashboard."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tui_eval.model.run import Run
from tui_eval.store import monitors
from tui_eval.store.database import Store

_LOOK_SECONDS = 0.05
_MOST_BYTES_REPEATED = 4000


class Started(NamedTuple):
    """A monitor that has something to show."""

    monitor: int
    run: Run


class MonitorChild:
    """A `tui-eval monitor` process. It stops by itself when this process goes, because its input then ends."""

    def __init__(self, arguments: Sequence[str]) -> None:
        """`arguments` are those of the command line, after the program's name."""
        self._began = time.time()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the child
        options_end = arguments.index("--") if "--" in arguments else len(arguments)
        for_child = [*arguments[:options_end], "--with-parent", *arguments[options_end:]]
        self._process = subprocess.Popen(
            # -P keeps the current folder's files from standing in for modules.
            [sys.executable, "-P", "-m", "tui_eval", *for_child],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def errors(self) -> str:
        """The last of its warnings and errors, once it has ended."""
        size = self._errors.seek(0, 2)
        self._errors.seek(max(0, size - _MOST_BYTES_REPEATED))
        return self._errors.read().decode(errors="replace").strip()

    def first_round(self, store: Store) -> Started | None:
        """Waits for a round to start. Returns None if the process ends first."""
        while self.running:
            key = monitors.of_process(store, self._process.pid, self._began)
            if key and (run := monitors.latest_run(store, key)):
                return Started(key, run)
            time.sleep(_LOOK_SECONDS)
        return None

    def end(self) -> int:
        """Stops it once its requests in flight have finished, and returns its exit code. Ctrl-C abandons them."""
        assert self._process.stdin, "its input is a pipe"
        self._process.stdin.close()
        with suppress(KeyboardInterrupt):
            self._process.wait()
        self._process.kill()
        return self._process.wait()
