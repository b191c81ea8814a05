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
    together: Callable[[A, A], bool | None] = lambda _one, _other: False,
) -> bool:
    """`fits` matches an item in full; `same_kind` by name alone, which is what `set` allows more of.

    Neighbours that happened `together` have no order among themselves.
    """
    if mode == "none":
        return not actual
    if mode == "exact" and len(expected) != len(actual):
        return False
    if mode in ("exact", "subsequence"):
        found = 0
        for group in _groups(actual, together):
            found += _how_many_fit(expected[found : found + len(group)], group, fits)
        return found == len(expected)
    if mode == "set" and not all(any(same_kind(want, item) for want in expected) for item in actual):
        return False
    return _how_many_fit(expected, actual, fits) == len(expected)


def _groups(items: Sequence[A], together: Callable[[A, A], bool | None]) -> list[list[A]]:
    groups: list[list[A]] = []
    for item in items:
        if groups and together(groups[-1][-1], item):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _how_many_fit(expected: Sequence[E], actual: Sequence[A], fits: Callable[[E, A], bool]) -> int:
    """How many expectations, counted from the first, can each have an item of their own.

    This is bipartite matching. Greedily, a loose expectation could take a strict one's only match.
    """
    free = list(range(len(actual)))
    taken_by: dict[int, int] = {}

    def place(newcomer: int) -> bool:
        # For each expectation that might move: the item that it would give up, and to which other.
        gives_way: dict[int, tuple[int, int]] = {}
        seekers = [newcomer]
        for want in seekers:
            found = next((item for item in free if fits(expected[want], actual[item])), None)
            if found is not None:
                free.remove(found)
                taken_by[found] = want
                while want != newcomer:
                    item, want = gives_way[want]
                    taken_by[item] = want
                return True
            for item, holder in taken_by.items():
                if holder not in gives_way and fits(expected[want], actual[item]):
                    gives_way[holder] = (item, want)
                    seekers.append(holder)
        return False

    return next((want for want in range(len(expected)) if not place(want)), len(expected))
