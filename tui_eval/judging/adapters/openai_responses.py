"""OpenAI Responses, which Codex models require."""

from tui_eval.http import Request
from tui_eval.judging.adapters import Completion, ReasoningEffort, post
from tui_eval.model.config import JudgeSettings
from tui_eval.model.record import Json
from tui_eval.traces.content import text_of
from tui_eval.traces.usage import provider_usage


class Options(JudgeSettings):
    """The settings of an `openai_responses` judge."""

    reasoning_effort: ReasoningEffort | None = None


def request(options: Options, instructions: str, package: str, schema: Json) -> Request:
    formats = {
        "json_schema": {
            "format": {"type": "json_schema", "name": "grades", "strict": True, "schema": schema}
        },
        "json_object": {"format": {"type": "json_object"}},
    }
    body = {
        "instructions": instructions,
        "input": package,
        "text": formats.get(options.response_format or "json_schema"),
        "max_output_tokens": options.max_tokens,
        "reasoning": {"effort": options.reasoning_effort} if options.reasoning_effort else None,
        "store": False,
    }
    return post(options, "/responses", body)


def unwrap(body: Json) -> Completion:
    usage = provider_usage(body.get("usage"))
    messages = [
        item for item in body["output"] if item["type"] == "message" and item.get("phase") != "commentary"
    ]
    parts = [part for message in messages for part in message["content"]]
    if refusal := next((part for part in parts if part["type"] == "refusal"), None):
        return Completion(str(refusal.get("refusal", "")), usage, "refusal")
    if body["status"] == "completed":
        return Completion(text_of(parts), usage)
    reason = (body.get("incomplete_details") or {}).get("reason") or body["status"]
    return Completion(text_of(parts), usage, stopped=reason, truncated=reason == "max_output_tokens")
