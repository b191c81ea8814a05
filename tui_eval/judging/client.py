"""One configured model, asked for a reply in JSON."""

from pathlib import Path

from msgspec.structs import replace

from tui_eval.http import Http, HttpError, Reply
from tui_eval.judging.adapters import Completion, adapter_of
from tui_eval.judging.context import find_cut, may_be_cut
from tui_eval.judging.delivery import Delivery
from tui_eval.judging.refusals import fallbacks, refuses_request, with_advice
from tui_eval.model.config import JudgeSettings, Price
from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.rate_limit import Pace, RateLimit
from tui_eval.tls import tls_context
from tui_eval.traces.usage import cache_write_tokens

_FEWEST_OUTPUT_TOKENS = 16
"""The lowest limit that the Responses API takes."""
_CACHE_WRITE_MARKUP = 1.25


class ModelClient:
    """The way to a judge's model or a simulated user's."""

    def __init__(self, name: str, options: JudgeSettings, root: Path) -> None:
        self._configured = options
        self._accepted = options
        """The configured settings, without the defaults of ours that the host has refused."""
        self._adapter = adapter_of(options.type)
        self._http = Http(tls_context(options.tls, root) if options.tls else None)
        self._delivery = Delivery(self._http, options.timeout, RateLimit(f"{name}'s", Pace(options.rate)))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def complete(self, instructions: str, text: str, schema: Json) -> Completion:
        """The reply, with its usage priced. Raises HttpError if there is none."""
        completion = self._read(await self._send(instructions, text, schema))
        usage = completion.usage
        if usage is None or not may_be_cut(usage, len(instructions) + len(text), completion.by_ollama):
            return completion
        spent: list[Usage] = []

        async def count_with(padding: str) -> int | None:
            brief = self._accepted.model_copy(update={"max_tokens": _FEWEST_OUTPUT_TOKENS})
            try:
                reply = await self._delivery.send(
                    self._adapter.request(brief, instructions, text + padding, schema)
                )
            except HttpError as error:
                if refuses_request(error):
                    return None
                raise error.noting("could not tell whether the whole prompt was read") from None
            counted = self._read(reply).usage
            if counted is None:
                return None
            spent.append(counted)
            return counted.input_tokens

        cut_to = await find_cut(usage, count_with)
        return replace(completion, usage=sum(spent, usage), prompt_cut_to=cut_to)

    async def _send(self, instructions: str, text: str, schema: Json) -> Reply:
        options = self._accepted
        while True:
            request = self._adapter.request(options, instructions, text, schema)
            try:
                reply = await self._delivery.send(request)
            except HttpError as error:
                for fallback in fallbacks(self._configured, options, error):
                    if self._adapter.request(fallback, instructions, text, schema) != request:
                        options = fallback
                        break
                else:
                    raise with_advice(error, options, request) from None
            else:
                self._accepted = options
                return reply

    def _read(self, reply: Reply) -> Completion:
        body = reply.json()
        try:
            completion = self._adapter.unwrap(body)
            cache_writes = cache_write_tokens(body.get("usage"))
        except (LookupError, TypeError, AttributeError, ValueError):
            detail = f"{reply.request.title} did not reply as {self._configured.type} does: {reply.text}"
            raise HttpError("bad_reply", detail) from None
        price = self._configured.price
        if completion.usage is None or price is None:
            return completion
        priced = replace(completion.usage, cost=_cost(completion.usage, cache_writes, price))
        return replace(completion, usage=priced)


def _cost(usage: Usage, cache_writes: int, price: Price) -> float:
    read = min(usage.cached_tokens, usage.input_tokens)
    written = min(cache_writes, usage.input_tokens - read)
    read_price = price.input if price.cached_input is None else price.cached_input
    write_price = price.input * _CACHE_WRITE_MARKUP if price.cache_write is None else price.cache_write
    return (
        (usage.input_tokens - read - written) * price.input
        + read * read_price
        + written * write_price
        + usage.output_tokens * price.output
    ) / 1e6
