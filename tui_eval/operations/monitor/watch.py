"""The monitor's loop. It is given its clock and its sleep, so that a month can be simulated."""

import dataclasses
import gc
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from tui_eval.model.monitor import Incident, Monitor, Round
from tui_eval.model.origin import MonitorOrigin
from tui_eval.model.run import EXIT_CODES, Verdict
from tui_eval.model.text import duration
from tui_eval.operations.location import Location
from tui_eval.operations.monitor import alerts, health, incidents, second_tries
from tui_eval.operations.monitor.deployed import GATE_TIMEOUT, Reading, read_deployed
from tui_eval.operations.monitor.findings import Findings, read_findings
from tui_eval.operations.monitor.planning import Planner, without
from tui_eval.operations.run import RunRequest, start
from tui_eval.store import monitors, runs, thinning
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.operations.monitor.listen import Address

LOOK_EVERY = 15.0
"""Between rounds, the seconds after which the version is read and an undelivered alert is sent again."""
_LAST_ALERT_WAITS = (2, 5, 10)


@dataclass(frozen=True)
class MonitorRequest:
    """What a user asks of a monitor."""

    run: RunRequest
    every: float
    bake: float | None = None
    """The seconds after which it ends. With None it goes on until it is stopped."""
    writes: bool = False
    listen: "Address | None" = None


class Listener:
    """Is told what a monitor does. This one ignores it."""

    def round_finished(self, finished: Round, findings: Findings) -> None:
        """The round and its incidents are stored by now."""

    def incident_changed(self, incident: Incident) -> None:
        """The incident has just opened or closed."""

    def between_rounds(self) -> None:
        """All of a round has been told, and the next has not begun."""

    def warn(self, text: str) -> None:
        """Something is wrong that is no result of a case."""


