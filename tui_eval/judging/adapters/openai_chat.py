"""OpenAI Chat Completions, as OpenAI, Qwen and local servers speak it."""

from typing import Literal

from tui_eval.http import Request
from tui_eval.judging.adapters import AZURE_OPENAI_HOSTS, Completion, ReasoningEffort, host_of, post
from tui_eval.model.config import JudgeSettings
from tui_eval.model.record import Json
from tui_eval.traces.content import text_of
from tui_eval.traces.usage import provider_usage


class Options(JudgeSettings):
    """The settings of an `openai_chat` judge."""

    reasoning_effort: ReasoningEffort | None = None
    max_tokens_key: Literal["max_tokens", "max_completion_tokens"] | None = None
    """By default `max_tokens`, and `max_completion_tokens` at OpenAI and Azure."""


def request(options: Options, instructions: str, package: str, schema: Json) -> Request:
    host = host_of(options.base_url)
    openai = host.endswith(".openai.com")
    azure = host.endswith(AZURE_OPENAI_HOSTS)
    dashscope = host.endswith(".aliyuncs.com")
    formats = {
        "json_schema": {
            "type": "json_schema",
            "json_schema": {"name": "grades", "strict": True, "schema": schema},
        },
        "json_object": {"type": "json_object"},
    }
    default_format = "json_object" if dashscope or host == "api.deepseek.com" else "json_schema"
    default_tokens_key = "max_completion_tokens" if openai or azure else "max_tokens"
    body = {
        "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": package}],
        "response_format": formats.get(options.response_format or default_format),
        options.max_tokens_key or default_tokens_key: options.max_tokens,
        "reasoning_effort": options.reasoning_effort,
        "store": False if openai else None,
        # Open Qwen3 models refuse to think in a call that does not stream.
        "enable_thinking": False if dashscope else None,
    }
    return post(options, "/chat/completions", body)


def unwrap(body: Json) -> Completion:
    choice = body["choices"][0]
    message = choice["message"]
    finish = choice.get("finish_reason") or "stop"
    usage = provider_usage(body.get("usage"))
    if message.get("refusal"):
        return Completion(str(message["refusal"]), usage, "refusal")
    return Completion(
        text_of(message.get("content")),
        usage,
        stopped=None if finish == "stop" else finish,
        truncated=finish == "length",
        by_ollama=body.get("system_fingerprint") == "fp_ollama",
    )
