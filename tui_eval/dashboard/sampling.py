"""Which passes a person should spot-check."""

import random
from collections.abc import Sequence

from tui_eval.model.result import CaseRow
from tui_eval.model.run import Run

SAMPLE_SIZE = 5


def sample_for_review(run: Run, rows: Sequence[CaseRow]) -> list[int]:
    """Positions of cases that the judges passed. The run's id is the seed, so everyone gets the same ones."""
    passed = [
        position
        for position, row in enumerate(rows)
        if row.standing
        and row.outcome == "PASS"
        and row.standing.score is not None
        and not row.standing.reviewed
    ]
    return sorted(random.Random(run.id).sample(passed, min(SAMPLE_SIZE, len(passed))))
