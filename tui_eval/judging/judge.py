"""One judge: asks once, and turns whatever happens into a `JudgeCall`."""

import time

from msgspec.structs import replace

from tui_eval.http import Http, HttpError, error_message
from tui_eval.judging.adapters import Completion, adapter_of
from tui_eval.judging.delivery import Delivery
from tui_eval.judging.prompt import PROMPT_VERSION, InvalidGradesError, Prompt
from tui_eval.model.config import JudgeSettings, Price
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.trace import Usage
from tui_eval.rate_limit import Pace, RateLimit
from tui_eval.redaction import Masker
from tui_eval.verdict.scoring import score

MAX_STORED_OUTPUT = 100_000
_NOT_SAMPLING = {"type", "base_url", "model", "api_key", "timeout", "rate", "price", "label"}


class Judge:
    """One configured model that grades packages."""

    def __init__(self, name: str, options: JudgeSettings, http: Http, masker: Masker) -> None:
        self.name = name
        self.options = options
        self._adapter = adapter_of(options.type)
        self._delivery = Delivery(http, options.timeout, RateLimit(f"{name}'s", Pace(options.rate)))
        self._masker = masker
        self._sampling = options.model_dump(mode="json", exclude=_NOT_SAMPLING, exclude_defaults=True)

    async def grade(self, prompt: Prompt, package: Package, text: str, round_number: int) -> JudgeCall:
        """`text` is the package as it is sent."""
        call = JudgeCall(
            judge=self.name,
            label=self.options.label,
            provider=self.options.type,
            model=self.options.model,
            sampling=self._sampling,
            prompt_version=PROMPT_VERSION,
            prompt_hash=prompt.hash,
            rubric=prompt.rubric.name,
            rubric_version=prompt.rubric.version,
            pass_score=float(prompt.rubric.pass_score),
            round=round_number,
            turn=package.turn,
            at=time.time(),
            seconds=0,
        )
        try:
            completion = await self._complete(prompt, text)
            call = self._assess(call, completion, prompt, package)
        except HttpError as error:
            call = replace(call, cause="judge_unavailable", error=self._masker.message(str(error)))
        return self._masker.mask(replace(call, seconds=round(time.time() - call.at, 3)))

    async def _complete(self, prompt: Prompt, text: str) -> Completion:
        request = self._adapter.request(self.options, prompt.instructions, text, prompt.schema)
        reply = await self._delivery.send(request)
        body = reply.json()
        if isinstance(body, dict) and body.get("error"):
            raise HttpError("http_error", f"{reply.request.title} reported an error: {error_message(body)}")
        try:
            return self._adapter.unwrap(body)
        except (LookupError, TypeError, AttributeError, ValueError):
            detail = f"{reply.request.title} did not reply as {self.options.type} does: {reply.text}"
            raise HttpError("bad_reply", detail) from None

    def _assess(self, call: JudgeCall, completion: Completion, prompt: Prompt, package: Package) -> JudgeCall:
        text = self._masker.mask(completion.text)
        usage = completion.usage
        if usage:
            usage = replace(usage, cost=price_of(usage, self.options.price))
        call = replace(call, raw_output=text[:MAX_STORED_OUTPUT], usage=usage)
        if completion.truncated:
            return replace(call, cause="judge_truncated", error="the reply was truncated at the token limit")
        if completion.stopped:
            return replace(
                call, cause="judge_refused", error=self._masker.message(f"{completion.stopped}: {text}")
            )
        try:
            metrics = prompt.read_grades(text, package.content)
        except InvalidGradesError as error:
            return replace(call, cause="judge_invalid", error=str(error))
        total, verdict = score({name: metric.grade for name, metric in metrics.items()}, prompt.rubric)
        return replace(call, metrics=metrics, total=float(total), verdict=verdict)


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
