"""The `gate` section. Dataclasses, so that views can read a stored one without pydantic."""

import datetime
from dataclasses import dataclass, field
from typing import ClassVar, Literal

_STRICT = {"extra": "forbid", "coerce_numbers_to_str": True}


@dataclass(frozen=True)
class GroupRule:
    """The outcomes that one group of cases may have, and the pass rate that it must reach."""

    __pydantic_config__: ClassVar = _STRICT

    allow: tuple[Literal["FAIL", "WARN", "ERROR", "JUDGE_ERROR"], ...] = ()
    min_pass_rate: float | Literal["baseline"] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.min_pass_rate, float) and not 0 <= self.min_pass_rate <= 1:
            raise ValueError("min_pass_rate must be from 0 to 1; write 95% as 0.95")

    def allows(self, outcome: str) -> bool:
        """A pass rate with no `allow` beside it leaves room for the agent's own shortfalls."""
        if self.allow or self.min_pass_rate is None:
            return outcome in self.allow
        return outcome in ("FAIL", "WARN")


@dataclass(frozen=True)
class Waiver:
    """A recorded decision to ship although a case fails. It holds through the day that it expires."""

    __pydantic_config__: ClassVar = _STRICT

    case: str
    reason: str
    expires: datetime.date

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("reason is empty; say why the case may fail")


@dataclass(frozen=True)
class Gate:
    """The rules that turn a run's outcomes into SHIP, HOLD or BLOCK."""

    __pydantic_config__: ClassVar = _STRICT

    stability: dict[Literal["P0", "P1", "P2"], GroupRule] = field(default_factory=dict)
    risk: dict[Literal["LOW", "MEDIUM", "HIGH"], GroupRule] = field(default_factory=dict)
    must_refuse: GroupRule | None = None
    max_p95_increase: float | None = None
    max_steps_increase: float | None = None
    new_failures: Literal["allow", "need_waiver"] = "allow"
    waivers: tuple[Waiver, ...] = ()

    def __post_init__(self) -> None:
        margins = (self.max_p95_increase, self.max_steps_increase)
        if not all(margin is None or margin >= 0 for margin in margins):
            raise ValueError("an increase cannot be negative; write 20% as 0.2")

    @property
    def groups(self) -> dict[str, GroupRule]:
        named = (*self.stability.items(), *self.risk.items(), ("must-refuse", self.must_refuse))
        return {group: rule for group, rule in named if rule}

    @property
    def needs_baseline(self) -> bool:
        return (
            self.new_failures == "need_waiver"
            or (self.max_p95_increase, self.max_steps_increase) != (None, None)
            or any(rule.min_pass_rate == "baseline" for rule in self.groups.values())
        )
