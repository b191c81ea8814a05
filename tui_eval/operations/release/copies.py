"""Recognises a branch's changes in other commits, which is all that a squash or a cherry-pick leaves."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

LOG_OPTIONS = (
    "--format=commit %H %ct %at",
    "--reverse",
    "--topo-order",
    "--no-merges",
    "--patch",
    "--unified=0",
    "--full-index",
    "--no-renames",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-show-signature",
)
# Two people can write a fix of this size alike, without either copying the other.
_MOST_LINES_BY_CHANCE = 10

Change = dict[str, dict[str, int]]
"""By file, how many times each line was added, less the times that it was removed."""


@dataclass
class Patch:
    """One commit and what it changes."""

    commit: str
    committed_at: int
    authored_at: int
    change: Change = field(default_factory=dict)


def _count(change: Change, file: str, line: str, times: int) -> None:
    lines = change.setdefault(file, {})
    lines[line] = lines.get(line, 0) + times
    if not lines[line]:
        del lines[line]
    if not lines:
        del change[file]


def _add(total: Change, change: Change) -> None:
    for file, lines in change.items():
        for line, times in lines.items():
            _count(total, file, line, times)


def read_patches(log: str) -> list[Patch]:
    """Read what `git log` prints with LOG_OPTIONS."""
    patches: list[Patch] = []
    file = ""
    blobs = ""
    in_hunk = False
    for line in log.split("\n"):
        if line.startswith("commit "):
            _, commit, committed_at, authored_at = line.split()
            patches.append(Patch(commit, int(committed_at), int(authored_at)))
        elif line.startswith("diff --git "):
            file = line
            in_hunk = False
        elif line.startswith("index "):
            blobs = line.split()[1]
        elif line.startswith("Binary files "):
            old, new = blobs.split("..")
            _count(patches[-1].change, file, old, -1)
            _count(patches[-1].change, file, new, 1)
        elif line.startswith("@@"):
            in_hunk = True
        elif in_hunk and line.startswith(("+", "-")) and line[1:].strip():
            _count(patches[-1].change, file, line[1:].strip(), 1 if line[0] == "+" else -1)
    return patches


def squashed(patches: Iterable[Patch]) -> Change:
    total: Change = {}
    for patch in patches:
        _add(total, patch.change)
    return total


def includes(whole: Change, part: Change) -> bool:
    """Tell whether `whole` changes each file of `part` in the same way. An empty part is in nothing."""
    return bool(part) and all(whole.get(file) == lines for file, lines in part.items())


def ways_to_copy(own: Sequence[Patch], with_merged: Sequence[Patch]) -> Iterator[tuple[Patch, Change]]:
    """Yield each change that a cherry-pick or a squash of a branch could make, with its last commit.

    `with_merged` also has the commits that were merged into the branch. Use each change before the next.
    """
    so_far: Change = {}
    for patch in own:
        yield patch, patch.change
        _add(so_far, patch.change)
        yield patch, so_far
    if so_far:
        yield own[-1], squashed(with_merged)


def is_copied_earlier(copy: Patch, original: Patch, change: Change) -> bool:
    """Tell whether a commit from before the release is a copy, and not the same fix made twice."""
    if copy.committed_at <= original.committed_at:
        return False
    is_cherry_pick = copy.authored_at == original.authored_at
    return is_cherry_pick or sum(map(len, change.values())) > _MOST_LINES_BY_CHANCE
