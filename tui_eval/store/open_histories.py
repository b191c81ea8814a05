"""Keeps the histories of cases with many repeats in memory, so that adding an event need not read them again."""

import sqlite3
from dataclasses import dataclass, field

import msgspec

from tui_eval.model.result import Event
from tui_eval.store.compression import Compressor
from tui_eval.verdict.outcome import CaseHistory

_EVENT: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_WORTH_KEEPING = 8
"""A history with fewer events is read again, so that a large suite with few repeats takes no memory."""


@dataclass
class _Reading:
    """A case's history, as far as it has been read."""

    history: CaseHistory = field(default_factory=CaseHistory)
    length: int = 0
    last_key: int = 0


class OpenHistories:
    """The long histories that one connection is adding to. Events are never changed, so only new ones are read."""

    def __init__(self, connection: sqlite3.Connection, compressor: Compressor) -> None:
        self._connection = connection
        self._compressor = compressor
        self._kept: dict[int, _Reading] = {}
        self._last_case = 0

    def of_case(self, case: int) -> CaseHistory:
        """With every stored event, whichever process stored it."""
        if case != self._last_case:
            self._forget_if_finished(self._last_case)
            self._last_case = case
        reading = self._kept.get(case) or _Reading()
        sql = "SELECT key, body FROM events WHERE case_key = ? AND key > ? ORDER BY key"
        for key, body in self._connection.execute(sql, (case, reading.last_key)):
            reading.history.add(_EVENT.decode(self._compressor.decompress(body)))
            reading.length += 1
            reading.last_key = key
        if reading.length >= _WORTH_KEEPING:
            self._kept[case] = reading
        return reading.history

    def forget_all(self) -> None:
        """Call it when a transaction is undone, since its events may have been read."""
        self._kept.clear()

    def _forget_if_finished(self, case: int) -> None:
        sql = "SELECT 1 FROM jobs WHERE case_key = ?"
        if case in self._kept and not self._connection.execute(sql, [case]).fetchone():
            del self._kept[case]
