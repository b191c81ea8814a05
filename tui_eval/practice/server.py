"""Runs the practice system on a thread of this process."""

import asyncio
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.practice.erp import Erp
from tui_eval.practice.releases import AgentRelease, release_named
from tui_eval.practice.system import System
from tui_eval.practice.workspace import HOST, workspace_timezone


class PracticeServer:
    """A running practice system, and the address at which it listens."""

    def __init__(self, system: System, port: int) -> None:
        self._system = system
        self.port = port
        self.url = f"http://{HOST}:{port}"

    def deploy(self, release: str | AgentRelease) -> None:
        """New conversations get this release."""
        self._system.release = release_named(release) if isinstance(release, str) else release

    @property
    def paced(self) -> bool:
        """Whether replies are slowed down enough for a person to watch a run."""
        return self._system.paced

    @paced.setter
    def paced(self, paced: bool) -> None:
        self._system.paced = paced


@contextmanager
def serve(
    folder: Path, *, port: int = 0, release: str = "good", paced: bool = False
) -> Iterator[PracticeServer]:
    """Serve on loopback, with a fresh ERP in `folder`. Port 0 takes a free one.

    `write_workspace` may come before or after. A folder that it would refuse is refused here too.
    """
    deployed = release_named(release)
    zone = workspace_timezone(folder)
    with (
        _listen(port) as listener,
        closing(Erp(folder / "data" / "erp.db", lambda: datetime.now(zone).date())) as erp,
    ):
        system = System(erp, deployed, paced)
        server = PracticeServer(system, listener.getsockname()[1])
        with _running(system, listener):
            yield server


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}.", "Choose one from 1 to 65535, or 0 for any free port.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise UsageError(f"Cannot listen on {HOST}:{port}: {reason}.", "Choose another port.") from error
    # Accepted connections inherit this; without it each reply waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _running(system: System, listener: socket.socket) -> Iterator[None]:
    """The socket already listens, so early requests simply wait for the thread."""
    import uvicorn

    from tui_eval.practice.app import build_app

    # No logging: the terminal may belong to the dashboard.
    config = uvicorn.Config(
        build_app(system),
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        timeout_keep_alive=120,
        timeout_graceful_shutdown=1,
    )
    config.load()
    server = uvicorn.Server(config)
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()

    def run() -> None:
        with runner:
            runner.run(server.serve([listener]))

    thread = threading.Thread(target=run, name="practice-system", daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(system.stopping.set)
        server.should_exit = True
        thread.join()
