"""One judge: asks once, and turns whatever happens into a `JudgeCall`."""

import time
from pathlib import Path

from msgspec.structs import replace

from tui_eval.http import HttpError
from tui_eval.judging.adapters import Completion
from tui_eval.judging.client import ModelClient
from tui_eval.judging.context import describe_cut
from tui_eval.judging.prompt import PROMPT_VERSION, InvalidGradesError, Prompt
from tui_eval.model.config import JudgeSettings
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.redaction import Masker
from tui_eval.verdict.scoring import score

MAX_STORED_OUTPUT = 100_000
_NOT_SAMPLING = {
    "type",
    "base_url",
    "model",
    "api_key",
    "headers",
    "tls",
    "timeout",
    "rate",
    "price",
    "label",
}


class Judge:
    """One configured model that grades packages."""

    def __init__(self, name: str, options: JudgeSettings, root: Path, masker: Masker) -> None:
        self.name = name
        self.options = options
        self._client = ModelClient(name, options, root)
        self._masker = masker
        self._sampling = options.model_dump(mode="json", exclude=_NOT_SAMPLING, exclude_defaults=True)

    async def aclose(self) -> None:
        await self._client.aclose()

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
            completion = await self._client.complete(prompt.instructions, text, prompt.schema)
            call = self._assess(call, completion, prompt, package)
        except HttpError as error:
            call = replace(call, cause="judge_unavailable", error=self._masker.message(str(error)))
        return self._masker.mask(replace(call, seconds=round(time.time() - call.at, 3)))

    def _assess(self, call: JudgeCall, completion: Completion, prompt: Prompt, package: Package) -> JudgeCall:
        text = self._masker.mask(completion.text)
        call = replace(call, raw_output=text[:MAX_STORED_OUTPUT], usage=completion.usage)
        if completion.prompt_cut_to:
            return replace(
                call, cause="judge_context_too_small", error=describe_cut(completion.prompt_cut_to)
            )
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
