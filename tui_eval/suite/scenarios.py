"""Finds and reads a workspace's scenario files."""

import gc
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from pathlib import Path

import msgspec

from tui_eval.files import forward_slashes, is_file, look_alike_fix, read_text
from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import FaultError, Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text, placeholders
from tui_eval.model.values import size_of
from tui_eval.scenario.model import Scenario
from tui_eval.suite.data_files import is_data_file, unread_data
from tui_eval.suite.parameter_files import parameter_files_of, read_parameter_file
from tui_eval.suite.recordings import for_each_conversation
from tui_eval.suite.references import gap_problems, reference_problems
from tui_eval.suite.short_form import case_count, expanded_size, long_form, long_golden, with_parameters
from tui_eval.suite.validation import Place, Problems, WithTurnsAtTop, suggest, validate
from tui_eval.suite.workspace import YAML_SUFFIXES, Workspace
from tui_eval.suite.written_keys import written_location
from tui_eval.suite.yaml_reader import YamlFile

MAX_EXPANDED_VALUES = 5_000_000
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_MAY_HAVE_DECIMAL = re.compile(rb"\d[.e]")
_SUFFIXES = (*YAML_SUFFIXES, *_LINES_SUFFIXES, ".json")
_TASK_KEY = re.compile(r'"(datasetVersion|expectedState)"\s*:')
_FIXTURE_KEYS = ("facts", "answer_requirements", "provider", "id", "description")


@dataclass(frozen=True, slots=True)
class LoadedCase:
    """A scenario, and the place where it is written."""

    scenario: Scenario
    place: Place
    variables: tuple[str, ...]
    """The environment variables that it needs."""


def scenario_files(workspace: Workspace, paths: Sequence[Path] = ()) -> list[Path]:
    files: list[Path] = []
    for given in paths or [workspace.root / "scenarios"]:
        given = given if given.exists() else Path(forward_slashes(str(given)))
        path = given.resolve() if given.exists() else workspace.root / given
        if path.is_dir():
            files += _files_under(path, workspace, set())
        elif path.is_file():
            files.append(path)
        else:
            fix = "Check the path." if paths else "Put scenario files in that folder, or name them."
            raise UsageError(f"There is no {workspace.name_of(path)}.", fix)
    for name in map(workspace.name_of, files):
        _require_storable(name)
    return _without_parameter_files(list(dict.fromkeys(files)), workspace)


def _require_storable(name: str) -> None:
    """An archive from another system may leave a file's name in that system's encoding."""
    try:
        name.encode()
    except UnicodeEncodeError:
        raise UsageError([Problem("has a name that is not UTF-8.", "Rename it.", name)]) from None


def _without_parameter_files(files: list[Path], workspace: Workspace) -> list[Path]:
    """Any scenario may name one, even a scenario that is not among these files."""
    if all(_suffix(path) in YAML_SUFFIXES for path in files):
        return files
    suite: list[Path] = []
    with suppress(UsageError):  # Whoever reads the folder is told what is wrong with it.
        suite += _files_under(workspace.root / "scenarios", workspace, set())
    scenarios = (path for path in {*files, *suite} if _suffix(path) in (*YAML_SUFFIXES, ".json"))
    named = {each for path in scenarios for each in parameter_files_of(path, workspace)}
    return [path for path in files if path.resolve() not in named]


def _files_under(folder: Path, workspace: Workspace, seen: set[Path]) -> Iterator[Path]:
    """Walk a folder. `rglob` would silently pass over a linked or unreadable one."""
    seen.add(folder.resolve())
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        what = f"cannot be read: {error.strerror}."
        raise UsageError([Problem(what, "Check its permissions.", workspace.name_of(folder))]) from None
    for path in paths:
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _files_under(path, workspace, seen)
        elif _suffix(path) in _SUFFIXES or is_data_file(path):
            if not path.is_file():
                what = "is a pipe, a device or a broken link."
                raise UsageError([Problem(what, "Put a file in its place.", workspace.name_of(path))])
            yield path


def _suffix(path: Path) -> str:
    """Notepad adds .txt to the name that it is given."""
    return Path(path.name.lower().removesuffix(".txt")).suffix


def load_cases(workspace: Workspace, files: Sequence[Path]) -> list[LoadedCase]:
    """In file order. Raises with everything that is wrong in any of the files."""
    problems = Problems()
    cases = _read_files(workspace, files, problems)
    # A scenario that could not be read may be the one that names a data file.
    if not problems.found:
        problems.found += _data_problems(workspace, files, cases)
    for case in cases:
        with problems:
            if found := list(gap_problems(case.scenario, case.place)):
                raise UsageError(found)
    problems.raise_any()
    return cases


