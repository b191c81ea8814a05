"""Token counts as the providers report them, for transcripts and for judges alike."""

from msgspec.structs import replace

from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.traces.builder import TraceBuilder
from tui_eval.traces.drafts import ReplyDraft


def provider_usage(counts: Json) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    read = counts.get("prompt_tokens", counts.get("input_tokens"))
    if read is None:
        return None
    # OpenAI counts cached tokens inside the input; Anthropic counts them beside it. A proxy may give both.
    cache_read = counts.get("cache_read_input_tokens") or 0
    cache_write = counts.get("cache_creation_input_tokens") or 0
    usage = Usage(
        input_tokens=int(read if "prompt_tokens" in counts else read + cache_read + cache_write),
        output_tokens=int(counts.get("completion_tokens", counts.get("output_tokens")) or 0),
        cached_tokens=int(_input_details(counts).get("cached_tokens") or cache_read),
    )
    return with_total(usage, counts.get("total_tokens"))


def cache_write_tokens(counts: Json) -> int:
    """The part of the input that was written to the provider's cache, which has a price of its own."""
    if not isinstance(counts, dict):
        return 0
    return int(
        _input_details(counts).get("cache_write_tokens") or counts.get("cache_creation_input_tokens") or 0
    )


def _input_details(counts: dict[str, Json]) -> Json:
    return counts.get("prompt_tokens_details") or counts.get("input_tokens_details") or {}


def with_total(usage: Usage, total: Json) -> Usage:
    """Some providers count thinking in the total alone. It is paid for as output."""
    uncounted = int(total or 0) - usage.total_tokens
    return replace(usage, output_tokens=usage.output_tokens + uncounted) if uncounted > 0 else usage


def read_usage(wrapper: Json, builder: TraceBuilder, reply: ReplyDraft | None = None) -> None:
    """Read the usage of the object around a transcript, or of the message that holds `reply`."""
    if isinstance(wrapper, dict) and builder.turns:
        # Servers that do not count fill in zeros, and that is not a measurement.
        if (usage := provider_usage(wrapper.get("usage"))) and usage.total_tokens:
            builder.turn.spend(usage)
            if reply:
                reply.usage = usage
        if isinstance(wrapper.get("model"), str):
            builder.model = wrapper["model"]
