"""Which cases a run covers, and which target runs each kind of case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from tui_eval.model.artifact import NO_TARGET
from tui_eval.model.errors import UsageError
from tui_eval.model.result import Kind
from tui_eval.model.text import counted, one_line

if TYPE_CHECKING:
    from tui_eval.suite.scenarios import LoadedCase
    from tui_eval.suite.workspace import Workspace


def matches(case_id: str, globs: Sequence[str]) -> bool:
    return not globs or any(case_id == glob or fnmatchcase(case_id, glob) for glob in globs)


@dataclass(frozen=True)
class Selected:
    """The cases that a selection chose, and the target for each kind of them."""

    cases: "list[LoadedCase]"
    suite_count: int
    targets: dict[Kind, str]
    description: str
    paths: tuple[str, ...]
    warnings: Sequence[str] = ()
    skipped: dict[str, str] = field(default_factory=dict)
    """The chosen cases that are not to run, each with its reason."""


def skip_reasons(workspace: "Workspace", cases: "Sequence[LoadedCase]") -> dict[str, str]:
    """The reason of each case that says `skip`, masked as its scenario would be."""
    from tui_eval.scenario.model import Scenario
    from tui_eval.suite.sealing import Sealer

    sealer = Sealer(workspace)
    sealed = (
        Scenario.model_validate_json(sealer.seal(case.scenario)) for case in cases if case.scenario.skip
    )
    return {scenario.id: one_line(scenario.skip or "", 200) for scenario in sealed}


def require_unskipped(cases: "Sequence[LoadedCase]", skipped: dict[str, str]) -> None:
    """A run of skipped cases alone would test nothing, so none is started."""
    if skipped and not cases:
        case, reason = next(iter(skipped.items()))
        what = f"Every selected case is skipped, so nothing would be tested ({case}: {reason})."
        raise UsageError(what, "Remove `skip` from one, or select others.")


def _require_parameters(
    workspace: "Workspace", cases: "Sequence[LoadedCase]", targets: dict[Kind, str]
) -> None:
    from tui_eval.targets.parameters import TargetParameters

    needed = {
        kind: TargetParameters.used_in(workspace.config.targets.get(name, {})).names
        for kind, name in targets.items()
    }
    problems = [
        case.place.problem(
            f"target {targets[case.scenario.kind]} uses ${{params.{name}}}, which this case does not give.",
            f"Add {name} under parameters.",
        )
        for case in cases
        for name in sorted(needed[case.scenario.kind].difference(case.scenario.target_parameters))
    ]
    if problems:
        raise UsageError(problems)


@dataclass(frozen=True)
class Selection:
    """The filters that choose a run's cases. A case must match some value of every filter that is given."""

    paths: Sequence[Path] = ()
    target: str | None = None
    cases: Sequence[str] = ()
    tags: Sequence[str] = ()
    layers: Sequence[str] = ()

    @classmethod
    def from_description(cls, description: str) -> "Selection":
        """The case, tag and layer filters that a stored run describes. Its paths are stored apart."""
        _, *words = re.split(r"(?:^| )--(case|tag|layer) ", description)
        values: dict[str, list[str]] = {"case": [], "tag": [], "layer": []}
        for flag, value in zip(words[::2], words[1::2], strict=True):
            values[flag].append(value)
        return cls(cases=values["case"], tags=values["tag"], layers=values["layer"])

    def apply(self, workspace: "Workspace") -> Selected:
        from tui_eval.suite.policies import require_policies
        from tui_eval.suite.scenarios import count_cases, load_cases, scenario_files

        files = scenario_files(workspace, self.paths)
        loaded = load_cases(workspace, files)
        whole = scenario_files(workspace) if (workspace.root / "scenarios").is_dir() else []
        # Files outside scenarios/ are a suite of their own.
        in_suite = not set(whole).isdisjoint(files)
        others = sorted(set(whole) - set(files)) if in_suite else []
        wanted = [case for case in loaded if self.wants(case)]
        chosen = [case for case in wanted if not case.scenario.skip]
        targets = self._targets(workspace, chosen)
        chosen = [case for case in chosen if case.scenario.kind in targets]
        if self.target:
            wanted = [case for case in wanted if case.scenario.kind in targets]
        skipped = skip_reasons(workspace, wanted)
        require_unskipped(chosen, skipped)
        require_policies(workspace, chosen, targets)
        _require_parameters(workspace, chosen, targets)
        paths = tuple(
            sorted(workspace.name_of(path.resolve() if path.exists() else path) for path in self.paths)
        )
        description = self._describe(paths if files != whole else ())
        if not loaded:
            raise UsageError("There is no case.", "Add a scenario file to scenarios/.")
        if not chosen:
            filters = f"{description} --target {self.target}".strip() if self.target else description
            what = f"No case is selected by {filters}, of {counted(len(loaded), 'case')}."
            raise UsageError(what, "Check the filters.")
        return Selected(
            chosen,
            len(loaded) + count_cases(workspace, others),
            targets,
            description,
            paths,
            self._idle_filters(loaded),
            skipped,
        )

    def _idle_filters(self, loaded: "Sequence[LoadedCase]") -> list[str]:
        """Beside one that matches, a mistyped filter would leave its cases out unnoticed."""
        alone = [
            *(Selection(cases=[each]) for each in self.cases),
            *(Selection(tags=[each]) for each in self.tags),
            *(Selection(layers=[each]) for each in self.layers),
        ]
        return [f"{each._describe(())} matches no case" for each in alone if not any(map(each.wants, loaded))]

    def wants(self, case: "LoadedCase") -> bool:
        scenario = case.scenario
        return (
            matches(scenario.id, self.cases)
            and (not self.tags or any(tag in scenario.tags for tag in self.tags))
            and (not self.layers or scenario.layer in map(str.upper, self.layers))
        )

    def _targets(self, workspace: "Workspace", chosen: "Sequence[LoadedCase]") -> dict[Kind, str]:
        """The named target takes its kind of case. Else each kind goes to the first target that can."""
        if self.target:
            return {workspace.target(self.target).runs: self.target}
        targets: dict[Kind, str] = {}
        for kind, case in {case.scenario.kind: case for case in reversed(chosen)}.items():
            if kind == "artifact":
                continue
            able = (name for name in workspace.config.targets if workspace.target_kind(name) == kind)
            name = next(able, None)
            if name is None:
                problem = case.place.problem(f"no target can run a {kind}.", "Add one under `targets`.")
                raise UsageError([problem])
            targets[kind] = name
        order = list(workspace.config.targets)
        targets = dict(sorted(targets.items(), key=lambda item: order.index(item[1])))
        if any(case.scenario.kind == "artifact" for case in chosen):
            targets["artifact"] = NO_TARGET
        return targets

    def _describe(self, paths: Sequence[str]) -> str:
        flags = (
            ("--case", self.cases),
            ("--tag", self.tags),
            ("--layer", [layer.upper() for layer in self.layers]),
        )
        return " ".join([*paths, *(f"{flag} {value}" for flag, values in flags for value in sorted(values))])
