"""A workspace: its config, rubrics and registered Python."""

import datetime
import zoneinfo
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel

from tui_eval import targets
from tui_eval.checks.schemas import schema_problem
from tui_eval.files import forward_slashes
from tui_eval.judging import adapters
from tui_eval.model.artifact_settings import ArtifactType
from tui_eval.model.config import (
    Config,
    DatabaseSettings,
    HeartbeatSettings,
    JudgeSettings,
    TargetSettings,
    WebhookSettings,
)
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.rubric import Rubric
from tui_eval.model.substitution import placeholders
from tui_eval.redaction import Masker
from tui_eval.suite.example import example_folder
from tui_eval.suite.extensions import Extensions, load_extensions
from tui_eval.suite.secrets import secrets_in
from tui_eval.suite.validation import Place, Problems, suggest, validate
from tui_eval.suite.variables import fill_variables, read_variable
from tui_eval.suite.yaml_reader import YamlFile
from tui_eval.targets.parameters import TargetParameters

M = TypeVar("M", bound=BaseModel)

YAML_SUFFIXES = (".yaml", ".yml")
_SECTIONS = ("targets", "judges", "databases")
_SINGLES = ("webhook", "simulator", "heartbeat")
"""Like the sections, they read their variables only when they are needed."""


class Workspace:
    """A folder with a tui-eval.yaml: its targets, judges, databases, rubrics and extensions.

    Variables are read when a part is first asked for, and `masker` then learns that part's secrets.
    """

    def __init__(self, config_file: Path) -> None:
        if not config_file.is_file():
            fix = "Run `tui-eval init` to make one, or name yours with --config."
            raise UsageError(f"There is no {config_file} here.", fix)
        self.config_file = config_file.resolve()
        self.root = self.config_file.parent
        self.masker = Masker()
        file = YamlFile(config_file, config_file.name, empty_sections=True)
        self._place = Place(file, (0,))
        self._rubrics: dict[str, Rubric] = {}
        self.config = self._read_config(file.single_mapping())

    def _read_config(self, raw: dict[str, Json]) -> Config:
        raw = {key: value for key, value in raw.items() if value is not None}
        general = {key: value for key, value in raw.items() if key not in (*_SECTIONS, *_SINGLES)}
        filled, _ = fill_variables(self.masker, general, self._place, needed=True)
        config = validate(Config, raw | filled, self._place)
        if config.timezone is not None:
            try:
                zoneinfo.ZoneInfo(config.timezone)
            except (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
                what = f"unknown timezone {config.timezone}."
                fix = "Use a name like Asia/Shanghai or UTC."
                raise UsageError([self._place.at("timezone").problem(what, fix)]) from None
        return config

    def today(self) -> str | None:
        zone = self.config.timezone
        return datetime.datetime.now(zoneinfo.ZoneInfo(zone)).date().isoformat() if zone else None

    def variable(self, name: str) -> str | None:
        return read_variable(self.masker, name)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    @cached_property
    def sensitive_keys(self) -> frozenset[str]:
        """The field names that are sensitive under any leakage policy."""
        return FieldClasses(self.config, self.config.leakage_policies).sensitive_keys

    @cached_property
    def target_parameters(self) -> TargetParameters:
        return TargetParameters.used_in(self.config.targets)

    @cached_property
    def extensions(self) -> Extensions:
        return load_extensions(self.root)

    @cached_property
    def artifact_types(self) -> dict[str, ArtifactType]:
        """The configured artifact types, with their JSON Schemas read and checked."""
        types = dict(self.config.artifacts)
        for name, kind in types.items():
            schema = kind.json_schema
            place = self._place.at("artifacts", name, "json_schema")
            if isinstance(schema, str):
                schema = YamlFile(self.root / forward_slashes(schema), schema).single_mapping()
            if schema is not None and (why := schema_problem(schema)):
                raise UsageError([place.problem(f"is not a JSON Schema: {why}.", "Correct the schema.")])
            types[name] = kind.model_copy(update={"json_schema": schema})
        return types

    def target(self, name: str) -> TargetSettings:
        if name not in self.config.targets:
            raise UsageError(
                f"There is no target {name}.", suggest(name, self.config.targets, "Add it under `targets`.")
            )
        return self._target(name, needed=True)

    def target_rules(self, name: str) -> TargetSettings:
        """The part of a target that checks use, which needs none of its credentials."""
        rules = ("type", "sandbox", "tenant", "leakage_policy", "capabilities", "answer_tools")
        raw = {key: value for key, value in self.config.targets.get(name, {}).items() if key in rules}
        place = self._entry("targets", name)
        return self._settings(TargetSettings, {"type": "stored", **raw}, place, True, templates=["tenant"])

    def target_kind(self, name: str) -> Kind:
        return _options_model(
            self.config.targets[name], targets.TYPES, targets.options_of, self._entry("targets", name)
        ).runs

    def judges(self) -> dict[str, JudgeSettings]:
        if not self.config.judges:
            what = "no judge is configured."
            fix = "Add one or two under `judges`, or run with --no-judge."
            raise UsageError([self._place.at("judges").problem(what, fix)])
        problems = Problems()
        judges = {}
        for name in self.config.judges:
            with problems:
                judges[name] = self._judge(name, needed=True)
        problems.raise_any()
        return judges

    def simulator(self) -> JudgeSettings:
        if self.config.simulator is None:
            what = "a case has a simulated user, but no model plays it."
            fix = "Add `simulator` to the config. It takes the same settings as a judge."
            raise UsageError([self._place.at("simulator").problem(what, fix)])
        return self._model(self.config.simulator, self._place.at("simulator"), needed=True)

    def database(self, name: str | None) -> DatabaseSettings:
        name = name or next(iter(self.config.databases), None)
        if name is None or name not in self.config.databases:
            wanted = f"the database {name}" if name else "a database"
            what = f"a golden query needs {wanted}."
            raise UsageError(
                [self._place.at("databases").problem(what, "Add it under `databases`, with a url.")]
            )
        return self._database(name, needed=True)

    def check_sections(self) -> None:
        """Check every target, judge and database, as far as is possible while some variables are unset."""
        problems = Problems()
        with problems:
            _ = self.artifact_types
        if self.config.webhook is not None:
            with problems:
                self._webhook(needed=False)
        if self.config.heartbeat is not None:
            with problems:
                self._heartbeat(needed=False)
        if self.config.simulator is not None:
            with problems:
                self._model(self.config.simulator, self._place.at("simulator"), needed=False)
        for section, read in zip(_SECTIONS, (self._target, self._judge, self._database), strict=True):
            for name in getattr(self.config, section):
                with problems:
                    read(name, needed=False)
        problems.raise_any()

    def unset_variables(self) -> list[Problem]:
        return [
            self._place.at(section, *location).problem(
                f"{name[4:]} is not set.", "A run that needs it will stop."
            )
            for section in (*_SECTIONS, *_SINGLES)
            for location, name in placeholders(getattr(self.config, section))
            if name.startswith("env.") and not self.variable(name[4:])
        ]

    @cached_property
    def rubric_files(self) -> dict[str, Path]:
        """The file of each rubric. A workspace's own rubric replaces a built-in one of the same name."""
        return _yaml_files(example_folder() / "rubrics") | _yaml_files(self.root / "rubrics")

    def with_stored_rubrics(self, stored: Mapping[str, Json]) -> Self:
        """Use the rubrics that a run stored, wherever this workspace has no file of the same name."""
        own = _yaml_files(self.root / "rubrics")
        for name, rubric in stored.items():
            if name not in own:
                self._rubrics[name] = Rubric.model_validate(rubric)
        return self

    def webhook(self) -> WebhookSettings | None:
        if self.config.webhook is None:
            return None
        return self._webhook(needed=True)

    def _webhook(self, *, needed: bool) -> WebhookSettings:
        settings = self._settings(
            WebhookSettings, self.config.webhook or {}, self._place.at("webhook"), needed
        )
        self._keep_secret(settings.url)
        if settings.routing_key:
            self.masker.add_secret(settings.routing_key.get_secret_value())
        return settings

    def heartbeat(self) -> str | None:
        return None if self.config.heartbeat is None else self._heartbeat(needed=True)

    def _heartbeat(self, *, needed: bool) -> str:
        raw = {"url": self.config.heartbeat}
        url = self._settings(HeartbeatSettings, raw, self._place.at("heartbeat"), needed).url
        self._keep_secret(url)
        return url

    def _keep_secret(self, address: str) -> None:
        """Whoever has the path or the query of a webhook or a heartbeat can post to it."""
        url = urlsplit(address)
        for part in (url.path, *(value for _, value in parse_qsl(url.query))):
            if len(part) > 12:
                self.masker.add_secret(part)

    def rubric(self, name: str) -> Rubric:
        if name not in self._rubrics:
            if name not in self.rubric_files:
                raise UsageError(f"There is no rubric {name}.", f"Add rubrics/{name}.yaml.")
            file = YamlFile(self.rubric_files[name], self.name_of(self.rubric_files[name]))
            self._rubrics[name] = validate(Rubric, {"name": name} | file.single_mapping(), Place(file, (0,)))
        return self._rubrics[name]

    def _target(self, name: str, *, needed: bool) -> TargetSettings:
        raw = self.config.targets[name]
        place = self._entry("targets", name)
        model = _options_model(raw, targets.TYPES, targets.options_of, place)
        policy = raw.get("leakage_policy")
        policies = self.config.leakage_policies
        if isinstance(policy, str) and policy not in policies:
            fix = suggest(policy, policies, "Add it under `leakage_policies`.")
            raise UsageError([place.at("leakage_policy").problem(f"unknown leakage_policy {policy}.", fix)])
        servers = [other for other, each in self.config.targets.items() if each.get("type") == "mcp"]
        if (catalog := raw.get("catalog")) is not None and catalog not in servers:
            fix = suggest(catalog, servers, "Add a target of type mcp, and name it here.")
            raise UsageError([place.at("catalog").problem(f"catalog {catalog} is not an mcp target.", fix)])
        return self._settings(model, raw, place, needed, model.templates, model.template_names)

    def _judge(self, name: str, *, needed: bool) -> JudgeSettings:
        return self._model(self.config.judges[name], self._entry("judges", name), needed=needed)

    def _model(self, raw: dict[str, Json], place: Place, *, needed: bool) -> JudgeSettings:
        return self._settings(
            _options_model(raw, adapters.TYPES, adapters.options_of, place), raw, place, needed
        )

    def _database(self, name: str, *, needed: bool) -> DatabaseSettings:
        return self._settings(
            DatabaseSettings, self.config.databases[name], self._entry("databases", name), needed
        )

    def _entry(self, section: str, name: str) -> Place:
        return Place(self._place.file, (0, section, name), f"{section[:-1]} {name}")

    def _settings(
        self,
        model: type[M],
        raw: dict[str, Json],
        place: Place,
        needed: bool,
        templates: Collection[str] = (),
        late_names: Collection[str] = (),
    ) -> M:
        filled, unset = fill_variables(self.masker, raw, place, needed, templates, late_names)
        for secret in secrets_in(filled):
            self.masker.add_secret(secret)
        return validate(model, filled, place, unset)


def _yaml_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in YAML_SUFFIXES and files.setdefault(path.stem, path) != path:
            what = f"has the same name as {files[path.stem].name}."
            raise UsageError([Problem(what, "Keep one.", f"{folder.name}/{path.name}")])
    return files


def _options_model(
    raw: dict[str, Json], types: Collection[str], options_of: Callable[[str], type[M]], place: Place
) -> type[M]:
    """Return the settings model for the `type` that a target or a judge names."""
    name = raw.get("type")
    if name not in types:
        what = "type is missing." if name is None else f"unknown type {name}."
        raise UsageError([place.at("type").problem(what, suggest(name, types))])
    return options_of(raw["type"])
