"""The targets, judges and databases that a run's remaining work needs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from tui_eval import targets
from tui_eval.engine.conditions import conditions_of
from tui_eval.golden.snapshots import GoldenSource
from tui_eval.model.config import Catalog, Config, TargetSettings
from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json
from tui_eval.model.result import Kind
from tui_eval.model.simulation import AUDIT_RUBRIC
from tui_eval.model.substitution import placeholders
from tui_eval.redaction import MARK
from tui_eval.scenario.data import written_data
from tui_eval.scenario.model import Scenario
from tui_eval.suite.sealing import Sealer
from tui_eval.suite.validation import Problems
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.base import Connection

if TYPE_CHECKING:
    from tui_eval.golden.database import ReadOnlyDatabase
    from tui_eval.judging.panel import Panel
    from tui_eval.simulator.player import Simulator


@dataclass
class Dependencies:
    """What some cases need of the workspace, by name."""

    kinds: set[Kind] = field(default_factory=set)
    rubrics: set[str] = field(default_factory=set)
    queries: set[str] = field(default_factory=set)
    checks: set[str] = field(default_factory=set)
    policies: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    sealed: set[str] = field(default_factory=set)
    """Stored scenarios whose sensitive values must be read from `paths`."""
    paths: Sequence[str] = ()
    simulator: bool = False
    audit: bool = False
    """The judges, if there are any, may be asked about a simulated user."""

    def add_judging(self, scenario: Scenario) -> None:
        self.rubrics.update(scenario.rubrics)
        self.audit |= scenario.input.user is not None

    def add_attempt(self, scenario: Scenario, text: str) -> None:
        """`text` is the scenario as JSON."""
        self.kinds.add(scenario.kind)
        self.simulator |= scenario.input.user is not None
        if MARK in text:
            self.sealed.add(text)
        if "${" in text:
            self.variables.update(
                name for _, name in placeholders(scenario.model_dump()) if name.startswith("env.")
            )
        for part in scenario.parts:
            for uses in part.uses:
                self.queries.update(uses.queries)
                self.policies.update(uses.policies)
                self.checks.update(uses.functions)


class Services:
    """Building it sends nothing, and raises everything that is missing at once."""

    def __init__(
        self,
        workspace: Workspace,
        target_names: Mapping[Kind, str],
        needs: Dependencies,
        *,
        stored: bool = False,
        unsealed: dict[str, Scenario] | None = None,
    ) -> None:
        """With `stored` traces, no target or database is reached, so none needs its credentials."""
        self.workspace = workspace
        self._anew = partial(Services, workspace, target_names, needs, stored=stored)
        self.masker = workspace.masker
        self.rubrics = set(needs.rubrics)
        if needs.audit and workspace.config.judges:
            self.rubrics.add(AUDIT_RUBRIC)
        self.simulator: Simulator | None = None
        self.targets: dict[Kind, Connection] = {}
        self.rules: dict[Kind, TargetSettings] = {}
        self._connected: dict[str, Connection] = {}
        self._catalogs: dict[Kind, Connection] = {}
        self._configs: dict[Kind, tuple[Config, Catalog | None]] = {}
        self._conditions: dict[Kind, str] = {}
        self.panel: Panel | None = None
        self.databases: dict[str | None, ReadOnlyDatabase] = {}
        self.unsealed: dict[str, Scenario] = unsealed or {}
        learn_secrets(workspace)
        problems = Problems()
        if needs.sealed and unsealed is None:
            with problems:
                self.unsealed = Sealer(workspace).unseal(needs.sealed, needs.paths)
        self._sealed_ids = {scenario.id for scenario in self.unsealed.values()}
        for kind, name in target_names.items():
            with problems:
                if stored:
                    self.rules[kind] = workspace.target_rules(name)
                elif kind in needs.kinds and kind != "artifact":
                    self.targets[kind] = target = self._connect(name)
                    self._catalogs[kind] = self._connect(target.options.catalog or name)
        for rubric in sorted(self.rubrics):
            with problems:
                workspace.rubric(rubric)
        if needs.simulator and not stored:
            with problems:
                self.simulator = open_simulator(workspace)
        if self.rubrics:
            with problems:
                self.panel = open_panel(workspace)
        queries = workspace.extensions.queries if needs.queries else {}
        self.checks = workspace.extensions.checks if needs.checks else {}
        for database in {queries[name].database for name in needs.queries if name in queries and not stored}:
            with problems:
                self.databases[database] = open_database(workspace, database)
        self.variables = {
            name: workspace.variable(name.removeprefix("env.")) for name in sorted(needs.variables)
        }
        with problems:
            _require(needs.queries - queries.keys(), "The golden query {} is no longer registered.")
        with problems:
            _require(needs.checks - self.checks.keys(), "The check {} is no longer registered.")
        with problems:
            _require(
                needs.policies - workspace.config.leakage_policies.keys(), "The leakage policy {} is gone."
            )
        with problems:
            _require(
                (name[4:] for name, value in self.variables.items() if not value),
                "The variable {} is not set.",
            )
        problems.raise_any()
        self.golden = GoldenSource(queries, self.databases.__getitem__)

    def keep_unsealed(self, sealed: str, scenario: Scenario) -> None:
        """For a scenario that was just read from its file, and so need not be looked for."""
        if MARK in sealed:
            self.unsealed[sealed] = scenario
            self._sealed_ids.add(scenario.id)

    def renewed(self) -> "Services":
        """The same services with new connections and logins. No scenario file is read again."""
        return self._anew(unsealed=self.unsealed)

    def written_secrets(self, scenario: Scenario) -> list[Json]:
        """The data of a scenario in which some of it is SENSITIVE."""
        return written_data(scenario) if scenario.id in self._sealed_ids else []

    def variables_in(self, scenario: Scenario) -> dict[str, Json]:
        """The values that a scenario takes from the environment, by names such as `env.PHONE`."""
        if not self.variables:
            return {}
        used = {name for _, name in placeholders(scenario.model_dump())}
        return {name: value for name, value in self.variables.items() if name in used}

    def conditions(self, scenario: Scenario, text: str) -> str | None:
        """The fingerprint for an attempt that has just been made. None if it would not cover all that decides it.

        The workspace's Python may read anything, and a server's catalog is stored only in part.
        """
        needs = Dependencies()
        needs.add_attempt(scenario, text)
        if needs.checks or needs.queries or needs.variables or needs.sealed or needs.simulator:
            return None
        kind = scenario.kind
        if kind not in self._configs or self._configs[kind][1] is not None:
            return None
        if kind not in self._conditions:
            self._conditions[kind] = conditions_of(self.workspace.config, kind, self.targets[kind].options)
        return self._conditions[kind]

    def _connect(self, name: str) -> Connection:
        if name not in self._connected:
            self._connected[name] = targets.connect(
                self.workspace.target(name), self.workspace.root, self.masker
            )
        return self._connected[name]

    async def config_for(self, kind: Kind) -> tuple[Config, Catalog | None]:
        """The config, with the catalog of the target's MCP server if it has one."""
        if kind not in self._configs:
            config = self.workspace.config
            catalog = await self._catalogs[kind].catalog()
            self._configs[kind] = (config.with_catalog(catalog) if catalog else config, catalog)
        return self._configs[kind]

    def has_catalog(self, kind: Kind) -> bool:
        return kind in self._catalogs and self._catalogs[kind].options.runs == "tool"

    async def aclose(self) -> None:
        for target in self._connected.values():
            await target.aclose()
        if self.panel:
            await self.panel.aclose()
        if self.simulator:
            await self.simulator.aclose()
        for database in self.databases.values():
            database.close()


def learn_secrets(workspace: Workspace) -> None:
    """Also those that this work does not use, since a server may echo any. `check` reports what is wrong."""
    with suppress(UsageError):
        workspace.check_sections()


def open_panel(workspace: Workspace) -> "Panel":
    from tui_eval.judging.panel import Panel

    return Panel(
        workspace.judges(),
        workspace.rubric,
        workspace.masker,
        workspace.config.max_package_bytes,
        workspace.root,
    )


def open_simulator(workspace: Workspace) -> "Simulator":
    from tui_eval.simulator.player import Simulator

    return Simulator(workspace.simulator(), workspace.root)


def open_database(workspace: Workspace, name: str | None) -> "ReadOnlyDatabase":
    from tui_eval.golden.database import ReadOnlyDatabase

    settings = workspace.database(name)
    workspace.masker.add_secret(settings.url.get_secret_value())
    return ReadOnlyDatabase(settings, workspace.root)


def _require(missing: Iterable[str], message: str) -> None:
    if names := sorted(missing):
        raise UsageError(message.format(", ".join(names)), "The run's scenarios need it.")
