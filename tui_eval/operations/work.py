"""Has a run's jobs done: in this process, or in a child that a dashboard supervises."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tui_eval.model.result import Standing
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.store import runners
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.engine.services import Services


@dataclass(frozen=True)
class Work:
    """Jobs that are stored, and everything that they need, checked."""

    location: Location
    run: Run
    services: "Services"
    batch: int | None = None
    warnings: tuple[str, ...] = ()
    concurrency: int | None = None
    stay: bool = False
    """Wait for more jobs, as a queue's worker does."""

    def do_here(
        self, store: Store, on_result: Callable[[str, Standing], None], on_interrupt: Callable[[], None]
    ) -> bool:
        """Returns whether it was interrupted."""
        from tui_eval.engine.process import run_to_end
        from tui_eval.engine.runner import Runner

        runner = runners.register(store, self.run.key)
        return run_to_end(
            lambda: Runner(
                store,
                self.run,
                runner,
                self.services,
                self.batch,
                on_result,
                concurrency=self.concurrency,
                stay=self.stay,
            ),
            on_interrupt,
        )

    def start_child(self, store: Store) -> "Child":
        return Child(store, self.location, self.run, self.batch)


class Child:
    """An engine process. It stops by itself when this process goes, because its input then ends."""

    def __init__(self, store: Store, location: Location, run: Run, batch: int | None = None) -> None:
        self.run_key = run.key
        runner = runners.register(store, run.key)
        arguments = [location.config.resolve(), store.path, run.key, runner]
        if batch is not None:
            arguments.append(batch)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the child
        self._process = subprocess.Popen(
            # -P keeps the current folder's files from standing in for modules.
            [sys.executable, "-P", "-m", "tui_eval.engine", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )
        runners.hand_over(store, runner, self._process.pid)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def failure(self) -> str | None:
        """The last line that the process printed, if it ended badly."""
        code = self._process.poll()
        if not code:
            return None
        self._errors.seek(0)
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines and code > 0 else f"it was ended by signal {-code}"

    def stop(self) -> None:
        """Asks it to start nothing new. Does not wait."""
        if self._process.stdin:
            self._process.stdin.close()

    def wait(self) -> None:
        """Waits until requests in flight have finished. Ctrl-C abandons them."""
        with suppress(KeyboardInterrupt):
            self._process.wait()
        self._process.kill()
        self._process.wait()
        self.stop()
