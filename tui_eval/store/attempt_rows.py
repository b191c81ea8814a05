"""Reads one attempt of a case without reading all its others, which `--repeat` makes many."""

from collections import defaultdict
from dataclasses import dataclass, field

from tui_eval.model.result import Attempt, CaseDetail, Judgement
from tui_eval.store import cases
from tui_eval.store.database import Store

_FEW_EVENTS = 8
"""A history of this length is read whole, so that a large suite with few repeats takes no memory."""


@dataclass
class _Keys:
    """The keys of one case's rows, as far as they have been read."""

    events: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    calls: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Like `events`, by the number of their attempt."""
    first_attempts: list[int] = field(default_factory=list)
    reviews: list[int] = field(default_factory=list)
    newest_judgement: tuple[float, int] = (0, 0)
    """Its time and its key."""
    last_event: int = 0
    last_call: int = 0

    def catch_up(self, store: Store, case: int) -> None:
        for key, event in cases.events_after(store, case, self.last_event):
            self.last_event = key
            if isinstance(event, Attempt):
                self.events[event.number].append(key)
                self.first_attempts = [*self.first_attempts, key][:2]
            elif isinstance(event, Judgement):
                self.events[event.attempt].append(key)
                self.newest_judgement = max(self.newest_judgement, (event.at, key))
            else:
                self.reviews.append(key)
        for key, call in cases.judge_calls_after(store, case, self.last_call):
            self.last_call = key
            self.calls[call.attempt].append(key)


class AttemptRows:
    """Remembers, for one runner, which rows belong to which attempt. Rows are never changed."""

    def __init__(self) -> None:
        self._keys: defaultdict[int, _Keys] = defaultdict(_Keys)

    def detail(self, store: Store, case: int, attempt: int) -> CaseDetail:
        """Like `cases.detail`, but it may leave out the events and judge calls of other attempts.

        It keeps those that tell about the whole case: its reviews, its newest judgement, and its first two attempts.
        """
        if not store.value("SELECT 1 FROM events WHERE case_key = ? LIMIT 1 OFFSET ?", case, _FEW_EVENTS):
            return cases.detail(store, case, attempt)
        keys = self._keys[case]
        keys.catch_up(store, case)
        _, newest_judgement = keys.newest_judgement
        events = [*keys.events[attempt], *keys.reviews, newest_judgement, *keys.first_attempts]
        return cases.detail(store, case, attempt, only=cases.RowKeys(events, keys.calls[attempt]))
