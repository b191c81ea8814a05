"""What to do when a host refuses a request: drop a default of ours, or name the key to change."""

import re
from collections.abc import Iterator

from tui_eval.http import HttpError, Request
from tui_eval.model.config import JudgeSettings

_FORMAT_WORDS = re.compile(
    r"response_format|json[_ ](schema|object|mode)|(output_config|text)\.format|structured.output"
    r"|output_config(?!\.)",
    re.IGNORECASE,
)
_ADVICE_BY_PARAMETER = {
    "max_tokens": "change `max_tokens`",
    "max_completion_tokens": "change `max_tokens`",
    "max_output_tokens": "change `max_tokens`",
    "temperature": "change or remove `temperature`",
    "reasoning_effort": "change or remove `reasoning_effort`",
    "reasoning": "change or remove `reasoning_effort`",
    "store": "set `extra_body: {store: null}`",
    "model": "check `model`",
}
_ADVICE_BY_STATUS = {
    401: "check `api_key` and `headers`",
    404: "check `base_url` and `model`",
}


def refuses_request(error: HttpError) -> bool:
    return error.status in (400, 422)


def fallbacks(configured: JudgeSettings, sent: JudgeSettings, error: HttpError) -> Iterator[JudgeSettings]:
    """Settings that ask for less than `sent` did. What the user wrote is never dropped.

    Support differs between the models of one host, so only the host can say. A reply is validated in any case.
    """
    if not refuses_request(error):
        return
    if configured.response_format is None and _FORMAT_WORDS.search(str(error)):
        if sent.response_format is None:
            yield sent.model_copy(update={"response_format": "json_object"})
        yield sent.model_copy(update={"response_format": "none"})
    if "enable_thinking" in str(error):
        yield sent.model_copy(update={"extra_body": {"enable_thinking": None} | sent.extra_body})


def with_advice(error: HttpError, options: JudgeSettings, request: Request) -> HttpError:
    if refuses_request(error):
        advice = _advice_on_parameter(str(error).removeprefix(request.title), options, request)
    else:
        advice = _ADVICE_BY_STATUS.get(error.status or 0)
    return error.noting(advice) if advice else error


def _advice_on_parameter(refusal: str, options: JudgeSettings, request: Request) -> str | None:
    words = set(re.findall(r"\w+", refusal))
    named = words & request.body.keys()
    for key in options.extra_body:
        if key in named:
            return f"change or remove `extra_body.{key}`"
    if _FORMAT_WORDS.search(refusal):
        return "change or remove `response_format`"
    if options.type == "openai_chat":
        if "max_tokens" in named and "max_completion_tokens" in words:
            return "set `max_tokens_key: max_completion_tokens`"
        if "max_completion_tokens" in named:
            return "change `max_tokens`, or set `max_tokens_key: max_tokens`"
    if "enable_thinking" in words:
        return "set `extra_body.enable_thinking`"
    return next((advice for key, advice in _ADVICE_BY_PARAMETER.items() if key in named), None)
