"""One case's answer from a locked version."""

from dataclasses import dataclass
from pathlib import Path

from tui_eval.datasets.descriptions import normalised
from tui_eval.datasets.versions import CASES, INDEX, MANIFEST, DatasetCase, Version, newest, nothing_locked
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.values import parse_json, shown


@dataclass(frozen=True)
class _Verified:
    """A version that was found intact, with the stamps that its files had at the time."""

    version: Version
    by_id: dict[str, DatasetCase]
    by_description: dict[str, DatasetCase]
    stamps: dict[Path, object]


_verified: dict[Path, _Verified] = {}


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _open(folder: Path) -> _Verified:
    """Return the newest version. It is verified again only when one of its files was touched."""
    known = _verified.get(folder)
    if known and all(_stamp(path) == stamp for path, stamp in known.stamps.items()):
        return known
    # Stamped before reading, so that a change made meanwhile is seen by the next call.
    places = [folder, *folder.glob("v*")]
    stamps = {place / name: _stamp(place / name) for place in places for name in ("", INDEX, MANIFEST, CASES)}
    if (version := newest(folder)) is None:
        raise nothing_locked(folder)
    watched = (folder, folder / INDEX, version.folder, version.folder / MANIFEST, version.folder / CASES)
    known = _verified[folder] = _Verified(
        version,
        {name: case for case in version.cases for name in (case.id, *case.aliases)},
        {normalised(case.description): case for case in version.cases},
        {path: stamps.get(path) for path in watched},
    )
    return known


def locked_answer(folder: Path, case: str) -> tuple[Json, str]:
    """A case's answer, and the manifest hash of its version.

    `folder` is a version, or a dataset for its newest version. `case` is an id, or else a description.
    """
    known = _open(folder.absolute())
    found = known.by_id.get(case) or known.by_description.get(normalised(case))
    if found is None:
        what = f"has no case with the id or description {shown(case)}."
        fix = f"Name one from its {CASES} as the case or task, or add it to the source and run `tui-eval dataset build`."
        raise UsageError([Problem(what, fix, str(known.version.folder))])
    return parse_json(bytes(found.answer).decode()), known.version.sha256
