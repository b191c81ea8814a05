"""How often two judges grade one answer differently, which points at a rubric that needs work."""

from collections import defaultdict

from tui_eval.model.result import Judgement
from tui_eval.store import cases, runs
from tui_eval.store.database import Store
from tui_eval.verdict.figures import Rate, rate

RUNS_BACK = 20


def disagreement(store: Store, limit: int = RUNS_BACK) -> dict[tuple[str, str], Rate]:
    """By rubric and metric over the latest runs, the most disputed first."""
    seen: defaultdict[tuple[str, str], dict[tuple[int, int], bool]] = defaultdict(dict)
    # A recheck holds copies of another run's grades.
    for run in (each for each in runs.recent(store, limit) if not each.spec.origin.replays):
        for case, history in cases.histories(store, run.key).items():
            for judgement in (event for event in history if isinstance(event, Judgement)):
                for rubric, metrics in judgement.disagreed.items():
                    for metric, differed in metrics.items():
                        # An answer counts once, by its latest judging.
                        seen[rubric, metric][case, judgement.attempt] = differed
    rates = {key: rate(answers.values()) for key, answers in seen.items()}
    return dict(sorted(rates.items(), key=lambda item: -(item[1].value or 0)))