class Watch:
    """One process's time as a monitor."""

    def __init__(
        self,
        location: Location,
        store: Store,
        request: MonitorRequest,
        listener: Listener | None = None,
        *,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        """Checks the workspace and takes up the monitor. Nothing has been sent yet."""
        self._location = location
        self._store = store
        self._request = request
        self._listener = listener or Listener()
        self._clock = clock
        self._sleep = sleep
        self._planner = Planner(location, request.run, writes=request.writes)
        selected = self._planner.plan.selected
        wanted = Monitor(
            target="+".join(selected.targets.values()),
            selection=selected.description,
            every=request.every,
            writes=request.writes,
            started_at=clock(),
        )
        self.monitor = monitors.take_up(store, wanted)
        self.stopping = False
        self._last_verdict: Verdict = "HOLD"
        self._hurried = False
        """A new version brought the last round forward."""
        self._may_wake = False
        self.woken = False
        """The sleep between rounds should end, because `look` has seen a new version."""
        self._masked_version: dict[str | None, str | None] = {}
        """What the loop last read, and how it stored that. Another thread must not use the masker."""
        self._saw_failure = False
        self._saw_no_answer = False
        self._warnings: set[str] = set()

    def stop(self) -> None:
        """It may be called from a signal handler."""
        self.stopping = True

    def look(self) -> Reading:
        """Reads the version, only to be compared with a round's. It may be called from another thread."""
        reading = anyio.run(read_deployed, self._planner.plan.services, GATE_TIMEOUT)
        version = self._masked_version.get(reading.version, reading.version)
        if self._may_wake and version not in (None, self.monitor.version):
            self.woken = True
        return reading._replace(version=version)

    @property
    def exit_code(self) -> int:
        """What the rounds of this process say about a canary."""
        if self._saw_failure:
            return EXIT_CODES["BLOCK"]
        shipped = self._last_verdict == "SHIP" and not self._saw_no_answer
        return EXIT_CODES["SHIP" if shipped else "HOLD"]

    def keep(self) -> None:
        """Plays rounds until it is stopped or the bake time is over, which a last round closes."""
        end = self.monitor.started_at + (self._request.bake or math.inf)
        self._salvage()
        while not self.stopping:
            began = self._clock()
            self.play_round()
            self._listener.between_rounds()
            if self._clock() >= end:
                break
            self._wait_until(min(began + self._request.every, end))
        self._deliver_last_alerts()
        self._note(stopped_at=self._clock())

    def _wait_until(self, due: float) -> None:
        """Returns early once the target reports a version that the last round did not test."""
        last = monitors.last_round(self._store, self.monitor.key)
        # A clock that is set back must not put the round off.
        budget = min(due - self._clock(), self._request.every)
        # While two versions take turns behind one address, every round ends on news.
        may_hurry = not self._hurried
        self._hurried = False
        while not self.stopping and (left := min(due - self._clock(), budget)) > 0:
            if may_hurry and last and self.monitor.version != last.version:
                self._hurried = True
                return
            pause = min(left, LOOK_EVERY)
            woken = self._nap(pause, may_wake=may_hurry)
            may_hurry = True
            if not woken:
                budget -= pause
            if self.monitor.webhook_error:
                self._deliver()
            if (woken or pause < left) and not self.stopping:
                self._read_version()

    def _nap(self, seconds: float, *, may_wake: bool) -> bool:
        """Returns whether it was woken."""
        self._may_wake = may_wake
        self._sleep(seconds)
        self._may_wake = False
        woken = self.woken
        self.woken = False
        return woken

    def play_round(self) -> None:
        started_at = self._clock()
        self._planner.refresh()
        self._note(trouble=self._planner.trouble)
        self._read_version()
        earlier = monitors.rounds(self._store, self.monitor.key, health.ROUNDS_COMPARED)
        previous = next(iter(earlier), None)
        number = previous.number + 1 if previous else 1
        origin = MonitorOrigin(
            monitor=self.monitor.key, round=number, writes=self._request.writes, allowance=self._allowance()
        )
        # A run's own cost limit would stop the checks too.
        request = dataclasses.replace(self._request.run, origin=origin, max_cost=None)
        left_out = self._planner.left_out(self._store, self.monitor)
        work = start(self._location, request, without(self._planner.plan, left_out))
        self._note(running=work.run.id)
        self._warn_once(*work.warnings, self.monitor.trouble)
        if self.stopping or second_tries.play(self._store, work):
            self.stop()
            self._salvage()
            return
        run = runs.get(self._store, work.run.key)
        findings = read_findings(self._store, run, run.version or self.monitor.version, previous)
        findings.trouble = self.monitor.trouble
        findings.out_of_money = self._allowance() == 0
        self._conclude(findings, earlier, number, started_at)
        thinning.thin(self._store, self.monitor.key)
        # Each runner sets all live objects aside for good, which a long life cannot afford.
        gc.unfreeze()
        gc.collect()

    def _allowance(self) -> float | None:
        """What is left of the day's cost limit, if there is one."""
        limit = self._request.run.max_cost
        if limit is None:
            return None
        return max(limit - thinning.spent_today(self._store, self.monitor.key), 0)

    def _conclude(self, findings: Findings, earlier: list[Round], number: int, started_at: float) -> None:
        store = self._store
        key = self.monitor.key
        now = self._clock()
        with store.writing():
            changed = incidents.after_round(monitors.open_incidents(store, key), findings, number, now)
            saved = [monitors.save_incident(store, key, incident) for incident in changed]
            still_open = [incident for incident in saved if incident.closed_at is None]
            finished = health.round_of(
                findings, still_open, earlier, number=number, started_at=started_at, finished_at=now
            )
            monitors.add_round(store, key, finished)
            self._note(running=None, version=next(reversed(findings.run.versions.seen), findings.version))
        self._planner.learn(findings.learnt, self.monitor.version)
        self._last_verdict = health.own_verdict(findings)
        self._saw_failure |= health.has_failure(findings)
        self._saw_no_answer |= any(case.outcome == "ERROR" for case in findings.broken)
        self._deliver()
        self._listener.round_finished(finished, findings)
        for before, incident in zip(changed, saved, strict=True):
            if not before.key or incident.closed_at is not None:
                self._listener.incident_changed(incident)
        failure = anyio.run(alerts.call_heartbeat, self._planner.plan.services.workspace)
        if failure:
            self._listener.warn(f"the heartbeat failed: {failure}")
        if now - started_at > self._request.every:
            self._warn_once(
                f"a round takes longer than the interval of {duration(self._request.every)}, so the next "
                "starts at once; raise --every or --concurrency"
            )

    def _salvage(self) -> None:
        """A round that was cut short counts for nothing, but harm that it saw still opens an incident."""
        store = self._store
        key = self.monitor.key
        run = runs.by_id(store, self.monitor.running)
        if run and isinstance(run.spec.origin, MonitorOrigin):
            previous = monitors.last_round(store, key)
            findings = read_findings(store, run, run.version or self.monitor.version, previous)
            findings.broken = [case for case in findings.broken if case.wrote or case.exposed]
            findings.down = False
            self._saw_failure |= bool(findings.broken)
            with store.writing():
                still_open = monitors.open_incidents(store, key)
                number = run.spec.origin.round
                for incident in incidents.with_broken_cases(still_open, findings, number, self._clock()):
                    saved = monitors.save_incident(store, key, incident)
                    if not incident.key:
                        self._listener.incident_changed(saved)
        self._note(running=None)
        self._deliver()

    def _read_version(self) -> None:
        """A version that cannot be read is taken to be unchanged. The round itself reports that."""
        services = self._planner.plan.services
        reading = anyio.run(read_deployed, services)
        if reading.failed:
            return
        version = services.masker.message(reading.version, 100) if reading.version else None
        self._masked_version = {reading.version: version}
        self._note(version=version)

    def _deliver(self) -> None:
        error = alerts.deliver(
            self._store, self._planner.plan.services.workspace, self.monitor, self._clock()
        )
        if error and error != self.monitor.webhook_error:
            self._listener.warn(error)
        self._note(webhook_error=error)

    def _deliver_last_alerts(self) -> None:
        """Nobody may start this monitor again, so it waits a little for a webhook that is down."""
        for wait in _LAST_ALERT_WAITS:
            if self.monitor.webhook_error and not self.stopping:
                self._sleep(wait)
                self._deliver()

    def _note(self, **changes: object) -> None:
        changed = replace(self.monitor, **changes)
        if changed != self.monitor:
            self.monitor = changed
            monitors.save(self._store, changed)

    def _warn_once(self, *warnings: str | None) -> None:
        for warning in warnings:
            if warning and warning not in self._warnings:
                self._warnings.add(warning)
                self._listener.warn(warning)
