"""Asks a runner what one of its cases has done so far.

A value may turn out to be SENSITIVE only at a later step, so none of this is ever written to a file. It stays in
the runner's memory, and the database has only the address of the runner's socket.
"""

import asyncio
from contextlib import closing

import msgspec

from tui_eval.model.record import Record
from tui_eval.model.trace import Trace
from tui_eval.store.database import Store

_PATIENCE_SECONDS = 10


class LiveRequest(Record, frozen=True, kw_only=True):
    """A view's question to a runner, sent as one line of JSON."""

    job: int
    seen: str = ""
    """The `state` of the last reply. While that holds, the runner sends nothing."""


class LiveCase(Record, frozen=True, kw_only=True):
    """A running attempt, masked. Its last turn is `unfinished` while the agent works on it."""

    attempt: int
    state: str
    trace: Trace


def set_address(store: Store, runner: int, address: str | None) -> None:
    store.execute("UPDATE runners SET live_address = ? WHERE key = ?", address, runner)


def running_job(store: Store, case: int) -> tuple[int, str] | None:
    """The key of the case's first attempt that is under way, and the address of its runner."""
    sql = """SELECT jobs.key, live_address FROM jobs JOIN runners ON runners.key = owner
        WHERE case_key = ? AND step = 'attempt' AND live_address IS NOT NULL ORDER BY jobs.key LIMIT 1"""
    found: tuple[int, str] | None = store.execute(sql, case).fetchone()
    return found


async def ask(address: str, request: LiveRequest) -> LiveCase | None:
    """None if there is nothing new, or if the runner has gone, is on another machine or is somebody else's."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            reader, writer = await asyncio.open_unix_connection(address)
            with closing(writer):
                writer.write(msgspec.json.encode(request) + b"\n")
                reply = await reader.read()
        return msgspec.json.decode(reply, type=LiveCase) if reply else None
    except (OSError, msgspec.DecodeError):
        return None
