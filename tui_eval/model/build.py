"""Which build of the agent a run tested."""

from tui_eval.model.manifest import Subject
from tui_eval.model.run import Versions, is_version

_CHANGES_BEHAVIOUR = ("model", "prompt_version", "temperature", "skills")


def known_build(versions: Versions, subject: Subject) -> str | None:
    """The one version that the target reported, or else a commit that a flag or CI named.

    A commit that was only read from git may be that of the tests, and one with uncommitted changes is not what ran.
    """
    if versions.seen:
        return versions.seen[0] if len(versions.seen) == 1 else None
    if subject.commit_from == "git" or subject.work_tree not in (None, "clean"):
        return None
    return subject.commit


def same_build(first: tuple[Versions, Subject], second: tuple[Versions, Subject]) -> bool:
    """Whether both builds are known to be one, with no stated difference in the model, prompt or skills."""
    one = known_build(*first)
    other = known_build(*second)
    if one is None or other is None or not is_version(one, other):
        return False
    stated = ({getattr(first[1], part), getattr(second[1], part)} - {None} for part in _CHANGES_BEHAVIOUR)
    return all(len(values) < 2 for values in stated)
