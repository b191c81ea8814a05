"""The W3C trace context that ties a turn to the spans that the agent emits for it."""

import secrets
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TraceContext:
    """One turn's trace, and the span of ours under which the agent's spans belong."""

    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def traceparent(self) -> str:
        """It is marked as sampled, or the usual sampler would record nothing."""
        return f"00-{self.trace_id}-{self.span_id}-01"
