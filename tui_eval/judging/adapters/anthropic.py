"""Anthropic Messages."""

from urllib.parse import urlsplit

from tui_eval.http import Request
from tui_eval.judging.adapters import Completion, post
from tui_eval.model.config import JudgeSettings
from tui_eval.model.record import Json
from tui_eval.traces.content import text_of
from tui_eval.traces.usage import provider_usage

_REQUIRED_MAX_TOKENS = 4096


class Options(JudgeSettings):
    """The settings of an `anthropic` judge."""

    api_version: str = "2023-06-01"
    """Later versions reject a temperature."""


def request(options: Options, instructions: str, package: str, schema: Json) -> Request:
    headers = {"anthropic-version": options.api_version}
    if options.api_key:
        headers["x-api-key"] = options.api_key.get_secret_value().strip()
    body: dict[str, Json] = {
        "max_tokens": options.max_tokens or _REQUIRED_MAX_TOKENS,
        "system": instructions,
        "messages": [{"role": "user", "content": package}],
    }
    # This API has no JSON mode without a schema.
    if options.response_format in (None, "json_schema"):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    # Anthropic's own SDK takes a base URL without /v1, and OpenAI's with it; people write both.
    versioned = "v1" in urlsplit(options.base_url).path.split("/")
    return post(options, "/messages" if versioned else "/v1/messages", body, headers)


def unwrap(body: Json) -> Completion:
    stop = body["stop_reason"]
    truncated = stop in ("max_tokens", "model_context_window_exceeded")
    return Completion(
        text_of(body["content"]),
        provider_usage(body.get("usage")),
        stopped=None if stop == "end_turn" else str(stop),
        truncated=truncated,
    )
