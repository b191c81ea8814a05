"""The story that the monitor's demo tells: a healthy release, a bad deploy and the rollback."""

from dataclasses import replace

from tui_eval.model.monitor import Status
from tui_eval.practice.releases import RELEASES
from tui_eval.practice.server import PracticeServer

EVERY_SECONDS = 5
_HEALTHY_ROUNDS = 3
_FAILING_ROUNDS = 3
_MOST_ROUNDS = 12
"""The story ends then in any case, since an edited workspace may never fail or never recover."""
GOOD = RELEASES["good"]
# Two tries at the report that stalls would outlast the short interval, and make the monitor STALE.
FAULTY = replace(RELEASES["faulty"], shortage_report_stalls=False)


class DeployStory:
    """Plays the team that deploys. It knows of the monitor only what its status says."""

    def __init__(self, server: PracticeServer) -> None:
        self._server = server
        self._last_number: int | None = None
        self._rounds = 0
        self._deployed = False
        self._rolled_back = False
        self._caught = False
        self.over = False
        self.succeeded = False
        """Whether the bad deploy opened an incident, and the rollback closed it."""

    def go_on(self, status: Status) -> str | None:
        """Acts once after each round. Returns what it did, if anything."""
        last = status.last_round
        if self.over or last is None or last.number == self._last_number:
            return None
        if last.started_at < status.monitor.started_at:
            return None
        self._last_number = last.number
        self._rounds += 1
        if self._rounds >= _HEALTHY_ROUNDS and not self._deployed:
            self._deployed = True
            self._server.deploy(FAULTY)
            return f"Demo: somebody deploys {FAULTY.version}."
        self._caught |= last.version == FAULTY.version and bool(status.incidents)
        if self._rounds >= _HEALTHY_ROUNDS + _FAILING_ROUNDS and not self._rolled_back:
            self._rolled_back = True
            self._server.deploy(GOOD)
            return f"Demo: the person on call rolls back to {GOOD.version}."
        if self._caught and not status.incidents:
            self.over = True
            self.succeeded = True
            return "Demo: the incident is closed, and that is the whole story."
        if self._rounds >= _MOST_ROUNDS:
            self.over = True
            return "Demo: no incident has opened and closed. Try again in an empty folder."
        return None
