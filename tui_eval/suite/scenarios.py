"""Finds and reads a workspace's scenario files."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui_eval.model.causes import CAUSES
from tui_eval.model.errors import FaultError, Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.scenario import Scenario
from tui_eval.model.substitution import placeholders
from tui_eval.suite.references import reference_problems
from tui_eval.suite.short_form import long_form, long_golden, with_parameters
from tui_eval.suite.validation import Place, Problems, validate
from tui_eval.suite.workspace import YAML_SUFFIXES, Workspace
from tui_eval.suite.yaml_reader import YamlFile


@dataclass(frozen=True, slots=True)
class Case:
    scenario: Scenario
    place: Place
    variables: tuple[str, ...]
    """The environment variables that it needs."""


def scenario_files(workspace: Workspace, paths: Sequence[Path] = ()) -> list[Path]:
    files: list[Path] = []
    for given in paths or [workspace.root / "scenarios"]:
        path = given.resolve() if given.exists() else workspace.root / given
        if path.is_dir():
            found = (
                each for each in sorted(path.rglob("*")) if each.suffix.lower() in (*YAML_SUFFIXES, ".jsonl")
            )
            files += [
                each
                for each in found
                if not any(part.startswith(".") for part in each.relative_to(path).parts)
            ]
        elif path.is_file():
            files.append(path)
        else:
            fix = "Check the path." if paths else "Put scenario files in that folder, or name them."
            raise UsageError(f"There is no {workspace.name_of(path)}.", fix)
    return list(dict.fromkeys(files))


def load_cases(workspace: Workspace, files: Sequence[Path]) -> list[Case]:
    """In file order. Raises with everything that is wrong in any of the files."""
    problems, cases = Problems(), dict[str, Case]()
    # Loading makes many objects and no garbage, so collecting would only cost time.
    gc.disable()
    try:
        for path in files:
            with problems:
                for case in _read_file(path, workspace, problems):
                    if (first := cases.setdefault(case.scenario.id, case)) is not case:
                        what = f"the id is already used at {first.place.file.name}:{first.place.line}."
                        problems.found.append(case.place.at("id").problem(what, "Give each case its own."))
    finally:
        gc.enable()
    problems.raise_any()
    return list(cases.values())


def _read_file(path: Path, workspace: Workspace, problems: Problems) -> Iterator[Case]:
    if path.suffix.lower() == ".jsonl":
        from tui_eval.suite.golden_sets import read_golden_set

        yield from (Case(*each, ()) for each in read_golden_set(path, workspace.name_of(path), problems))
        return
    file = YamlFile(path, workspace.name_of(path))
    for number, document in enumerate(file.documents):
        listed = isinstance(document, list)
        for index, raw in enumerate(document if listed else [document]):
            location = (number, index) if listed else (number,)
            if isinstance(raw, dict):
                place = Place(file, location, f"case {raw['id']}" if raw.get("id") else "")
                with problems:
                    for data in with_parameters(raw, place):
                        with problems:
                            yield _read_case(data, place, workspace, problems)
            elif raw is not None:
                fix = "Start it with `id:`, and put a space after each colon."
                problems.found.append(Place(file, location).problem("is not a scenario.", fix))


def _read_case(raw: dict[str, Json], place: Place, workspace: Workspace, problems: Problems) -> Case:
    data = long_form(raw, place)
    turns = data["input"].get("turns") if isinstance(data.get("input"), dict) else None
    for index, part in enumerate([*(turns if isinstance(turns, list) else []), data]):
        if isinstance(golden := part.get("golden"), dict) and isinstance(golden.get("ref"), str):
            at = place if part is data else place.at("input", "turns", index)
            part["golden"] = _with_fixture(golden, at.at("golden", "ref"), workspace)
    if "input" not in data:
        data["input"] = {}
    scenario = validate(Scenario, data, place)
    if scenario.artifact:
        scenario = _with_gold(scenario, place.at("expects", "artifact"), workspace)
    problems.found += reference_problems(scenario, data, place, workspace)
    return Case(scenario, place, tuple(name[4:] for _, name in placeholders(data) if name.startswith("env.")))


def _with_gold(scenario: Scenario, place: Place, workspace: Workspace) -> Scenario:
    """The run keeps the gold's checksum, and the defaults of its type."""
    from tui_eval.checks.artifacts import type_of, validate_gold
    from tui_eval.checks.artifacts.documents import read_gold

    wanted = scenario.artifact
    assert scenario.expects and wanted
    gold = read_gold(workspace.root / wanted.gold, wanted.gold, wanted.case or scenario.id)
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


def _with_fixture(golden: dict[str, Json], place: Place, workspace: Workspace) -> dict[str, Json]:
    """The run keeps its own scenarios, so a fixture file's content is copied into them."""
    ref = golden["ref"]
    candidates = (
        workspace.root / folder / f"{ref}{suffix}"
        for folder in ("golden", "")
        for suffix in ("", *YAML_SUFFIXES, ".json")
    )
    if (path := next((path for path in candidates if path.is_file()), None)) is None:
        raise UsageError([place.problem(f"there is no fixture {ref}.", "Put it in golden/.")])
    file = YamlFile(path, workspace.name_of(path))
    fixture = long_golden(file.single_mapping())
    merged = dict(golden)
    for key in ("facts", "answer_requirements"):
        parts = (source.get(key, []) for source in (fixture, golden))
        merged[key] = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    if not fixture.get("facts") and not fixture.get("answer_requirements"):
        raise UsageError([Problem("has no facts.", "Add `facts` or `answer_requirements`.", file.name, 1)])
    return merged


def count_cases(workspace: Workspace, files: Sequence[Path]) -> int:
    """For a run's scope. A broken file that is not being run must not stop the run, and counts as one."""
    count = 0
    for path in files:
        try:
            count += len(load_cases(workspace, [path]))
        except UsageError:
            count += 1
    return count
