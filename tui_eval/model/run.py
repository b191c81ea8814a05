"""A run: what was asked for, how far it is, and its verdict."""

import re
from typing import Literal

from msgspec.structs import replace

from tui_eval.model.contact import Contact
from tui_eval.model.gate import Gate
from tui_eval.model.manifest import PromptChange
from tui_eval.model.origin import Origin, PlainOrigin
from tui_eval.model.record import Record
from tui_eval.model.result import OUTCOMES, EarlierFailure, Kind, Outcome
from tui_eval.model.simulation import SIMULATOR
from tui_eval.model.text import counted, money

Verdict = Literal["SHIP", "HOLD", "BLOCK"]
RunState = Literal["running", "paused", "stopping", "finished", "stopped", "died"]
EXIT_CODES: dict[Verdict, int] = {"SHIP": 0, "BLOCK": 1, "HOLD": 3}

RULES_SHOWN_BY_CASES = (*OUTCOMES, "unfinished")
"""The gate's rules that say no more than the cases' own outcomes do."""


class RunSpec(Record, frozen=True, kw_only=True):
    """What a run was asked to do."""

    targets: dict[Kind, str]
    selection: str
    """The filters in words; empty for the whole suite."""
    case_count: int
    suite_count: int
    skipped: dict[str, str] = {}
    """The selected cases that say `skip`, each with its reason. They are not in `case_count`."""
    concurrency: int = 8
    repeat: int = 1
    gate: Gate = Gate()
    judges: tuple[str, ...] = ()
    """Their names, each with its label."""
    no_judge: bool = False
    fail_fast: bool = False
    max_cost: float | None = None
    expect_version: str | None = None
    golden_from: str | None = None
    baseline: str | None = None
    previous: str | None = None
    baseline_trusted: bool = False
    """It shipped, or was named. Against any other, running a bad build twice would pass the gate."""
    dataset_versions: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """The scenario files and folders that were named, from the workspace."""
    tool_contacts: dict[str, Contact] = {}
    """Those of the catalog's tools that have an owner or a runbook."""
    prompt_change: PromptChange | None = None
    origin: Origin = PlainOrigin()
    failed_before: dict[str, EarlierFailure] = {}
    """By case id. It is copied in, so that the verdict depends on this run alone."""

    def with_failures(self, failures: dict[str, EarlierFailure]) -> "RunSpec":
        return replace(self, failed_before=self.failed_before | failures)

    @property
    def target(self) -> str:
        return "+".join(self.targets.values())

    @property
    def scope(self) -> str:
        """Belongs beside the verdict of a run that left cases out; else empty."""
        if self.case_count >= self.suite_count:
            return ""
        scope = f"{self.case_count:,} of {counted(self.suite_count, 'case')}"
        return f"{scope}, {len(self.skipped):,} skipped" if self.skipped else scope


class Versions(Record, frozen=True, kw_only=True):
    """What the target said its version was."""

    seen: tuple[str, ...] = ()
    confirmed_at_end: bool = False
    error: str | None = None


class Rule(Record, frozen=True, kw_only=True, omit_defaults=False):
    """One condition for shipping."""

    name: str
    verdict: Verdict
    detail: str
    figure: float | None = None
    threshold: float | None = None
    unit: Literal["cases", "rate", "seconds", "steps"] = "cases"
    cases: tuple[str, ...] = ()
    """The ids behind the figure; the first hundred."""


class Summary(Record, frozen=True, kw_only=True):
    """A run's verdict, with the counts and rules behind it."""

    verdict: Verdict
    counts: dict[Outcome, int]
    unfinished: int
    rules: tuple[Rule, ...]

    @property
    def reasons(self) -> list[str]:
        """What stands in the way, the decisive rules first."""
        return [
            rule.detail for verdict in ("BLOCK", "HOLD") for rule in self.rules if rule.verdict == verdict
        ]

    @property
    def pass_rate(self) -> float | None:
        total = sum(self.counts.values()) + self.unfinished
        return self.counts["PASS"] / total if total else None


class Cost(Record, frozen=True, kw_only=True):
    """None where a price is unknown or nothing was measured."""

    judges: float | None = None
    agent: float | None = None
    simulator: float | None = None
    known: float = 0
    """All the spend that has a price."""
    unpriced: int = 0
    """The calls that have none."""

    def __str__(self) -> str:
        if not self.unpriced:
            return money(self.known)
        return f"{money(self.known)} + unknown" if self.known else "unknown"


class Run(Record, frozen=True, kw_only=True):
    """A stored run."""

    key: int
    id: str
    created_at: float
    updated_at: float
    """When a case last changed."""
    finished_at: float | None = None
    """When the run's own work ended. A later review, re-run or re-judging does not move it."""
    spec: RunSpec
    state: RunState
    versions: Versions = Versions()
    stop_reason: str | None = None

    @property
    def worked_until(self) -> float:
        """The finish time, or the latest change of a run that has not finished."""
        return self.updated_at if self.finished_at is None else self.finished_at

    @property
    def live(self) -> bool:
        return self.state in ("running", "paused", "stopping")

    @property
    def version(self) -> str | None:
        return self.versions.seen[0] if self.versions.seen else None


class Spend(Record, frozen=True, kw_only=True):
    """What one judge, the agent or the simulated user used in one run on one day (UTC)."""

    run_id: str
    day: str
    judge: str | None
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float
    unpriced: int
    """The calls that `cost` does not cover."""

    @property
    def party(self) -> Literal["judges", "agent", "simulator"]:
        if self.judge is None:
            return "agent"
        return "simulator" if self.judge == SIMULATOR else "judges"


def is_version(expected: str, seen: str) -> bool:
    """A commit may be given in short on either side."""
    short, long = sorted((expected, seen), key=len)
    return short == long or (
        len(short) >= 7 and long.startswith(short) and bool(re.fullmatch("[0-9a-f]{40,64}", long))
    )
