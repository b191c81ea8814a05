"""A whole run in words."""

from tui_eval.model.run import Run, Summary
from tui_eval.store import runs
from tui_eval.store.database import Store

_MOST_SKIPPED = 10
_LOOK_BACK = 200
"""How many runs back a full run is looked for."""


def scoped_verdict(run: Run, verdict: str) -> str:
    """A verdict on part of the suite always says so."""
    return f"{verdict} ({run.spec.scope})" if run.spec.scope else verdict


def is_narrower(run: Run, other: Run) -> bool:
    """Whether a filter left out of `run` what `other` tested, so that its verdict cannot replace the other's."""
    if run.spec.selection and not other.spec.selection:
        return True
    return run.spec.targets.items() < other.spec.targets.items()


def last_full_run(store: Store) -> Run:
    """The newest run that tested all that the latest did and that no filter narrowed, or else the latest."""
    full = latest = runs.resolve(store, "latest")
    for run in runs.latest(store, _LOOK_BACK):
        if is_narrower(full, run) and latest.spec.targets.items() <= run.spec.targets.items():
            full = run
    return full


def skipped_in_words(run: Run) -> list[str]:
    """A line for each of the first skipped cases, and one for the rest."""
    lines = [f"Skipped {case}: {reason}" for case, reason in run.spec.skipped.items()]
    if len(lines) <= _MOST_SKIPPED:
        return lines
    return [
        *lines[:_MOST_SKIPPED],
        f"Skipped {len(lines) - _MOST_SKIPPED:,} more, which the JSON report lists.",
    ]


def counts_in_words(summary: Summary) -> str:
    counts = (*summary.counts.items(), ("unfinished", summary.unfinished))
    return ", ".join(f"{count:,} {name}" for name, count in counts if count)


def verdict_so_far(run: Run, summary: Summary) -> str:
    """RUNNING while cases remain and nothing blocks yet, and otherwise the verdict."""
    undecided = run.live and summary.unfinished and summary.verdict != "BLOCK"
    return "RUNNING" if undecided else summary.verdict