def read_cases(workspace: Workspace, files: Sequence[Path]) -> list[LoadedCase]:
    """The cases as they are written, even those that a new run would refuse for checking too little."""
    problems = Problems()
    cases = _read_files(workspace, files, problems)
    problems.raise_any()
    return cases


def _data_problems(workspace: Workspace, files: Sequence[Path], cases: list[LoadedCase]) -> Iterator[Problem]:
    data = list(filter(is_data_file, files))
    if not data:
        return
    suite = scenario_files(workspace) if (workspace.root / "scenarios").is_dir() else []
    others = _read_files(workspace, sorted(set(suite) - set(files)), Problems())
    yield from unread_data(data, [case.scenario for case in (*cases, *others)], workspace)


def _read_files(workspace: Workspace, files: Sequence[Path], problems: Problems) -> list[LoadedCase]:
    cases = dict[str, LoadedCase]()
    # Loading makes many objects and no garbage, so collecting would only cost time.
    gc.disable()
    try:
        for path in filterfalse(is_data_file, files):
            with problems:
                for case in _read_file(path, workspace, problems):
                    first = cases.setdefault(case.scenario.id, case)
                    if first is not case:
                        what = f"the id is already used at {first.place.file.name}:{first.place.line}."
                        problems.found.append(case.place.at("id").problem(what, "Give each case its own id."))
    finally:
        gc.enable()
    return list(cases.values())


def _read_file(path: Path, workspace: Workspace, problems: Problems) -> Iterator[LoadedCase]:
    name = workspace.name_of(path)
    suffix = _suffix(path)
    if suffix in (*_LINES_SUFFIXES, ".json"):
        text = read_text(path, name)
        if suffix != ".json" or _TASK_KEY.search(text):
            from tui_eval.suite.golden_sets import read_golden_set

            yield from (LoadedCase(*each, ()) for each in read_golden_set(text, name, problems))
            return
    file = YamlFile(path, name)
    written = deque(_with_rows(_written(file, problems), path, workspace, problems))
    size = 0
    file.documents.clear()  # So that each is freed once it has become a scenario.
    for raw, place, _ in written:
        size += expanded_size(raw)
        _check_size(size, place.at("parameters"))
    while written:
        raw, place, rows = written.popleft()
        fixtures = _Fixtures(workspace, case_count(raw))
        with problems:
            cases = with_parameters(raw, place, workspace.sensitive_keys, workspace.target_parameters)
            for index, data in enumerate(cases):
                with problems:
                    at = Place(place.file, place.location, f"the row at {rows[index]}") if rows else place
                    case = _read_case(data, at, workspace, fixtures, problems)
                    for scenario in for_each_conversation(case.scenario, workspace.root):
                        yield LoadedCase(scenario, case.place, case.variables)


def _with_rows(
    written: Iterable[tuple[dict[str, Json], Place]], path: Path, workspace: Workspace, problems: Problems
) -> Iterator[tuple[dict[str, Json], Place, list[str]]]:
    """Puts a parameter file's rows in place of its name, and tells where each row is written."""
    for raw, place in written:
        if not isinstance(raw.get("parameters"), str):
            yield raw, place, []
            continue
        with problems:
            rows = read_parameter_file(raw, place, path.parent, workspace)
            yield raw | {"parameters": [row.values for row in rows]}, place, [row.where for row in rows]


def _written(file: YamlFile, problems: Problems) -> Iterator[tuple[dict[str, Json], Place]]:
    # A failed export leaves nothing at all. Cases that were commented out leave their comments.
    if not file.text.strip():
        raise UsageError([Problem("is empty.", "Write a scenario in it, or remove it.", file.name)])
    for number, document in enumerate(file.documents):
        listed = isinstance(document, list)
        for index, raw in enumerate(document if listed else [document]):
            location = (number, index) if listed else (number,)
            if isinstance(raw, dict) and raw.keys() & {"id", "query", "turns", "input", "expects"}:
                yield raw, Place(file, location, f"case {raw['id']}" if raw.get("id") else "")
            elif raw is not None:
                fix = "Start it with `id: `. Keep recordings, gold and other data outside scenarios/."
                if isinstance(raw, str):
                    fix = look_alike_fix(raw) or fix
                with problems:
                    raise UsageError([Place(file, location).problem("is not a scenario.", fix)])


def _check_size(size: int, place: Place) -> None:
    if size > MAX_EXPANDED_VALUES:
        what = f"parameters expand this file to over {MAX_EXPANDED_VALUES:,} values."
        raise UsageError([place.problem(what, "Use shorter lists, or split the file.")])


