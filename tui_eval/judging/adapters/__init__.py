"""Judge APIs. A type is one module here, with `Options`, `request` and `unwrap`, named in `TYPES`."""

from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast
from urllib.parse import urlsplit

import msgspec

from tui_eval.model.config import JudgeSettings
from tui_eval.model.record import Json
from tui_eval.model.trace import Usage

if TYPE_CHECKING:
    from tui_eval.http import Request

TYPES = ("openai_chat", "openai_responses", "anthropic")
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
AZURE_OPENAI_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com")
_ENTRA_TOKEN_START = "eyJ"


class Completion(msgspec.Struct, frozen=True):
    """A reply taken out of its wrapping. `stopped` is why its text cannot be trusted."""

    text: str
    usage: Usage | None
    stopped: str | None = None
    truncated: bool = False
    by_ollama: bool = False
    prompt_cut_to: int | None = None
    """The tokens that the host kept of a prompt that did not fit its context."""


class Adapter(Protocol):
    """The module of one judge API, which builds its requests and unwraps its replies."""

    Options: type[JudgeSettings]

    def request(self, options: Any, instructions: str, package: str, schema: Json) -> "Request": ...

    def unwrap(self, body: Json) -> Completion: ...


def adapter_of(type_name: str) -> Adapter:
    return cast(Adapter, import_module(f"{__name__}.{type_name}"))


def options_of(type_name: str) -> type[JudgeSettings]:
    return adapter_of(type_name).Options


@lru_cache(maxsize=64)
def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def _openai_key_header(options: JudgeSettings) -> dict[str, str]:
    if not options.api_key:
        return {}
    key = options.api_key.get_secret_value().strip()
    azure = (
        host_of(options.base_url).endswith(AZURE_OPENAI_HOSTS) or "/openai/deployments/" in options.base_url
    )
    # Azure reads a bearer as an Entra token, which is a JWT.
    if azure and not key.startswith(_ENTRA_TOKEN_START):
        return {"api-key": key}
    return {"authorization": f"Bearer {key}"}


def post(
    options: JudgeSettings, path: str, body: dict[str, Json], headers: dict[str, str] | None = None
) -> "Request":
    """Unset parameters are left out, because some servers reject a null."""
    from tui_eval.http import Request

    if headers is None:
        headers = _openai_key_header(options)
    headers |= {name.lower(): value.get_secret_value().strip() for name, value in options.headers.items()}
    body = {"model": options.model, "temperature": options.temperature, **body}
    for key, extra in options.extra_body.items():
        # `output_config: {effort: low}` must leave the schema beside it. An object with its own type is whole.
        joins = isinstance(extra, dict) and "type" not in extra and isinstance(body.get(key), dict)
        body[key] = body[key] | extra if joins else extra
    base, mark, query = options.base_url.partition("?")
    url = f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"
    return Request("POST", url, headers, {key: value for key, value in body.items() if value is not None})
