import itertools
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tests.support.server import METRICS
from tui_eval.model.rubric import Rubric
from tui_eval.verdict.scoring import score

COMBINATIONS = list(itertools.product(("GOOD", "PARTIAL", "BAD"), repeat=4))


def verdicts(name):
    rubric = Rubric.model_validate(
        yaml.safe_load((Path(__file__).parents[2] / "rubrics" / f"{name}.yaml").read_bytes())
    )
    return {grades: score(dict(zip(METRICS, grades, strict=True)), rubric) for grades in COMBINATIONS}


def test_all_81_combinations():
    scored = verdicts("erp_answer_v1")
    for grades, (total, verdict) in scored.items():
        halves = sum(
            weight * ("BAD", "PARTIAL", "GOOD").index(g)
            for weight, g in zip((4, 4, 1, 1), grades, strict=True)
        )
        assert total * 2 == halves
        assert verdict == ("FAIL" if "BAD" in grades[:2] else "PASS" if halves >= 16 else "WARN")
    assert Counter(verdict for _, verdict in scored.values()) == {"FAIL": 45, "PASS": 11, "WARN": 25}


@pytest.mark.parametrize("grades", COMBINATIONS[:27:2])
def test_the_general_rubric_never_passes_a_bad_grade(grades):
    total, verdict = verdicts("erp_answer_v1")[grades]
    assert verdicts("answer_v1")[grades] == (
        total,
        "WARN" if verdict == "PASS" and "BAD" in grades else verdict,
    )
