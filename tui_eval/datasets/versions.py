"""Locked versions on disk: writing one, and finding what changed in one since."""

import re
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from tui_eval.datasets.canonical import canonical, indented, sha256
from tui_eval.files import MAX_FILE_BYTES, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.values import parse_json, shown

INDEX = "versions.json"
MANIFEST = "manifest.json"
CASES = "cases.jsonl"
FORMAT = 1
RESTORE = "Restore it from version control. To change gold, edit the source and run `tui-eval dataset build`."
_VERSION_NAME = re.compile(r"v[1-9][0-9]*")


class DatasetCase(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One case of a locked version: a description and its gold answer."""

    id: str
    aliases: tuple[str, ...] = ()
    description: str
    answer: msgspec.Raw
    historical_variant_count: int


_CASE = msgspec.json.Decoder(DatasetCase)


@dataclass
class Version:
    """A locked version as found on disk. Its hash and cases can be trusted only if it has no `changes`."""

    folder: Path
    sha256: str = ""
    cases: list[DatasetCase] = field(default_factory=list)
    changes: list[Problem] = field(default_factory=list)

    def changed(self, name: str, what: str, line: int | None = None) -> None:
        self.changes.append(Problem(what, file=str(self.folder / name), line=line))


def write_file(path: Path, text: str) -> None:
    """Write a file whole, or leave it as it was."""
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _version_folders(dataset: Path) -> list[str]:
    names = (path.name for path in dataset.glob("v*") if _VERSION_NAME.fullmatch(path.name))
    return sorted(names, key=lambda name: int(name[1:]))


def is_version(folder: Path) -> bool:
    listed = _VERSION_NAME.fullmatch(folder.name) and (folder.parent / INDEX).exists() and folder.is_dir()
    return bool(listed) or (folder / MANIFEST).exists() or (folder / CASES).exists()


def _index(dataset: Path) -> tuple[dict[str, str], list[Problem]]:
    """Each version's hash, oldest first. Without this list, losing the newest version would go unseen."""
    path = dataset / INDEX
    present = _version_folders(dataset)
    if not path.exists():
        return {}, [Problem("was removed.", file=str(path))] if present else []
    try:
        listed = msgspec.json.decode(read_text(path, str(path)), type=dict[str, str])
        hashes = {f"v{number}": listed[f"v{number}"] for number in range(1, max(len(listed), 1) + 1)}
    except (UsageError, msgspec.DecodeError, KeyError):
        return {}, [Problem("was edited: it no longer lists the versions.", file=str(path))]
    added = [name for name in present if name not in hashes]
    return hashes, [Problem(f"was added: {INDEX} does not list it.", file=str(dataset / n)) for n in added]


def _text(version: Version, name: str) -> str | None:
    path = version.folder / name
    if not path.exists():
        version.changed(name, "was removed.")
        return None
    try:
        return read_text(path, str(path))
    except UsageError as error:
        version.changes += [Problem(each.what, file=each.file, line=each.line) for each in error.problems]
        return None


def _manifest(version: Version, listed_hash: str | None) -> Json:
    if (text := _text(version, MANIFEST)) is None:
        return None
    try:
        manifest = parse_json(text)
        version.sha256 = manifest.pop("manifest_sha256")
        intact = version.sha256 == sha256(canonical(manifest)) and isinstance(manifest["cases"], dict)
    except (ValueError, KeyError, TypeError, AttributeError):
        intact = False
    if not intact:
        version.changed(MANIFEST, "was edited: it does not match its own hash.")
        return None
    if listed_hash not in (None, version.sha256):
        version.changed(MANIFEST, f"does not have the hash that {INDEX} lists: one of them was edited.")
    if manifest.get("format") != FORMAT:
        raise UsageError(f"{version.folder} was locked by a newer tui-eval.", "Upgrade tui-eval.")
    return manifest


def _read(folder: Path, listed_hash: str | None) -> Version:
    version = Version(folder)
    if not folder.is_dir():
        version.changed("", "was removed.")
        return version
    for path in sorted(folder.glob("[!.]*")):
        if path.name not in (MANIFEST, CASES):
            version.changed(path.name, "was added.")
    manifest = _manifest(version, listed_hash)
    text = _text(version, CASES)
    if manifest is None or text is None:
        return version
    unseen = dict(manifest["cases"])
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if not line:
            continue
        try:
            case = _CASE.decode(line)
        except (msgspec.DecodeError, RecursionError):
            version.changed(CASES, "was edited: this line is not a case.", number)
            continue
        version.cases.append(case)
        if case.id not in unseen:
            version.changed(CASES, f"case {shown(case.id)} was added.", number)
        elif unseen.pop(case.id) != sha256(line):
            version.changed(CASES, f"case {shown(case.id)} was edited.", number)
    for case_id in unseen:
        version.changed(CASES, f"case {shown(case_id)} was removed.")
    return version


def inspect(folder: Path, *, newest_only: bool = False) -> tuple[list[Version], list[Problem]]:
    """The versions in a version or dataset folder, oldest first, and all that changed since locking."""
    if is_version(folder):
        place = folder.resolve()
        hashes, _ = _index(place.parent)
        version = _read(folder, hashes.get(place.name))
        return [version], version.changes
    hashes, changes = _index(folder)
    names = list(hashes) or _version_folders(folder)
    versions = [_read(folder / name, hashes.get(name)) for name in (names[-1:] if newest_only else names)]
    return versions, changes + [change for version in versions for change in version.changes]


def newest(folder: Path) -> Version | None:
    """Return the newest version, if there is one. Raise UsageError if it changed since it was locked."""
    versions, changes = inspect(folder, newest_only=True)
    if changes:
        fix = f"{RESTORE}\n  `tui-eval dataset verify {folder}` lists every change."
        raise UsageError([Problem(changes[0].what, fix, changes[0].file, changes[0].line)])
    return versions[-1] if versions else None


def nothing_locked(folder: Path) -> UsageError:
    what = "holds no locked version." if folder.is_dir() else "is not a folder."
    fix = "Name the folder that `tui-eval dataset build` wrote to, and finish its review if it has one."
    return UsageError([Problem(what, fix, str(folder))])


def lock(dataset: Path, cases: Sequence[DatasetCase], sources: Json, decisions: Json) -> Version:
    """Adds the next version."""
    lines = {case.id: canonical(case) for case in cases}
    manifest = {
        "format": FORMAT,
        "sources": sources,
        "decisions": decisions,
        "case_count": len(cases),
        "cases": {case_id: sha256(line) for case_id, line in lines.items()},
    }
    digest = sha256(canonical(manifest))
    files = {
        MANIFEST: indented({"manifest_sha256": digest, **manifest}).encode(),
        CASES: "".join(f"{line}\n" for line in lines.values()).encode(),
    }
    # Room is left for a checkout that lengthens every line end.
    if any(len(data) + data.count(b"\n") > MAX_FILE_BYTES for data in files.values()):
        raise UsageError(f"The cases take more than {MAX_FILE_BYTES >> 20} MB.", "Split the dataset.")
    hashes, _ = _index(dataset)
    folder = dataset / f"v{len(hashes) + 1}"
    draft = dataset / f".{uuid.uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        for name, data in files.items():
            (draft / name).write_bytes(data)
        # Fails if another build took the name first.
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    write_file(dataset / INDEX, indented({**hashes, folder.name: digest}))
    return Version(folder, digest, list(cases))
