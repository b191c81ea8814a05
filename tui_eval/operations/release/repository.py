"""The git repository that is being released, and its rule about which way branches may merge."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tui_eval.model.pipeline import Merge
from tui_eval.model.text import one_line
from tui_eval.operations.release import copies
from tui_eval.operations.release.copies import Change, Patch

Tips = dict[str, list[str]]


class Outset(NamedTuple):
    """When a release began, and the last commit of every branch at that time."""

    at: int
    tips: list[str]


class GitError(Exception):
    """A git command failed, or a merge was refused."""


class Repository:
    """The git repository that holds a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _git(self, *arguments: str, folder: Path | None = None) -> str:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=folder or self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=600,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise GitError(f"git {arguments[0]} failed: {error}") from None
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace")
            raise GitError(one_line("; ".join(re.findall("CONFLICT.*", said)) or said, 500))
        return done.stdout.decode(errors="replace").strip()

    def commit(self, name: str = "HEAD") -> str | None:
        """Return the commit that a name refers to, or None if there is no such commit or no repository."""
        try:
            return self._git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        except GitError:
            return None

    def source(self, name: str) -> str | None:
        """Return the commit to merge from. A branch is preferred to a tag of the same name."""
        return self.commit(f"refs/heads/{name}") or self.commit(name)

    def _refs(self, branch: str) -> list[str]:
        patterns = (f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
        return self._git("for-each-ref", "--format=%(refname)", *patterns).split() if self.commit() else []

    def tips(self, branch: str) -> list[str]:
        """Return a branch's last commit here and on each remote, as last fetched or pushed."""
        return list(filter(None, map(self.commit, self._refs(branch))))

    def _commits(self, among: Sequence[str], without: Sequence[str], *flags: str) -> set[str]:
        if not among:
            return set()
        return set(self._git("rev-list", *flags, *among, "--not", *without, "--").split())

    def _own_commits(self, source: Sequence[str], into: Sequence[str]) -> set[str]:
        """Return the commits made on `source` itself. A feature merged into both branches does not count."""
        return self._commits(source, into, "--first-parent")

    def breaches(
        self, merges: Sequence[Merge], rules: Sequence[Merge], outset: Outset
    ) -> Iterator[tuple[Merge, str]]:
        """Each merge that would carry a forbidden branch, or its own commits, to where they may not go."""
        for rule in rules:
            reaching = {_bare(rule.into)}
            for _ in merges:
                reaching |= {_bare(each.source) for each in merges if _bare(each.into) in reaching}
            into = self.tips(_bare(rule.into))
            own = self._own_commits(self.tips(_bare(rule.source)), into)
            forbidden = f"{rule.source} may never be merged into {rule.into}"
            for merge in (each for each in merges if _bare(each.into) in reaching):
                if _bare(merge.source) == _bare(rule.source):
                    route = "" if merge.into == rule.into else f", which {merge.into} leads to"
                    yield merge, forbidden + route
                elif tip := self.source(merge.source):
                    carried = own & self._commits([tip], into)
                    if carried:
                        yield merge, f"{forbidden}, and {merge.source} holds its commit {min(carried)[:10]}"
                    elif copied := self._copies(self.tips(_bare(rule.source)), [tip], into, outset):
                        yield (
                            merge,
                            f"{forbidden}, and {merge.source} holds a copy of its changes, {copied[0][:10]}",
                        )

    def outset(self) -> Outset:
        at = int(time.time())
        if not self.commit():
            return Outset(at, [])
        listed = self._git("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/remotes")
        return Outset(at, sorted(set(listed.split())))

    def watch(self, rules: Sequence[Merge]) -> Tips:
        return {name: self.tips(_bare(name)) for rule in rules for name in (rule.source, rule.into)}

    def merged_since(self, before: Tips, rule: Merge) -> list[str]:
        """The forbidden branch's own commits that have reached the other since `watch`."""
        old = before[rule.into]
        now = self.tips(_bare(rule.into))
        if not old or now == old:
            return []
        arrived = self._commits(now, old)
        fresh = self._own_commits(self.tips(_bare(rule.source)), old) & arrived
        # A new commit on both first-parent lines went one way or the other; only the reflog says which.
        moves = [
            self._git("reflog", "show", "-1", "--format=%gs", ref, "--")
            for ref in self._refs(_bare(rule.into))
        ]
        names_source = rf"(merge|pull|to) .*\b{re.escape(rule.source)}\b"
        if not any(re.search(names_source, move) for move in moves if not move.startswith("commit")):
            fresh -= self._commits(now, old, "--first-parent")
        return sorted(fresh | (self._own_commits(before[rule.source], old) & arrived))

    def copied_since(self, before: Tips, rule: Merge, outset: Outset) -> list[str]:
        """The commits that have brought the forbidden branch's changes to the other since `watch`."""
        source = [*before[rule.source], *self.tips(_bare(rule.source))]
        return self._copies(source, self.tips(_bare(rule.into)), before[rule.into], outset)

    def _patches(self, among: Sequence[str], without: Sequence[str]) -> list[Patch]:
        return copies.read_patches(self._git("log", *copies.LOG_OPTIONS, *among, "--not", *without, "--"))

    def _copies(self, source: list[str], arriving: list[str], into: list[str], outset: Outset) -> list[str]:
        """Return the commits, new to `into`, that squash or cherry-pick what was made on `source`."""
        if not (into and self._commits(arriving, into) and (own_commits := self._own_commits(source, into))):
            return []
        arrived = self._patches(arriving, into)
        # A commit that reached both branches is no copy of itself.
        shared = {patch.commit for patch in arrived}
        already_there = self._patches(into, source)
        on_source = [
            patch
            for patch in self._patches(source, into)
            if patch.commit not in shared
            and not any(copies.includes(other.change, patch.change) for other in already_there)
        ]
        own = [patch for patch in on_source if patch.commit in own_commits]
        new = self._commits([*arriving, *source], outset.tips)

        def is_copy(patch: Patch, original: Patch, change: Change) -> bool:
            if patch.commit not in new or patch.committed_at < outset.at:
                return copies.is_copied_earlier(patch, original, change)
            # If the release made both commits, the change may have gone the allowed way.
            if original.commit in new and original.committed_at >= outset.at:
                return original.committed_at < patch.committed_at
            return True

        for original, change in copies.ways_to_copy(own, on_source):
            found = [
                patch.commit
                for patch in arrived
                if copies.includes(patch.change, change) and is_copy(patch, original, change)
            ]
            if found and not self._began_elsewhere(original, change, into, outset):
                return found
        return []

    def _began_elsewhere(self, original: Patch, change: Change, into: list[str], outset: Outset) -> bool:
        """Tell whether another branch had the change first, as a feature that goes to both branches does."""
        for tip in outset.tips:
            if self._commits([original.commit], [tip]):
                older = [
                    each for each in self._patches([tip], into) if each.committed_at <= original.committed_at
                ]
                changes = [copies.squashed(older), *(each.change for each in older)]
                if any(copies.includes(each, change) for each in changes):
                    return True
        return False

    def holds(self, branch: str, commit: str) -> bool:
        return self.commit(commit) is not None and not self._commits([commit], self.tips(_bare(branch)))

    def merge(self, merge: Merge, *, fast_forward: bool) -> str:
        """Merge in a separate work tree, so that a conflict changes nothing. Return the branch's new tip."""
        branch = f"refs/heads/{_bare(merge.into)}"
        source = self.source(merge.source)
        old = self.commit(branch)
        if source is None:
            raise GitError(f"there is no {merge.source} here")
        if old is None:
            raise GitError(f"there is no local branch {merge.into} here")
        if changed := self._git("status", "--porcelain", "--untracked-files=no"):
            raise GitError(f"the work tree has uncommitted changes: {one_line(changed, 200)}")
        with tempfile.TemporaryDirectory() as scratch:
            aside = Path(scratch, "merge")
            self._git("worktree", "add", "--detach", str(aside), old)
            try:
                message = f"Merge {merge.source} into {merge.into}"
                self._git("merge", "--ff" if fast_forward else "--no-ff", "-m", message, source, folder=aside)
                new = self._git("rev-parse", "HEAD", folder=aside)
            finally:
                self._git("worktree", "remove", "--force", str(aside))
        listed = self._git("worktree", "list", "--porcelain")
        if checked_out := re.search(
            rf"^worktree (.*)\nHEAD \w+\nbranch {re.escape(branch)}$", listed, re.MULTILINE
        ):
            self._git("merge", "--ff-only", new, folder=Path(checked_out[1]))
        else:
            self._git("update-ref", "-m", message, branch, new, old)
        return new


def _bare(name: str) -> str:
    return re.sub(r"^((refs/)?(heads|remotes/[^/]+)|origin)/", "", name)
