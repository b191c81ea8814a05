"""Masks one stored case under today's workspace, having learnt from all its attempts."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import msgspec
from msgspec.structs import replace

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.judging.hiding import FreeText, is_hidden, without_hidden
from tui_eval.model.config import UNSTATED, Catalog, Config, ToolEntry
from tui_eval.model.fields import FieldClasses
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.record import Json
from tui_eval.model.result import Attempt, Evidence
from tui_eval.model.trace import Turn
from tui_eval.redaction import Masker
from tui_eval.scenario.data import pieces, written_data
from tui_eval.scenario.messages import has_masked_question, typed_values
from tui_eval.scenario.model import Scenario
from tui_eval.scenario.policies import policies_for
from tui_eval.store import cases, evidence, runs
from tui_eval.store.database import Store
from tui_eval.suite.workspace import Workspace

_VARIABLE = re.compile(r"\$\{env\.(\w+)\}")


class StoredCaseMasker:
    """Without a workspace, it masks what needs no declaring: credentials, and what the case itself masked."""

    def __init__(self, store: Store, case: int, workspace: Workspace | None) -> None:
        self._store = store
        self._case = case
        self._scenario_text = cases.scenario_text(store, case)
        attempts = [event for event in cases.events(store, case) if isinstance(event, Attempt)]
        stored = [evidence.of_attempt(store, case, attempt.number) for attempt in attempts]
        self._config = _with_catalogs(workspace.config if workspace else Config(), stored)
        keys = FieldClasses(self._config, self._config.leakage_policies).sensitive_keys
        secrets = workspace.masker if workspace else Masker()
        self._scenario_names_a_field = secrets.may_change(keys, self._scenario_text)
        # Packages only quote the rest. An error's reason may quote anything.
        sources = [
            [attempt.finding.reason for attempt in attempts if attempt.finding.outcome == "ERROR"],
            written_data(self._parsed) if self._scenario_names_a_field else None,
            [replace(each, packages=()) for each in stored],
            evidence.submission(store, case),
        ]
        names = _VARIABLE.findall(self._scenario_text)
        variables = {name: workspace.variable(name) for name in names} if workspace else {}
        self._masker = secrets.learning(keys, sources, variables)
        for each in stored:
            for value, mask in self._typed_values(each):
                self._masker.remember(value, mask)

    def text(self, text: str) -> str:
        return self._masker.mask(text)

    def judge_call(self, call: JudgeCall) -> JudgeCall:
        mask = self._masker.mask
        metrics = {name: mask(grade) for name, grade in call.metrics.items()}
        return replace(call, raw_output=mask(call.raw_output), error=mask(call.error), metrics=metrics)

    def evidence(self, evidence: Evidence) -> Evidence:
        turns = evidence.trace.turns if evidence.trace else ()
        packages = tuple(self._without_hidden(package, turns) for package in evidence.packages)
        return self._masker.mask(replace(evidence, packages=packages))

    def scenario(self) -> dict[str, Json]:
        stored: dict[str, Json] = msgspec.json.decode(self._scenario_text)
        # In this order, or the masker would learn a path or a keyword under such a field as its value.
        if not self._scenario_names_a_field and self._masker.mask(stored) == stored:
            return stored
        dumped = self._parsed.model_dump(mode="json", exclude_defaults=True)
        for piece in list(pieces(self._parsed, dumped)):
            piece.mask(self._masker)
        unchanged = dumped == self._parsed.model_dump(mode="json", exclude_defaults=True)
        return stored if unchanged else dumped

    @cached_property
    def _parsed(self) -> Scenario:
        return Scenario.model_validate_json(self._scenario_text)

    def _typed_values(self, evidence: Evidence) -> Iterator[tuple[str, str]]:
        """The scenario was stored before a tool showed that a value in its question or brief is SENSITIVE."""
        turns = evidence.trace.turns if evidence.trace else ()
        if has_masked_question(turns, evidence.simulation):
            yield from typed_values(self._parsed, turns, evidence.simulation)

    @cached_property
    def _classes(self) -> FieldClasses:
        """Under the policies that this case names, or else has by default."""
        scenario = self._parsed
        target = runs.of_case(self._store, self._case).spec.targets.get(scenario.kind, "")
        of_target = self._config.targets.get(target, {}).get("leakage_policy", UNSTATED)
        policies = policies_for(scenario, scenario.input.turns, of_target, self._config)
        known = self._config.leakage_policies
        return FieldClasses(self._config, [name for name in policies.names if name in known])

    def _without_hidden(self, package: Package, turns: Sequence[Turn]) -> Package:
        classes = self._classes
        content = dict(package.content)
        if "diff" in content:
            return replace(package, content=without_hidden(content, classes.everywhere))
        free_text = FreeText(turns[: package.turn], HiddenValues(classes)) if classes.hidden_names else None
        parts = {"toolEvidence": _calls_without_hidden, "goldenFacts": _facts_without_hidden}
        for name in parts.keys() & content.keys():
            kept = list(parts[name](content[name], classes))
            content[name] = free_text.hide(kept, classes.anywhere) if free_text else kept
        return replace(package, content=content)


def _with_catalogs(config: Config, stored: Sequence[Evidence]) -> Config:
    served = {name: entry for each in stored for name, entry in each.catalog.items()}
    if not served:
        return config
    return config.with_catalog(
        Catalog({name: ToolEntry.model_validate(each) for name, each in served.items()})
    )


def _calls_without_hidden(calls: Sequence[dict[str, Json]], classes: FieldClasses) -> Iterator[Json]:
    own = [classes.of_tool(call["name"]) for call in calls]
    # What one tool hides turns up again in the next one's arguments.
    every = {id(fields): fields for fields in own}.values()
    for call, fields in zip(calls, own, strict=True):
        kept = call | {"arguments": reduce(without_hidden, every, call.get("arguments"))}
        if "result" in call:
            kept["result"] = without_hidden(call["result"], fields)
        yield kept


def _facts_without_hidden(facts: Sequence[dict[str, Json]], classes: FieldClasses) -> Iterator[Json]:
    for fact in facts:
        if not is_hidden(fact["field"], fact["value"], classes.everywhere):
            yield fact | {"value": without_hidden(fact["value"], classes.everywhere, (fact["field"],))}