def _read_case(
    raw: dict[str, Json], place: Place, workspace: Workspace, fixtures: "_Fixtures", problems: Problems
) -> LoadedCase:
    if "turns" in raw:
        place = Place(WithTurnsAtTop(place.file, len(place.location)), place.location, place.subject)
    data = long_form(raw, place)
    turns = data["input"].get("turns") if isinstance(data.get("input"), dict) else None
    for index, part in enumerate([*(turns if isinstance(turns, list) else []), data]):
        golden = part.get("golden")
        if isinstance(golden, dict) and isinstance(golden.get("ref"), str):
            at = place if part is data else place.at("input", "turns", index)
            part["golden"] = fixtures.copied_into(golden, at.at("golden", "ref"))
    if "input" not in data:
        data["input"] = {}
    scenario = validate(Scenario, data, place, as_written=partial(written_location, raw))
    encoded = msgspec.json.encode(data, enc_hook=float)
    if _MAY_HAVE_DECIMAL.search(encoded):
        # The reader's decimals remember their text, and cannot be stored. A stored scenario has plain ones.
        scenario = Scenario.model_validate_json(scenario.model_dump_json(exclude_unset=True))
    for name, value in scenario.target_parameters.items():
        if name in workspace.target_parameters.credentials and not any(placeholders(value)):
            workspace.masker.add_secret(as_text(value))
    if scenario.artifact:
        scenario = _with_gold(scenario, place.at("expects", "artifact"), workspace)
    names = list(placeholders(data)) if b"${" in encoded else []
    problems.found += reference_problems(scenario, names, place, workspace)
    return LoadedCase(scenario, place, tuple(name[4:] for _, name in names if name.startswith("env.")))


def _with_gold(scenario: Scenario, place: Place, workspace: Workspace) -> Scenario:
    """The run keeps the gold's checksum, and the defaults of its type."""
    from tui_eval.checks.artifacts import type_of, validate_gold
    from tui_eval.checks.artifacts.documents import read_gold

    wanted = scenario.artifact
    assert scenario.expects and wanted
    path = workspace.root / wanted.gold
    if not (is_file(path) or os.path.isdir(path)):  # noqa: PTH112
        fix = "Give its path from the workspace folder."
        raise UsageError([place.at("gold").problem(f"there is no file {wanted.gold}.", fix)])
    gold = read_gold(path, wanted.gold, wanted.case or scenario.id)
    try:
        validate_gold(gold, workspace.artifact_types)
    except FaultError as fault:
        raise UsageError(
            [place.at("gold").problem(f"{fault.detail}.", CAUSES[fault.cause].next_step)]
        ) from None
    kind = type_of(gold, gold, workspace.artifact_types)
    filled = {"gold_checksum": gold.checksum, "diagnose": wanted.diagnose or kind.diagnose}
    expects = scenario.expects.model_copy(update={"artifact": wanted.model_copy(update=filled)})
    return scenario.model_copy(update={"expects": expects})


class _Fixtures:
    """The fixture files that a scenario names. Their content is copied in, because a run keeps its scenarios."""

    def __init__(self, workspace: Workspace, copies: int) -> None:
        self._workspace = workspace
        self._copies = copies
        self._known: dict[str, tuple[dict[str, Json], int]] = {}

    def copied_into(self, golden: dict[str, Json], place: Place) -> dict[str, Json]:
        ref = golden["ref"]
        if ref not in self._known:
            fixture = self._read(ref, place)
            self._known[ref] = fixture, size_of(fixture)
        fixture, size = self._known[ref]
        _check_size(size * self._copies, place)
        merged = dict(golden)
        for key in ("facts", "answer_requirements"):
            parts = (source.get(key, []) for source in (fixture, golden))
            merged[key] = [item for part in parts for item in (part if isinstance(part, list) else [part])]
        return merged

    def _read(self, ref: str, place: Place) -> dict[str, Json]:
        suffixes = ("", *YAML_SUFFIXES, ".json")
        candidates = (
            self._workspace.root / folder / f"{ref}{suffix}"
            for folder in ("golden", "")
            for suffix in (*suffixes, *map(str.upper, suffixes))
        )
        path = next(filter(is_file, candidates), None)
        if path is None:
            raise UsageError([place.problem(f"there is no fixture {ref}.", "Put it in golden/.")])
        file = YamlFile(path, self._workspace.name_of(path))
        fixture = long_golden(file.single_mapping())
        if unknown := [key for key in fixture if key not in _FIXTURE_KEYS]:
            raise UsageError(
                Place(file, (0, key)).problem(f"unknown key {key}.", suggest(key, _FIXTURE_KEYS[:2]))
                for key in unknown
            )
        if not fixture.get("facts") and not fixture.get("answer_requirements"):
            raise UsageError(
                [Problem("has no facts.", "Add `facts` or `answer_requirements`.", file.name, 1)]
            )
        return fixture


def count_cases(workspace: Workspace, files: Sequence[Path]) -> int:
    """Count the cases in these files. A broken file counts as one, so that it cannot stop a run of others."""
    count = 0
    for path in files:
        try:
            count += len(read_cases(workspace, [path]))
        except UsageError:
            count += 1
    return count
