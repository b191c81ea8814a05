"""How far a release has come."""

from typing import Literal

from tui_eval.model.record import Record
from tui_eval.model.run import Verdict

StepState = Literal["waiting", "running", "passed", "failed", "held", "interrupted"]


class StepResult(Record, frozen=True, kw_only=True, omit_defaults=False):
    """How far one step of a release has come."""

    name: str
    kind: str
    definition: str = ""
    """A fingerprint, to tell whether a step that passed is still the same step."""
    state: StepState = "waiting"
    detail: str = ""
    started_at: float | None = None
    seconds: float | None = None
    output: tuple[str, ...] = ()
    """The last lines that the step printed."""
    run_id: str | None = None
    suite: str | None = None


class Release(Record, frozen=True, kw_only=True, omit_defaults=False):
    """One try at releasing a version, with the result of each step."""

    id: str
    file: str
    version: str | None
    commit: str | None
    tips: str
    """A fingerprint of the commits that it stood on when it last moved."""
    steps: tuple[StepResult, ...]
    rollback: StepResult | None = None
    started: tuple[str, ...] = ()
    """The steps that began their work, also before the release last stopped."""
    smuggled: dict[str, list[str]] = {}
    """By branch, the commits that a command merged or copied into it against a rule."""

    @property
    def verdict(self) -> Verdict:
        states = {step.state for step in self.steps}
        if "failed" in states:
            return "BLOCK"
        return "SHIP" if states == {"passed"} else "HOLD"

    @property
    def at(self) -> StepResult | None:
        """The first step that has not passed."""
        return next((step for step in self.steps if step.state != "passed"), None)

    def has_started(self, name: str) -> bool:
        return name in self.started or any(
            step.name == name and step.state == "passed" for step in self.steps
        )

    @property
    def headline(self) -> str:
        step = self.at
        if step is None:
            return "every step passed"
        return f"{step.name} {step.state}: {step.detail}".rstrip(": ")
