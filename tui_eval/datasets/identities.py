"""Case ids that mean the same from one version to the next."""

from collections.abc import Mapping, Sequence

from tui_eval.datasets.canonical import sha256
from tui_eval.datasets.descriptions import normalised
from tui_eval.datasets.sources import SourceEntry
from tui_eval.datasets.versions import DatasetCase
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.values import shown


def _refusal(entry: SourceEntry, what: str, fix: str) -> UsageError:
    return UsageError([Problem(f"the id {shown(entry.id)} {what}", fix, entry.file, entry.line)])


def _renumbered(entry: SourceEntry, holder: str) -> UsageError:
    what = f"belongs to {shown(holder)} in the newest version."
    return _refusal(entry, what, "Leave each case its id, and give a new case a new one.")


def case_ids(
    groups: Mapping[str, Sequence[SourceEntry]], before: Sequence[DatasetCase]
) -> dict[str, list[str]]:
    """For each normalised description, its id and then its aliases."""
    owners: dict[str, SourceEntry] = {}
    for key, entries in groups.items():
        for entry in entries:
            if not entry.id:
                continue
            owner = owners.setdefault(entry.id, entry)
            if owner.normalised != key:
                raise _refusal(
                    entry, f"has another description at {owner.place}.", "Give each case its own id."
                )
    former = {normalised(case.description): (case.id, *case.aliases) for case in before}
    holders = {name: case for case in before for name in (case.id, *case.aliases)}
    ids = {}
    for key, entries in groups.items():
        given = {entry.id for entry in entries if entry.id}
        had = former.get(key, ())
        moved = [owners[name] for name in had if name in owners and name not in given]
        # Renumbered rows would hand a scenario the gold of another case.
        if had and given.isdisjoint(had):
            if moved:
                raise _renumbered(moved[0], entries[0].description)
            for entry in entries:
                if holder := holders.get(entry.id):
                    raise _renumbered(entry, holder.description)
        kept = [name for name in had if name in given or name not in owners]
        if not given and not kept:
            kept = [f"case-{sha256(key)[:12]}"]
        first = kept[0] if kept and (not given or kept[0] in given) else min(given)
        ids[key] = [first, *sorted({*given, *kept} - {first})]
    seen: set[str] = set()
    for names in ids.values():
        # Only an id that was made up for one case and then given to another can collide here.
        if taken := seen.intersection(names):
            name = min(taken)
            raise UsageError(f"Two cases would have the id {shown(name)}.", "Give each of them its own id.")
        seen.update(names)
    return ids
