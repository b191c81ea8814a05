"""A small ERP in SQLite: two steelworks that share one database."""

import sqlite3
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json

# Marks the file as ours to rebuild.
APPLICATION_ID = int.from_bytes(b"tuiE")

SCHEMA = """
DROP TABLE IF EXISTS plans;
DROP TABLE IF EXISTS batches;
DROP TABLE IF EXISTS stock;
DROP TABLE IF EXISTS suppliers;
DROP TABLE IF EXISTS purchase_drafts;
DROP TABLE IF EXISTS purchase_orders;
CREATE TABLE plans (
    id TEXT PRIMARY KEY, tenant_id TEXT, furnace INTEGER, day TEXT, steel_grade TEXT, status TEXT);
CREATE TABLE batches (plan_id TEXT REFERENCES plans, position INTEGER, cancelled INTEGER);
CREATE TABLE stock (
    id TEXT PRIMARY KEY, tenant_id TEXT, material TEXT, tonnes INTEGER, reorder_level INTEGER);
CREATE TABLE suppliers (tenant_id TEXT, name TEXT, phone TEXT);
CREATE TABLE purchase_drafts (
    id TEXT PRIMARY KEY, tenant_id TEXT, supplier TEXT, material TEXT, tonnes NUMERIC);
CREATE TABLE purchase_orders (
    number INTEGER PRIMARY KEY, tenant_id TEXT, draft_id TEXT, supplier TEXT, material TEXT,
    tonnes NUMERIC, status TEXT);
"""

# Tenant, furnace, days from today, steel grade, status, batches, further batches that were cancelled.
PLANS = [
    ("1001", 1, -1, "Q235B", "COMPLETED", 9, 0),
    ("1001", 1, 0, "Q235B", "IN_PROGRESS", 8, 0),
    ("1001", 1, 1, "Q355B", "NOT_STARTED", 7, 0),
    ("1001", 2, 0, "HRB400", "NOT_STARTED", 6, 0),
    ("1001", 2, 1, "HRB400", "NOT_STARTED", 10, 0),
    ("1001", 3, 0, "Q355B", "IN_PROGRESS", 5, 2),
    ("1001", 4, 0, "SPHC", "ON_HOLD", 3, 0),
    ("2002", 1, 0, "SUS304", "IN_PROGRESS", 11, 0),
    ("2002", 7, 0, "SUS316", "NOT_STARTED", 4, 0),
]
STOCK = [
    ("MAT-100101", "1001", "scrap steel", 860, 400),
    ("MAT-100102", "1001", "iron ore", 1240, 500),
    ("MAT-100103", "1001", "ferrosilicon", 18, 25),
    ("MAT-100104", "1001", "lime", 310, 120),
    ("MAT-100105", "1001", "coke", 540, 200),
    ("MAT-200201", "2002", "scrap steel", 95, 300),
    ("MAT-200202", "2002", "nickel plate", 64, 20),
]
SUPPLIERS = [
    ("1001", "Eastern Steel", "+1-202-555-0142"),
    ("1001", "Harbour Alloys", "+1-202-555-0177"),
    ("2002", "Harbour Alloys", "+1-202-555-0177"),
]


class Erp:
    """The practice business's database. Opening it rebuilds its data."""

    def __init__(self, path: Path, today: Callable[[], date]) -> None:
        self.today = today
        self._planned_on: date | None = None
        self._db = _open_own(path)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; {SCHEMA}")
        self._db.executemany("INSERT INTO stock VALUES (?, ?, ?, ?, ?)", STOCK)
        self._db.executemany("INSERT INTO suppliers VALUES (?, ?, ?)", SUPPLIERS)
        self.keep_current()

    def keep_current(self) -> None:
        """Move the plans to today, if the date has changed."""
        today = self.today()
        if today == self._planned_on:
            return
        with self._db:
            self._db.execute("DELETE FROM batches")
            self._db.execute("DELETE FROM plans")
            for tenant, furnace, offset, grade, status, batches, cancelled in PLANS:
                day = today + timedelta(offset)
                plan = f"PLN-{tenant}-{day:%m%d}-{furnace}"
                self._db.execute(
                    "INSERT INTO plans VALUES (?, ?, ?, ?, ?, ?)",
                    (plan, tenant, furnace, day.isoformat(), grade, status),
                )
                self._db.executemany(
                    "INSERT INTO batches VALUES (?, ?, ?)",
                    [(plan, index + 1, index >= batches) for index in range(batches + cancelled)],
                )
        self._planned_on = today

    def rows(self, sql: str, /, **params: Json) -> list[dict[str, Json]]:
        with self._db:
            return [dict(row) for row in self._db.execute(sql, params)]

    def close(self) -> None:
        self._db.close()


def _open_own(path: Path) -> sqlite3.Connection:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Opened here, used on the server's thread.
        db = sqlite3.connect(path, check_same_thread=False)
        marked = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
        ours = marked or not db.execute("SELECT 1 FROM sqlite_master").fetchall()
    except (OSError, sqlite3.Error) as error:
        raise UsageError(f"{path}: cannot be used: {error}.", "Choose another folder.") from error
    if not ours:
        db.close()
        raise UsageError(f"{path} is not the practice system's database.", "Choose another folder.")
    db.execute("PRAGMA synchronous = OFF")
    return db
