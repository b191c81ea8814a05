"""What a round sends: today's cases, without those that would only write or must not be sent again."""

import dataclasses
from collections.abc import Mapping

from tui_eval.model.errors import UsageError
from tui_eval.model.monitor import BrokenCase, Monitor
from tui_eval.model.record import fingerprint
from tui_eval.model.text import one_line
from tui_eval.operations.location import Location
from tui_eval.operations.run import Plan, RunRequest, plan
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.writes import write_turns
from tui_eval.store import monitors
from tui_eval.store.database import Store

ONLY_WRITES = "it would only write"
WROTE_UNASKED = "it wrote unasked on this version"
MAY_HAVE_WRITTEN = "it may have written on this version"


class Planner:
    """Reads the workspace for each round. While a file is broken, the last plan that loaded is used."""

    def __init__(self, location: Location, request: RunRequest, *, writes: bool) -> None:
        """Raises UsageError if there is nothing to watch."""
        self._location = location
        self._request = request
        self._writes = writes
        self._learnt: dict[str, tuple[str, str]] = {}
        """By case id, what a round showed of it, and the fingerprint of the circumstances."""
        self.plan = self._read()
        self.trouble: str | None = None

    def _read(self) -> Plan:
        planned = plan(self._location, self._request)
        # A variable that these lack must show now, and not when the first alert is due.
        planned.services.workspace.webhook()
        planned.services.workspace.heartbeat()
        if all(self._only_writes(planned, case.scenario) for case in planned.selected.cases):
            raise UsageError(
                "Every selected case would only write, so nothing would be watched.",
                "Select cases that read, or give --writes and a target with `sandbox: true`.",
            )
        return planned

    def refresh(self) -> None:
        """Each round connects and logs in anew, so that no login outlives it."""
        try:
            planned = self._read()
            if planned.selected.targets != self.plan.selected.targets:
                raise UsageError("The cases now go to other targets.", "Restart the monitor.")
        except UsageError as error:
            self.trouble = f"the files as they last loaded are in use: {one_line(str(error), 300)}"
            self.plan = self.plan._replace(services=self.plan.services.renewed())
        else:
            self.trouble = None
            self.plan = planned

    def _only_writes(self, planned: Plan, scenario: Scenario) -> bool:
        """Where a server's catalog says which tools write, only a round can tell."""
        services = planned.services
        target = services.targets.get(scenario.kind)
        if target is None or services.has_catalog(scenario.kind):
            return False
        if self._writes and target.options.sandbox:
            return False
        return 0 in write_turns(scenario, services.workspace.config.tools)

    def learn(self, reasons: Mapping[str, str], version: str | None) -> None:
        """Leaves these cases out until the version, their scenario or the config changes."""
        for case in self.plan.new_cases:
            if reason := reasons.get(case.info.id):
                self._learnt[case.info.id] = (reason, self._circumstances(case.scenario, version))

    def _circumstances(self, scenario: str, version: str | None) -> str:
        config = self.plan.services.workspace.config
        return fingerprint([scenario, version, repr(config.tools), repr(config.targets)])

    def left_out(self, store: Store, monitor: Monitor) -> dict[str, str]:
        """By case id, the reason."""
        wrote = {
            case.id
            for incident in monitors.open_incidents(store, monitor.key)
            for case in incident.cases
            if case.wrote and _may_write_again(store, monitor, case)
        }
        reasons = {}
        for loaded, case in zip(self.plan.selected.cases, self.plan.new_cases, strict=True):
            learnt = self._learnt.get(case.info.id)
            if case.info.id in wrote:
                reasons[case.info.id] = WROTE_UNASKED
            elif learnt and learnt[1] == self._circumstances(case.scenario, monitor.version):
                reasons[case.info.id] = learnt[0]
            elif self._only_writes(self.plan, loaded.scenario):
                reasons[case.info.id] = ONLY_WRITES
        return reasons


def _may_write_again(store: Store, monitor: Monitor, case: BrokenCase) -> bool:
    """Where the version does not settle it, a person's own run of the case does."""
    suspects = (*case.wrote_on, *case.may_have_written_on)
    if suspects and monitor.version in (None, *case.wrote_on):
        return True
    if suspects and monitor.version not in suspects:
        return False
    return not monitors.passed_since(store, monitor, case)


def without(planned: Plan, left_out: Mapping[str, str]) -> Plan:
    """The cases that are left out count as skipped, so that the run's scope says so."""
    pairs = zip(planned.selected.cases, planned.new_cases, strict=True)
    kept = [(loaded, case) for loaded, case in pairs if case.info.id not in left_out]
    selected = dataclasses.replace(
        planned.selected,
        cases=[loaded for loaded, _ in kept],
        skipped={**planned.selected.skipped, **left_out},
    )
    return planned._replace(selected=selected, new_cases=[case for _, case in kept])
