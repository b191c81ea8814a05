"""The `gate` section. Dataclasses, so that views can read a stored one without pydantic."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal


@dataclass(frozen=True)
class GroupRule:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    allow: tuple[Literal["FAIL", "WARN", "ERROR", "JUDGE_ERROR"], ...] = ()
    min_pass_rate: float | None = None

    def __post_init__(self) -> None:
        if self.min_pass_rate is not None and not 0 <= self.min_pass_rate <= 1:
            raise ValueError("min_pass_rate must be from 0 to 1; write 95% as 0.95")

    def allows(self, outcome: str) -> bool:
        """A pass rate with no `allow` beside it leaves room for the agent's own shortfalls."""
        if self.allow or self.min_pass_rate is None:
            return outcome in self.allow
        return outcome in ("FAIL", "WARN")


@dataclass(frozen=True)
class Gate:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    stability: dict[Literal["P0", "P1", "P2"], GroupRule] = field(default_factory=dict)
    risk: dict[Literal["LOW", "MEDIUM", "HIGH"], GroupRule] = field(default_factory=dict)
