"""One report for a whole release."""

import re
from collections.abc import Iterator

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.release import Release, StepResult
from tui_eval.presentation.numbers import took
from tui_eval.reports import markdown_report, plain
from tui_eval.reports.building import case_reports, run_report
from tui_eval.store import runs
from tui_eval.store.database import Store

_HEADER = ["Step", "State", "Time", "Run", "Detail"]


def _rows(release: Release) -> list[list[str]]:
    return [
        [
            step.name,
            step.state,
            "" if step.seconds is None else took(step.seconds),
            step.run_id or "",
            step.detail,
        ]
        for step in filter(None, (*release.steps, release.rollback))
    ]


def lines(release: Release) -> Iterator[str]:
    yield from plain.table([title.upper() for title in _HEADER], _rows(release))
    yield f"{release.verdict}: {release.headline}"


def as_json(store: Store, release: Release) -> Json:
    def step(result: StepResult) -> Json:
        run = runs.by_id(store, result.run_id)
        report = (
            msgspec.structs.replace(run_report(store, run), cases=list(case_reports(store, run)))
            if run
            else None
        )
        own = {
            key: value
            for key, value in msgspec.to_builtins(result).items()
            if key not in ("definition", "suite")
        }
        return own | {"report": report}

    return {
        "schemaVersion": "1",
        "releaseId": release.id,
        "verdict": release.verdict,
        "version": release.version,
        "commit": release.commit,
        "steps": list(map(step, release.steps)),
        "rollback": step(release.rollback) if release.rollback else None,
    }


def as_markdown(store: Store, release: Release) -> Iterator[str]:
    text = markdown_report.text
    yield f"# {release.verdict}: release {text(release.version or release.id)}\n\n{text(release.headline, 1000)}.\n"
    yield from markdown_report.table(_HEADER, _rows(release))
    if release.at and release.at.output and not release.at.run_id:
        yield f"\nThe last lines of {text(release.at.name)}:\n\n"
        yield from (f"    {part[:200]}\n" for line in release.at.output[-30:] for part in line.split("\n"))
    accepted = [(step, run) for step in reversed(release.steps) if (run := runs.by_id(store, step.run_id))]
    for step, run in accepted:
        report = "".join(
            markdown_report.render(store, run, (markdown_report.MAX_CHARACTERS - 10_000) // len(accepted))
        )
        yield f"\n## {text(step.name)}:" + re.sub("(?m)^##", "###", report.removeprefix("#"))
