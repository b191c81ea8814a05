"""Monitors, with their rounds and incidents."""

import msgspec
from msgspec.structs import replace

from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import BrokenCase, Incident, Monitor, Round, Status, status_of
from tui_eval.model.run import Run
from tui_eval.store import runners, runs
from tui_eval.store.database import Store, encode


def take_up(store: Store, monitor: Monitor) -> Monitor:
    """Makes this process the monitor of a target and selection. Its earlier rounds and incidents carry on."""
    find = "SELECT key FROM monitors WHERE target = ? AND selection = ?"
    save_process = """INSERT INTO monitors (target, selection, host, pid, started, body) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (target, selection) DO UPDATE
        SET host = excluded.host, pid = excluded.pid, started = excluded.started, body = excluded.body"""
    with store.writing():
        key = store.value(find, monitor.target, monitor.selection)
        if key and _is_taken(store, key):
            pid = store.value("SELECT pid FROM monitors WHERE key = ?", key)
            raise UsageError(
                f"Process {pid} already monitors these cases on {monitor.target}.", "Stop it first."
            )
        if key:
            monitor = replace(monitor, running=get(store, key).running)
        store.execute(
            save_process, monitor.target, monitor.selection, *runners.this_process(), encode(monitor)
        )
        return get(store, store.value(find, monitor.target, monitor.selection))


def _is_taken(store: Store, key: int) -> bool:
    """A process on another host does not count, since a container that restarts is one."""
    return get(store, key).stopped_at is None and _process_lives(store, key) is True


def _process_lives(store: Store, key: int) -> bool | None:
    process = store.execute("SELECT host, pid, started FROM monitors WHERE key = ?", key).fetchone()
    return runners.process_lives(*process)


def may_be_at_work(store: Store, monitor: Monitor) -> bool:
    """A process on another host cannot be seen, so it may be."""
    return monitor.stopped_at is None and _process_lives(store, monitor.key) is not False


def of_process(store: Store, pid: int, since: float) -> int | None:
    """The key of the monitor that this process has taken up since that time."""
    found = store.execute("SELECT key FROM monitors WHERE pid = ?", pid).fetchall()
    return next((key for (key,) in found if get(store, key).started_at >= since), None)


def latest_run(store: Store, monitor: int) -> Run | None:
    """The run of the last round, or else that of the round under way."""
    with store.reading():
        last = last_round(store, monitor)
        finished = runs.by_id(store, last.run_id) if last else None
        return finished or runs.by_id(store, get(store, monitor).running)


def save(store: Store, monitor: Monitor) -> None:
    store.execute("UPDATE monitors SET body = ? WHERE key = ?", encode(monitor), monitor.key)


def get(store: Store, key: int) -> Monitor:
    body = store.value("SELECT body FROM monitors WHERE key = ?", key)
    return replace(msgspec.json.decode(body, type=Monitor), key=key)


def recent(store: Store) -> list[Monitor]:
    """All monitors, with the one that was last started first."""
    found = [get(store, key) for (key,) in store.execute("SELECT key FROM monitors").fetchall()]
    return sorted(found, key=lambda monitor: monitor.started_at, reverse=True)


def add_round(store: Store, monitor: int, finished: Round) -> None:
    body = store.compressor.compress(encode(finished))
    with store.writing():
        store.execute(
            "INSERT INTO rounds (monitor, number, run_id, body) VALUES (?, ?, ?, ?)",
            monitor,
            finished.number,
            finished.run_id,
            body,
        )
        store.execute("UPDATE monitors SET blips = blips + ? WHERE key = ?", len(finished.blips), monitor)


def rounds(store: Store, monitor: int, limit: int = -1, *, after: int = 0) -> list[Round]:
    """The rounds whose number is above `after`, newest first."""
    sql = "SELECT body FROM rounds WHERE monitor = ? AND number > ? ORDER BY number DESC LIMIT ?"
    found = store.execute(sql, monitor, after, limit).fetchall()
    return [msgspec.json.decode(store.compressor.decompress(body), type=Round) for (body,) in found]


def last_round(store: Store, monitor: int) -> Round | None:
    return next(iter(rounds(store, monitor, 1)), None)


def save_incident(store: Store, monitor: int, incident: Incident) -> Incident:
    """An incident that has no key yet is added, and returned with its key."""
    sql = "INSERT OR REPLACE INTO incidents (key, monitor, is_open, owes_alert, body) VALUES (?, ?, ?, ?, ?)"
    is_open = incident.closed_at is None
    saved = store.execute(sql, incident.key or None, monitor, is_open, incident.owes_alert, encode(incident))
    return replace(incident, key=saved.lastrowid or 0)


def incidents(store: Store, monitor: int) -> list[Incident]:
    """Open and closed ones, the oldest first."""
    return _incidents(store, monitor, "TRUE")


def open_incidents(store: Store, monitor: int) -> list[Incident]:
    return _incidents(store, monitor, "is_open")


def incidents_owing_alerts(store: Store, monitor: int) -> list[Incident]:
    return _incidents(store, monitor, "owes_alert")


def _incidents(store: Store, monitor: int, condition: str) -> list[Incident]:
    sql = f"SELECT key, body FROM incidents WHERE monitor = ? AND {condition} ORDER BY key"
    return [
        replace(msgspec.json.decode(body, type=Incident), key=key)
        for key, body in store.execute(sql, monitor)
    ]


def passed_since(store: Store, monitor: Monitor, case: BrokenCase) -> bool:
    """Whether the case has passed on the monitor's target and version, in a plain run made since it broke."""
    sql = """SELECT 1 FROM runs JOIN cases ON run = runs.key AND cases.id = ?
        WHERE position > (SELECT position FROM runs WHERE id = ?)
        AND outcome = 'PASS' AND instr('+' || ? || '+', '+' || target || '+')
        AND json_extract(versions, '$.seen') IS ?
        AND coalesce(json_extract(spec, '$.origin.kind'), 'plain') = 'plain'"""
    seen = encode([monitor.version]) if monitor.version else None
    return bool(store.value(sql, case.id, case.run_id, monitor.target, seen))


def status(store: Store, monitor: int, now: float) -> Status:
    """A process on another host cannot be seen, so only its silence makes its monitor STALE."""
    with store.reading():
        return status_of(
            get(store, monitor),
            last_round(store, monitor),
            open_incidents(store, monitor),
            blips=store.value("SELECT blips FROM monitors WHERE key = ?", monitor),
            alive=_process_lives(store, monitor) is not False,
            now=now,
        )
