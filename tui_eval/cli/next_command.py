"""The command that a person is likeliest to want after a run."""

import shlex
from collections.abc import Sequence

from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run, Verdict
from tui_eval.model.text import printable
from tui_eval.operations.location import Location


def next_command(location: Location, run: Run, verdict: Verdict, rows: Sequence[CaseRow]) -> str:
    words = ["tui-eval", *_what_to_do(run, verdict, rows)]
    if location.config != Location.of().config:
        words += ["--config", str(location.config)]
    if location.database != Location.of(location.config).database:
        words += ["--db", str(location.database)]
    return printable(shlex.join(words))


def _what_to_do(run: Run, verdict: Verdict, rows: Sequence[CaseRow]) -> list[str]:
    if run.state in ("stopped", "died"):
        return ["resume", run.id]
    if verdict == "SHIP":
        return ["report", run.id, "--format", "html", "--output", "report.html"]
    findings = [row.standing.finding for row in rows if row.standing]
    if verdict == "HOLD":
        if any(found.outcome == "ERROR" and found.blame == "environment" for found in findings):
            return ["check", "--connect"]
        if any(found.outcome == "JUDGE_ERROR" for found in findings):
            return ["rejudge", run.id, "--outcome", "JUDGE_ERROR"]
    return ["watch", run.id]
