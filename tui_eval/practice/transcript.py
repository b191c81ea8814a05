"""A conversation as Pi session entries, and the mirror that serves them a little late."""

import secrets
import time
from datetime import UTC, datetime

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.practice.tools import CATALOG

PROVIDER = "practice"
MODEL = "rule-driven-agent"
SYSTEM_PROMPT = "You are the ERP assistant of a steelworks. Place an order only once the user confirms it."
MIRROR_LAG_SECONDS = 0.03
# Made-up prices, per token.
INPUT_PRICE = 1e-6
OUTPUT_PRICE = 4e-6


def estimate_tokens(value: Json) -> int:
    return len(as_text(value).encode(errors="replace")) // 4 + 1


class PiTranscript:
    """The record of one conversation, in the form of a Pi session."""

    def __init__(self, tenant: str, user: str) -> None:
        self._entries: list[tuple[float, dict[str, Json]]] = []
        self._context_tokens = 0
        self._step_began = _milliseconds()
        self._add("model_change", provider=PROVIDER, modelId=MODEL)
        self._add("custom", customType="java_gateway_context", data={"tenantId": tenant, "userId": user})
        self._add_message("system", "", sections={"preamble": SYSTEM_PROMPT}, toolsAdded=CATALOG)

    def mirrored(self) -> list[dict[str, Json]]:
        """The entries that have reached the store by now."""
        cutoff = time.monotonic() - MIRROR_LAG_SECONDS
        return [entry for written, entry in self._entries if written <= cutoff]

    def add_user(self, text: str) -> None:
        self._add_message("user", [_text(text)])

    def add_call(self, tool: str, arguments: dict[str, Json]) -> str:
        call_id = f"call_{secrets.token_hex(4)}"
        self._add_assistant(
            {"type": "toolCall", "id": call_id, "name": tool, "arguments": arguments}, "toolUse"
        )
        return call_id

    def add_result(self, call_id: str, tool: str, result: Json, *, failed: bool = False) -> None:
        content = [_text(as_text(result))]
        self._add_message(
            "toolResult",
            content,
            toolCallId=call_id,
            toolName=tool,
            isError=failed,
            durationMs=_milliseconds() - self._step_began,
        )

    def add_answer(self, text: str) -> None:
        self._add_assistant(_text(text), "stop")

    def _add_assistant(self, block: dict[str, Json], stop_reason: str) -> None:
        read = self._context_tokens
        written = estimate_tokens(block)
        no_cache = {"cacheRead": 0, "cacheWrite": 0}
        cost = {"input": read * INPUT_PRICE, "output": written * OUTPUT_PRICE, **no_cache}
        usage = {
            "input": read,
            "output": written,
            **no_cache,
            "totalTokens": read + written,
            "cost": {**cost, "total": sum(cost.values())},
        }
        self._add_message(
            "assistant",
            [block],
            api="openai-completions",
            provider=PROVIDER,
            model=MODEL,
            usage=usage,
            stopReason=stop_reason,
            # Pi stamps a reply with its start. The entry's own time is its end.
            timestamp=self._step_began,
        )

    def _add_message(self, role: str, content: Json, **fields: Json) -> None:
        self._step_began = _milliseconds()
        message = {"role": role, "content": content, "timestamp": self._step_began, **fields}
        self._context_tokens += estimate_tokens([content, fields.get("sections"), fields.get("toolsAdded")])
        self._add("message", message=message)

    def _add(self, kind: str, **fields: Json) -> None:
        entry = {
            "type": kind,
            "id": secrets.token_hex(4),
            "parentId": self._entries[-1][1]["id"] if self._entries else None,
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            **fields,
        }
        self._entries.append((time.monotonic(), entry))


def _milliseconds() -> int:
    return time.time_ns() // 1_000_000


def _text(text: str) -> dict[str, Json]:
    return {"type": "text", "text": text}
