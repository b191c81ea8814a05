"""How well judges agree with labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from tui_eval.analysis.statistics import kappa
from tui_eval.model.grades import Grade
from tui_eval.model.manifest import Judging
from tui_eval.model.record import Record
from tui_eval.model.rubric import Rubric
from tui_eval.verdict.scoring import score

GRADES: tuple[Grade, ...] = get_args(Grade)


class Graded(NamedTuple):
    """One package, as one judge or the pair saw it."""

    id: str
    meant: str | None
    verdict: str | None
    """None for an error, which is neither right nor wrong."""
    grades: Sequence[tuple[str, Grade, Grade]]
    """The metric, its label and the judge's grade."""


class Accuracy(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How well one judge, or the pair, agreed with the labels."""

    false_pass: int
    false_block: int
    should_fail: int
    should_pass: int
    warned: int
    errors: int
    agreement: dict[str, float]
    kappa: dict[str, float | None]
    confusion: dict[str, dict[Grade, dict[Grade, int]]]
    """By metric, label and then grade."""
    false_pass_ids: list[str]
    false_block_ids: list[str]


class Calibration(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The result of grading one calibration set."""

    name: str
    at: float
    packages: int
    set_hash: str
    judging: Judging
    judges: dict[str, Accuracy]
    pair: Accuracy | None
    cost: float | None
    first_error: str | None

    @property
    def graders(self) -> dict[str, Accuracy]:
        return self.judges | ({"the pair": self.pair} if self.pair else {})


def meant_by(labels: Mapping[str, Grade], rubric: Rubric) -> str | None:
    """The verdict that the labels give, whatever the grade of a metric that has none."""
    best, worst = (
        score({**dict.fromkeys(rubric.metrics, rest), **labels}, rubric)[1]
        for rest in (GRADES[0], GRADES[-1])
    )
    return best if best == worst else None


def accuracy(results: Sequence[Graded]) -> Accuracy:
    graded = [each for each in results if each.verdict]
    by_metric: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for each in graded:
        for metric, label, grade in each.grades:
            by_metric[metric].append((label, grade))
    passed = [each.id for each in graded if (each.meant, each.verdict) == ("FAIL", "PASS")]
    blocked = [each.id for each in graded if (each.meant, each.verdict) == ("PASS", "FAIL")]
    return Accuracy(
        false_pass=len(passed),
        false_block=len(blocked),
        should_fail=sum(each.meant == "FAIL" for each in graded),
        should_pass=sum(each.meant == "PASS" for each in graded),
        warned=sum(each.verdict == "WARN" for each in graded),
        errors=len(results) - len(graded),
        agreement={name: sum(a == b for a, b in pairs) / len(pairs) for name, pairs in by_metric.items()},
        kappa={name: kappa(pairs) for name, pairs in by_metric.items()},
        confusion={
            name: {label: {grade: pairs.count((label, grade)) for grade in GRADES} for label in GRADES}
            for name, pairs in by_metric.items()
        },
        false_pass_ids=passed,
        false_block_ids=blocked,
    )


class Limits(NamedTuple):
    """The least that judges must achieve for a calibration to pass."""

    max_false_pass: int | None = None
    max_false_block: int | None = None
    min_agreement: float | None = None
    min_kappa: float | None = None

    def broken_by(self, calibration: Calibration) -> list[str]:
        broken = []
        for name, each in calibration.graders.items():
            for what, count, most in (
                ("passes", each.false_pass, self.max_false_pass),
                ("blocks", each.false_block, self.max_false_block),
            ):
                if most is not None and count > most:
                    broken.append(f"{name}: false {what} {count}, at most {most} allowed")
            for what, values, least in (
                ("agreement", each.agreement, self.min_agreement),
                ("kappa", each.kappa, self.min_kappa),
            ):
                for metric, value in values.items():
                    if least is not None and value is not None and value < least:
                        broken.append(f"{name}: {metric} {what} {value:.2f}, at least {least:g} needed")
        return broken


def changes(before: Calibration, after: Calibration) -> list[str]:
    was = before.judging
    now = after.judging
    same = {
        "set": before.set_hash == after.set_hash,
        "models": was.models == now.models,
        "prompt": was.prompt_version == now.prompt_version,
        "rubric": was.rubrics == now.rubrics,
    }
    return [name for name, unchanged in same.items() if not unchanged]
