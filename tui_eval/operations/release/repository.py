"""The git repository that is being released, and its rule about which way branches may merge."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from tui_eval.model.pipeline import Merge
from tui_eval.model.text import one_line

Tips = dict[str, list[str]]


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

    def breaches(self, merges: Sequence[Merge], rules: Sequence[Merge]) -> Iterator[tuple[Merge, str]]:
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
