"""Shows a monitor as plain lines."""

import time
from collections.abc import Callable
from pathlib import Path

from tui_eval.cli.console import say
from tui_eval.model.monitor import Incident, Monitor, Round, Status
from tui_eval.model.text import duration, one_line
from tui_eval.operations.monitor.alerts import incident_notice, recovery_notice
from tui_eval.operations.monitor.findings import Findings
from tui_eval.operations.monitor.watch import Listener
from tui_eval.presentation.monitoring import Advice
from tui_eval.reports import plain, problem_lines
from tui_eval.store.database import Store

_MOST_BLIPS_LISTED = 10


class LinePrinter(Listener):
    """A listener that prints a line for each round, and each problem when it first appears."""

    def __init__(self, store: Store, workspace: Path, after_round: Callable[[], None]) -> None:
        self._store = store
        self._workspace = workspace
        self._after_round = after_round
        self._advised = ""
        self._monitor: Monitor | None = None
        self._shown: set[tuple[str, str | None]] = set()

    def begin(self, monitor: Monitor, bake: float | None) -> None:
        self._monitor = monitor
        parts = [f"monitoring {monitor.target} {monitor.selection}", f"every {duration(monitor.every)}"]
        if bake:
            parts.append(f"for {duration(bake)}")
        parts.append("writes are sent to a sandbox" if monitor.writes else "writes are held back")
        say(one_line(" | ".join(parts), 400))

    def round_finished(self, finished: Round, findings: Findings) -> None:
        passed = list(finished.outcomes.values()).count("PASS")
        parts = [
            f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(finished.finished_at))} {finished.state}",
            f"round {finished.number}, run {finished.run_id}",
            f"version {finished.version}" if finished.version else "",
            f"{passed:,} of {len(finished.outcomes):,} passed",
            f"scope: {finished.scope}" if finished.scope else "",
            "; ".join(finished.reasons),
        ]
        say(one_line(" | ".join(filter(None, parts)), 600))
        self._list_new_problems(findings)
        for case in finished.blips[:_MOST_BLIPS_LISTED]:
            say(f"  blip: {one_line(case)}")

    def _list_new_problems(self, findings: Findings) -> None:
        problems = [row for row in findings.rows if row.outcome != "PASS"]
        new = [row for row in problems if (row.info.id, row.outcome) not in self._shown]
        self._shown = {(row.info.id, row.outcome) for row in problems}
        if new:
            for line in problem_lines.worst_first(self._store, findings.run, self._workspace, new):
                say(f"  {line}")

    def incident_changed(self, incident: Incident) -> None:
        assert self._monitor, "the monitor is announced before its first round"
        describe = incident_notice if incident.closed_at is None else recovery_notice
        say(one_line(describe(self._monitor, incident).lines[0], 400))

    def between_rounds(self) -> None:
        self._after_round()

    def advise(self, status: Status, advice: Advice) -> None:
        """Says what to do about a failure or an outage, when that is not what was said last round."""
        action = advice.action if status.state in ("FAILING", "DOWN") else ""
        if action not in ("", self._advised):
            say(one_line(" | ".join([plain.with_plain_arrows(action), *advice.facts]), 600))
        self._advised = action

    def warn(self, text: str) -> None:
        say(f"warning: {one_line(text, 500)}", error=True)
