"""Runs the agents of tests/real/agents on their frameworks' own servers."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.real.components import is_required

AGENTS = Path(__file__).parents[1] / "agents"
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGGRAPH_METRICS_ENABLED": "false",
}


def needs(framework):
    return pytest.mark.skipif(not is_required(framework), reason="slow; run .ci/frameworks")


@dataclass
class AgentServer:
    """A running server."""

    url: str
    ledger: Path

    def take_refunds(self):
        """The orders that were really refunded since the last call, by the tool's own record."""
        orders = self.ledger.read_text().split()
        self.ledger.write_text("")
        return orders


@contextmanager
def serving(scratch, command, environment=None):
    """Runs `command` in a copy of the agents' folder. An argument `{port}` stands for a free port."""
    folder = shutil.copytree(AGENTS, scratch / "agents")
    ledger = scratch / "refunds.txt"
    ledger.touch()
    log = scratch / "server.log"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {
        "PATH": os.environ["PATH"],
        "HOME": str(scratch),
        "PYTHONPATH": str(folder),
        "REFUND_LEDGER": str(ledger),
        **_NO_TELEMETRY,
        **(environment or {}),
    }
    arguments = [str(port) if each == "{port}" else each for each in command]
    with log.open("w") as output:
        process = subprocess.Popen(
            arguments, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        _wait_until_listening(process, port, log)
        yield AgentServer(f"http://127.0.0.1:{port}", ledger)
    finally:
        process.kill()
        process.wait()


def _wait_until_listening(process, port, log):
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail(f"The server did not start:\n{log.read_text()}")
