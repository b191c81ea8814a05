"""One configured model, asked for a reply in JSON."""

import dataclasses

from msgspec.structs import replace

from tui_eval.http import Http, HttpError, error_message
from tui_eval.judging.adapters import Completion, adapter_of
from tui_eval.judging.delivery import Delivery
from tui_eval.model.config import JudgeSettings, Price
from tui_eval.model.record import Json
from tui_eval.model.trace import Usage
from tui_eval.rate_limit import Pace, RateLimit


class ModelClient:
    """The way to a judge's model or a simulated user's."""

    def __init__(self, name: str, options: JudgeSettings, http: Http) -> None:
        self._options = options
        self._adapter = adapter_of(options.type)
        self._delivery = Delivery(http, options.timeout, RateLimit(f"{name}'s", Pace(options.rate)))

    async def complete(self, instructions: str, text: str, schema: Json) -> Completion:
        """The reply, with its usage priced. Raises HttpError if there is none."""
        reply = await self._delivery.send(self._adapter.request(self._options, instructions, text, schema))
        body = reply.json()
        if isinstance(body, dict) and body.get("error"):
            raise HttpError("http_error", f"{reply.request.title} reported an error: {error_message(body)}")
        try:
            completion = self._adapter.unwrap(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            detail = f"{reply.request.title} did not reply as {self._options.type} does: {reply.text}"
            raise HttpError("bad_reply", detail) from None
        if completion.usage is None:
            return completion
        priced = replace(completion.usage, cost=price_of(completion.usage, self._options.price))
        return dataclasses.replace(completion, usage=priced)


def price_of(usage: Usage, price: Price | None) -> float | None:
    if price is None:
        return None
    cached = min(usage.cached_tokens, usage.input_tokens)
    cached_price = price.input if price.cached_input is None else price.cached_input
    return (
        (usage.input_tokens - cached) * price.input
        + cached * cached_price
        + usage.output_tokens * price.output
    ) / 1e6
