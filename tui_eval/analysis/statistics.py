"""Paired differences, and agreement between graders."""

import math
from collections import Counter
from collections.abc import Sequence

SAMPLES = 5000
SEED = 20270101
_CELLS_AT_ONCE = 250_000


def interval(deltas: Sequence[float]) -> tuple[float, float]:
    """A seeded percentile bootstrap's 95% interval for the mean, whatever the order of the deltas."""
    import numpy as np

    values, counts = np.unique(deltas, return_counts=True)
    chance = np.random.default_rng(SEED)
    size = len(deltas)
    if len(values) * 16 <= size:
        # How often each value is drawn has the same distribution, at a fraction of the work.
        means = chance.multinomial(size, counts / size, SAMPLES) @ values / size
    else:
        ordered = np.repeat(values, counts)
        rows = max(1, _CELLS_AT_ONCE // size)
        draws = (
            chance.integers(size, size=(min(rows, SAMPLES - done), size)) for done in range(0, SAMPLES, rows)
        )
        means = np.concatenate([ordered.take(drawn).mean(axis=1) for drawn in draws])
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def one_sided(up: int, down: int) -> bool:
    """An exact sign test at 5%. The bootstrap alone is too sure of itself when few cases moved."""
    moved = up + down
    whole = math.lgamma(moved + 1) - moved * math.log(2)
    tail = sum(
        math.exp(whole - math.lgamma(k + 1) - math.lgamma(moved - k + 1)) for k in range(min(up, down) + 1)
    )
    return 2 * tail < 0.05


def kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Return Cohen's kappa, or None if chance alone gives full agreement, as when both always say the same."""
    first = Counter(a for a, _ in pairs)
    second = Counter(b for _, b in pairs)
    by_chance = sum(count * second[label] for label, count in first.items())
    total = len(pairs)
    agreed = sum(a == b for a, b in pairs)
    return (agreed * total - by_chance) / (total**2 - by_chance) if total**2 > by_chance else None
