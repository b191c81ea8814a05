"""Where an attempt's golden facts come from: the database as it is now, or a stored attempt."""

from collections.abc import Callable, Sequence
from typing import Protocol

import msgspec
from msgspec.structs import replace

from tui_eval.checks.context import CaseSetup
from tui_eval.checks.golden import Golden
from tui_eval.checks.masks import has_mask, same_but_masked
from tui_eval.checks.read_back import ReadBack
from tui_eval.engine.stored import StoredAttempt
from tui_eval.golden.snapshots import GoldenSource
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.substitution import substitute


class FactSource(Protocol):
    """Gives an attempt its golden facts, and tells whether they held still."""

    @property
    def dated(self) -> bool:
        """Whether the facts are another run's, and so may be out of date from the start."""
        ...

    async def take(self, wanted: Golden | ReadBack, turn: int | None) -> Snapshot: ...

    async def moved(self, wrote: bool) -> bool:
        """Whether any fact that was taken is different now."""
        ...


class LiveFacts:
    """Facts read from the golden sources. `frozen` holds another run's, to be used in their place."""

    def __init__(
        self,
        source: GoldenSource,
        setup: CaseSetup,
        today: Callable[[], str | None],
        frozen: Sequence[Snapshot],
    ) -> None:
        self._source = source
        self._setup = setup
        self._today = today
        self._frozen = {
            each.turn: each for each in frozen if each.source == "db_query" and not each.read_back
        }
        self._queried: dict[int | None, tuple[Golden, Snapshot]] = {}

    @property
    def dated(self) -> bool:
        return bool(self._frozen)

    async def take(self, wanted: Golden | ReadBack, turn: int | None) -> Snapshot:
        if isinstance(wanted, ReadBack) or not wanted.query_ref:
            return await self._read(wanted, turn)
        snapshot = await self._frozen_or_live(wanted, turn)
        self._queried[turn] = (wanted, snapshot)
        return snapshot

    async def moved(self, wrote: bool) -> bool:
        # A case that wrote has moved the facts itself.
        if wrote or not self._queried:
            return False
        if self._today() != self._setup.names["today"]:
            return True
        for turn, (golden, snapshot) in self._queried.items():
            if (await self._read(golden, turn)).id != snapshot.id:
                return True
        return False

    async def _read(self, wanted: Golden | ReadBack, turn: int | None) -> Snapshot:
        return await self._source.take(wanted, self._setup.names, self._setup.tenant, turn)

    async def _frozen_or_live(self, golden: Golden, turn: int | None) -> Snapshot:
        frozen = self._frozen.get(turn)
        if frozen is None or frozen.query_ref != golden.query_ref:
            return await self._read(golden, turn)
        # No tool's word can be held against a mask. If nothing has moved, the live facts serve.
        if has_mask(frozen.facts):
            live = await self._read(golden, turn)
            if same_but_masked(
                msgspec.to_builtins(list(frozen.facts)), msgspec.to_builtins(list(live.facts))
            ):
                return live
        return _as_required(frozen, golden, self._setup)


class StoredFacts:
    """The facts that a stored attempt queried. Fixtures are today's, since they are part of the scenario."""

    dated = False

    def __init__(self, stored: StoredAttempt, fixtures: GoldenSource, setup: CaseSetup) -> None:
        self._stored = stored
        self._fixtures = fixtures
        self._setup = setup

    async def take(self, wanted: Golden | ReadBack, turn: int | None) -> Snapshot:
        if not wanted.query_ref:
            return await self._fixtures.take(wanted, self._setup.names, self._setup.tenant, turn)
        place = (wanted.query_ref, turn, isinstance(wanted, ReadBack))
        params = substitute(wanted.params, self._setup.names)
        for each in self._stored.evidence.snapshots:
            if (each.query_ref, each.turn, each.read_back) == place and same_but_masked(each.params, params):
                return _as_required(each, wanted, self._setup)
        raise self._stored.lacks(f"facts from {wanted.query_ref} with these params")

    async def moved(self, wrote: bool) -> bool:
        return bool(self._stored.attempt and self._stored.attempt.facts_moved)


def _as_required(stored: Snapshot, wanted: Golden | ReadBack, setup: CaseSetup) -> Snapshot:
    """Stored facts, with what today's scenario asks of the answer."""
    required = wanted.answer_requirements if isinstance(wanted, Golden) else []
    return replace(stored, answer_requirements=tuple(substitute(required, setup.names, str)))
