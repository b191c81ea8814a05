"""Reads `release.yaml`, and refuses it before any step runs if anything in it is wrong."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.model.origin import ReleaseOrigin
from tui_eval.model.pipeline import Accept, Pipeline
from tui_eval.model.record import Json
from tui_eval.model.settings import valid_url
from tui_eval.model.substitution import placeholders, substitute
from tui_eval.operations.location import Location
from tui_eval.operations.release.repository import Repository
from tui_eval.operations.run import RunRequest, plan
from tui_eval.operations.selection import Selection
from tui_eval.privacy.credentials import hints_at_credential
from tui_eval.redaction import Masker
from tui_eval.suite.secrets import secrets_in
from tui_eval.suite.validation import Place, Problems, suggest, validate
from tui_eval.suite.yaml_reader import YamlFile

_SHORTEST_SECRET = 8


@dataclass
class ReleasePlan:
    """A checked `release.yaml`, with its repository and the values of its placeholders."""

    location: Location
    file: Path
    folder: Path
    pipeline: Pipeline
    repository: Repository
    names: dict[str, Json]
    masker: Masker = field(default_factory=Masker)
    warnings: list[str] = field(default_factory=list)

    def fill(self, value: Json) -> Json:
        return substitute(value, self.names, str)

    def request(self, accept: Accept) -> RunRequest:
        selection = Selection(
            [self.folder / path for path in accept.paths],
            accept.target,
            accept.case,
            accept.tag,
            accept.layer,
        )
        expected = None
        is_explicit = "expect_version" in accept.model_fields_set
        if accept.expect_version and (is_explicit or self._tells_its_version(selection)):
            if self.names["version"] is None and "${version}" in accept.expect_version:
                raise UsageError(
                    "Nothing says which version is being released.",
                    "Give --expect-version, or add `version` to the release file.",
                )
            expected = self.fill(accept.expect_version)
        return RunRequest(
            selection,
            repeat=accept.repeat,
            baseline=accept.baseline,
            expect_version=expected,
            origin=ReleaseOrigin(),
        )

    def _tells_its_version(self, selection: Selection) -> bool:
        workspace = self.location.workspace()
        names = [selection.target] if selection.target else selection.apply(workspace).targets.values()
        return any(workspace.config.targets.get(name, {}).get("version") for name in names)


def read_pipeline(file: Path, name: str) -> tuple[Pipeline, dict[str, Json], Place]:
    """The file by itself, also as it is written. Its variables and its repository are not looked at."""
    source = YamlFile(file, name)
    raw = source.single_mapping()
    place = Place(source, (0,))
    _require_after(raw, place)
    return validate(Pipeline, raw, place), raw, place


def read_plan(location: Location, file: Path | None, version: str | None) -> ReleasePlan:
    if not hasattr(os, "killpg"):
        raise UsageError(
            "`release` does not run on Windows, where it could not stop the commands that a step starts.",
            "Run it under WSL, or deploy with your own script and then use `tui-eval run`.",
        )
    file = file or location.config.with_name("release.yaml")
    pipeline, raw, place = read_pipeline(file, str(file))
    problems = Problems()
    folder = (location.config if location.config.is_file() else file).resolve().parent
    repository = Repository(folder)
    commit = repository.commit()
    names: dict[str, Json] = {f"env.{name}": value for name, value in os.environ.items() if value}
    names |= {"python": sys.executable, "commit": commit, "version": version or commit}
    for at, name in placeholders(raw):
        if at[0] == "version" and version:
            continue
        if name not in names or (name == "commit" and not commit):
            if name.startswith("env."):
                what = f"the variable {name.removeprefix('env.')} is not set."
                fix = "Set it first."
            else:
                what = f"${{{name}}} has no value."
                fix = suggest(name, ["commit", "version", "python"])
            problems.found.append(place.at(*at).problem(what, fix))
        elif "merge" in at or "branches" in at:
            problems.found.append(
                place.at(*at).problem("a branch's name cannot contain a variable.", "Write it out.")
            )
        elif name == "version" and not (version or commit or pipeline.version):
            problems.found.append(place.at(*at).problem("${version} has no value.", "Give --expect-version."))
    problems.raise_any()
    planned = ReleasePlan(location, file.resolve(), folder, pipeline, repository, names)
    if pipeline.version and not version:
        names["version"] = planned.fill(pipeline.version)
    _learn_secrets(planned, raw)
    _check_steps(planned, place, problems)
    problems.raise_any()
    return planned


def _require_after(raw: Json, top: Place) -> None:
    if isinstance(undo := raw.get("on_failure"), dict) and "after" not in undo:
        what = "on_failure does not say which step it undoes, so it could roll back what was never deployed."
        raise UsageError(
            [top.at("on_failure").problem(what, "Add `after: STEP`, naming the step that deploys.")]
        )


def _learn_secrets(planned: ReleasePlan, raw: Json) -> None:
    """Teach the masker every secret in the environment, since a command may print any that it inherits."""
    named = [
        value for name, value in os.environ.items() if hints_at_credential(name) and not name.endswith("PWD")
    ]
    for secret in (
        *named,
        *secrets_in(list(os.environ.values())),
        *secrets_in(planned.fill(raw.get("steps"))),
    ):
        if len(secret) >= _SHORTEST_SECRET:
            planned.masker.add_secret(secret)
    if planned.location.config.is_file():
        workspace = planned.location.workspace()
        workspace.masker = planned.masker
        workspace.check_sections()


def _check_steps(planned: ReleasePlan, top: Place, problems: Problems) -> None:
    steps = planned.pipeline.steps
    rules = planned.pipeline.branches.never_merge
    repository = planned.repository
    merges = [step.merge for step in steps if step.merge]
    breaches = {id(merge): why for merge, why in repository.breaches(merges, rules, repository.outset())}
    for index, step in enumerate(steps):
        place = Place(top.file, (0, "steps", index), f"step {step.name}")
        with problems:
            if step.name in (earlier.name for earlier in steps[:index]):
                raise UsageError([place.problem("the name is already used.", "Give each step its own name.")])
            if why := breaches.get(id(step.merge)):
                raise UsageError(
                    [place.problem(f"{why}.", "Nothing here allows that; only a person may merge it.")]
                )
            if step.merge and not planned.names["commit"]:
                raise UsageError(
                    [place.problem(f"{planned.folder} is not in a git repository.", "Run it in one.")]
                )
            if step.health:
                try:
                    valid_url(planned.fill(step.health.url))
                except ValueError:
                    raise UsageError(
                        [place.problem("its url is not a URL.", "Start it with http:// or https://.")]
                    ) from None
            if step.accept:
                request = planned.request(step.accept)
                plan(planned.location, request)
                if request.expect_version is None and step.accept.expect_version:
                    planned.warnings.append(
                        f"{step.name} accepts any build, because its target has no `version`"
                    )
    step_names = [step.name for step in steps]
    if (undo := planned.pipeline.on_failure) and undo.after not in step_names:
        place = top.at("on_failure", "after")
        problems.found.append(
            place.problem(f"there is no step {undo.after}.", suggest(undo.after, step_names))
        )
    for name in dict.fromkeys(name for rule in rules for name in (rule.source, rule.into)):
        if planned.names["commit"] and not repository.tips(name):
            planned.warnings.append(
                f"there is no branch {name} here, so only merges that name it are refused"
            )
