"""The run that another is compared with."""

from typing import NamedTuple, Self

from tui_eval.model.result import CaseRow, Outcome
from tui_eval.model.run import Run
from tui_eval.store import history, runs
from tui_eval.store.database import Store
from tui_eval.verdict.change import Change, change_since


class Baseline(NamedTuple):
    """An earlier run, with the outcome of each of its cases."""

    run: Run
    role: str
    """What it is to the run on show: its baseline, or the previous run."""
    shipped: bool
    outcomes: dict[str, Outcome | None]
    wrote: set[str]
    """The cases that had a side effect."""
    exposed: set[str]

    @classmethod
    def read(cls, store: Store, run: Run, role: str = "baseline") -> Self:
        shipped = runs.summary(store, run).verdict == "SHIP"
        wrote = history.cases_with(store, run.key, "sideEffects")
        exposed = history.cases_with(store, run.key, "exposures")
        return cls(run, role, shipped, history.outcomes(store, run.key), wrote, exposed)

    @property
    def name(self) -> str:
        return _name(self.run, shipped=self.shipped)

    @property
    def title(self) -> str:
        return f"{self.role} {self.name}"

    @property
    def short_title(self) -> str:
        name = self.run.version or self.run.id
        return name if self.shipped else f"{name} (not shipped)"

    def change(self, case_id: str, outcome: Outcome | None) -> Change | None:
        return change_since(self.outcomes, case_id, outcome)

    def has_worsened(self, row: CaseRow) -> bool:
        """Whether a case that is still failing now does a kind of harm that it did not do in this run."""
        case = row.info.id
        if row.standing is None or self.change(case, row.outcome) != "still failing":
            return False
        newly_writes = row.standing.side_effects > 0 and case not in self.wrote
        newly_exposes = row.standing.exposures > 0 and case not in self.exposed
        return newly_writes or newly_exposes


def _name(baseline: Run, *, shipped: bool) -> str:
    notes = [baseline.version] if baseline.version else []
    if not shipped:
        notes.append("not shipped")
    return f"{baseline.id} ({', '.join(notes)})" if notes else baseline.id


def baseline_name(store: Store, run: Run) -> str | None:
    """The id and version of the run's baseline, if it has one."""
    baseline = runs.by_id(store, run.spec.baseline)
    if baseline is None:
        return None
    return _name(baseline, shipped=runs.summary(store, baseline).verdict == "SHIP")


def baseline_outcomes(store: Store, run: Run) -> dict[str, Outcome | None] | None:
    """By case id, or None if the run has no baseline."""
    baseline = runs.by_id(store, run.spec.baseline)
    return history.outcomes(store, baseline.key) if baseline else None
