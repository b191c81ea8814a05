"""SciPy and scikit-learn serve as oracles."""

import random

import pytest

from tui_eval.analysis.comparison import paired_delta
from tui_eval.analysis.statistics import interval, kappa, one_sided


@pytest.mark.parametrize(("size", "levels"), [(30, 2), (400, 2), (400, 10**6)])
def test_the_interval_agrees_with_scipys_paired_bootstrap(size, levels):
    stats, chance = pytest.importorskip("scipy.stats"), random.Random(size)
    before, after = ([chance.randrange(levels) / (levels - 1) for _ in range(size)] for _ in range(2))
    theirs = stats.bootstrap(
        (before, after),
        lambda a, b, axis: (b - a).mean(axis),
        paired=True,
        n_resamples=5000,
        method="percentile",
        rng=1,
    ).confidence_interval
    deltas = [b - a for a, b in zip(before, after, strict=True)]
    assert interval(deltas) == pytest.approx(
        theirs, abs=0.04 * (theirs.high - theirs.low) + 1.01 / size * (levels == 2)
    )
    assert interval(deltas) == interval(deltas[::-1])


def test_the_sign_test_agrees_with_scipys():
    stats = pytest.importorskip("scipy.stats")
    for up, down in [(5, 0), (6, 0), (2, 10), (3, 10), (5100, 4900), (5090, 4910)]:
        assert one_sided(up, down) == (stats.binomtest(up, up + down).pvalue < 0.05)


def test_kappa_agrees_with_scikit_learns():
    metrics, chance = pytest.importorskip("sklearn.metrics"), random.Random(1)
    labels = chance.choices("GPB", k=200)
    grades = [label if chance.random() < 0.6 else chance.choice("GB") for label in labels]
    assert kappa(list(zip(labels, grades, strict=True))) == pytest.approx(
        metrics.cohen_kappa_score(labels, grades)
    )
    assert kappa([("G", "G")]) is None


def share_called(size, gain):
    chance, called = random.Random(size), 0
    for _ in range(1000):
        odds = [chance.uniform(0.3, 0.8) for _ in range(size)]
        pairs = [(chance.random() < each, chance.random() < each + gain) for each in odds]
        called += paired_delta("pass_rate", pairs).conclusion != "cannot tell"
    return called / 1000


@pytest.mark.parametrize("size", [10, 50, 300])
def test_no_real_change_is_seldom_called_one(size):
    assert share_called(size, 0) <= 0.05


def test_a_real_change_is_found():
    assert share_called(300, 0.2) > 0.95


@pytest.mark.parametrize(
    ("before", "after", "reading"),
    [(0.034, 0.033, "cannot tell"), (5, 5.1, "cannot tell"), (1, 1.2, "worse")],
)
def test_a_small_shift_in_every_latency_is_noise(before, after, reading):
    assert paired_delta("latency", [(before, after)] * 50).conclusion == reading
