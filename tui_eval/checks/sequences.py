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
    candidates = [[index for index, item in enumerate(actual) if fits(want, item)] for want in expected]
    taken_by: dict[int, int] = {}
    for want in range(len(expected)):
        if not _place(want, candidates, taken_by, set()):
            return want
    return len(expected)


def _place(want: int, candidates: list[list[int]], taken_by: dict[int, int], tried: set[int]) -> bool:
    """Gives an expectation one of its candidates, moving others to another of theirs if it must."""
    for item in sorted(candidates[want], key=taken_by.__contains__):
        if item not in tried:
            tried.add(item)
            if item not in taken_by or _place(taken_by[item], candidates, taken_by, tried):
                taken_by[item] = want
                return True
    return False
