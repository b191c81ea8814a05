"""The processes at work on a run: whether they live, and what they have been told."""

import os
import socket
import time
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from tui_eval.store.database import Store

Command = Literal["pause", "cancel"]
SILENCE_SECONDS = 30.0
"""After this long without a heartbeat, a runner on another host is taken for dead."""
FROZEN_SECONDS = 300.0
"""And after this long one on this host, although its process is still there."""


class RunnerRow(NamedTuple):
    """A process that works on a run, and the command that it has been sent."""

    key: int
    alive: bool
    command: Command | None


@cache
def _host() -> str:
    """Containers may share a host name without sharing process ids."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.is_symlink() else ''}"


def _started(pid: int) -> float | None:
    """Seconds from boot, which setting the clock does not change. None once the process is gone."""
    import psutil

    try:
        process = psutil.Process(pid)
        return (
            None if process.status() == psutil.STATUS_ZOMBIE else process.create_time() - psutil.boot_time()
        )
    except psutil.NoSuchProcess:
        return None


def register(store: Store, run: int) -> int:
    """This process, as a runner of the run."""
    sql = (
        "INSERT INTO runners (run, host, pid, started, heartbeat, steady_heartbeat) VALUES (?, ?, ?, ?, ?, ?)"
    )
    return store.execute(sql, run, *this_process(), time.time(), time.monotonic()).lastrowid or 0


def hand_over(store: Store, runner: int, pid: int) -> None:
    store.execute("UPDATE runners SET pid = ?, started = ? WHERE key = ?", pid, _started(pid) or 0, runner)


def of_run(store: Store, run: int) -> list[RunnerRow]:
    sql = "SELECT key, host, pid, started, heartbeat, steady_heartbeat, command FROM runners WHERE run = ?"
    return [
        RunnerRow(key, _alive(host, pid, started, _silence(heartbeat, steady_heartbeat)), command)
        for key, host, pid, started, heartbeat, steady_heartbeat, command in store.execute(
            sql, run
        ).fetchall()
    ]


def _silence(heartbeat: float, steady_heartbeat: float) -> float:
    """The seconds since a heartbeat, on whichever clock has moved less.

    The wall clock jumps when it is set or the machine wakes. The monotonic one means nothing on another machine.
    """
    return min(abs(time.time() - heartbeat), abs(time.monotonic() - steady_heartbeat))


def _alive(host: str, pid: int, started: float, silence: float) -> bool:
    lives = process_lives(host, pid, started)
    if lives is None:
        return silence < SILENCE_SECONDS
    return lives and silence < FROZEN_SECONDS


def this_process() -> tuple[str, int, float | None]:
    """The host, id and start of this process, which `process_lives` takes."""
    pid = os.getpid()
    return _host(), pid, _started(pid)


def process_lives(host: str, pid: int, started: float) -> bool | None:
    """Returns None for a process on another host."""
    if host != _host():
        return None
    now_started = _started(pid)
    return now_started is not None and abs(now_started - started) < 2


def beat(store: Store, runner: int) -> bool:
    """Records a heartbeat. Returns False if the runner was taken for dead, and so has lost its jobs."""
    sql = "UPDATE runners SET heartbeat = ?, steady_heartbeat = ? WHERE key = ?"
    return bool(store.execute(sql, time.time(), time.monotonic(), runner).rowcount)


def standing_command(store: Store, runner: int) -> Command | None:
    command: Command | None = store.value("SELECT command FROM runners WHERE key = ?", runner)
    return command


def tell(store: Store, run: int, command: Command | None) -> None:
    """None lifts a pause. A cancel cannot be taken back."""
    store.execute("UPDATE runners SET command = ? WHERE run = ? AND command IS NOT 'cancel'", command, run)


def retire(store: Store, run: int, runner: int) -> None:
    """Frees what the runner had claimed. A job's `sending` marker stays."""
    with store.writing():
        claimed = "SELECT case_key FROM jobs WHERE run = ?1 AND owner = ?2"
        if store.value(claimed, run, runner):
            sql = f"UPDATE cases SET progress = NULL, revision = ?3 WHERE key IN ({claimed})"
            store.execute(sql, run, runner, store.revise(run))
            store.execute("UPDATE jobs SET owner = NULL WHERE run = ? AND owner = ?", run, runner)
        store.execute("DELETE FROM runners WHERE key = ?", runner)


def retire_dead(store: Store, run: int) -> None:
    for runner in of_run(store, run):
        if not runner.alive:
            retire(store, run, runner.key)
