"""How often two judges grade one answer differently, which points at a rubric that needs work."""

from collections import defaultdict

from tui_eval.model.result import Judgement
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Rate, rate

RUNS_BACK = 20


def disagreement(store: Store, limit: int = RUNS_BACK) -> dict[tuple[str, str], Rate]:
    """By rubric and metric over the latest runs, the most disputed first."""
    seen = defaultdict(list)
    # A recheck holds copies of another run's grades.
    for run in (each for each in runs.recent(store, limit) if not each.spec.recheck_of):
        for event in (event for history in cases.histories(store, run.key).values() for event in history):
            for rubric, metrics in event.disagreed.items() if isinstance(event, Judgement) else ():
                for metric, differed in metrics.items():
                    seen[rubric, metric].append(differed)
    return dict(
        sorted(
            ((key, rate(answers)) for key, answers in seen.items()), key=lambda item: -(item[1].value or 0)
        )
    )
