"""The sequence modes, over anything that can be matched one to one."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

Mode = Literal["exact", "subsequence", "set", "contains", "none"]
E = TypeVar("E")
A = TypeVar("A")


def follows(
    mode: Mode,
    expected: Sequence[E],
    actual: Sequence[A],
    fits: Callable[[E, A], bool],
    same_kind: Callable[[E, A], bool],
) -> bool:
    """`fits` matches an item in full; `same_kind` by name alone, which is what `set` allows more of."""
    if mode == "none":
        return not actual
    if mode == "exact":
        return len(expected) == len(actual) and all(map(fits, expected, actual))
    if mode == "subsequence":
        remaining = iter(actual)
        return all(any(fits(want, item) for item in remaining) for want in expected)
    if mode == "set" and not all(any(same_kind(want, item) for want in expected) for item in actual):
        return False
    return _each_has_its_own([[i for i, item in enumerate(actual) if fits(want, item)] for want in expected])


def _each_has_its_own(candidates: list[list[int]]) -> bool:
    """Bipartite matching. Greedily, a loose expectation could take a strict one's only match."""
    taken_by: dict[int, int] = {}

    def place(want: int, tried: set[int]) -> bool:
        for item in sorted(candidates[want], key=taken_by.__contains__):
            if item not in tried:
                tried.add(item)
                if item not in taken_by or place(taken_by[item], tried):
                    taken_by[item] = want
                    return True
        return False

    return all(place(want, set()) for want in range(len(candidates)))
