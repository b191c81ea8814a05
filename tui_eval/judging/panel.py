"""The judges together: the same package to each, and a second round if they split."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
import msgspec

from tui_eval.judging.judge import Judge
from tui_eval.judging.prompt import PROMPT_VERSION, Prompt
from tui_eval.model.causes import finding
from tui_eval.model.config import JudgeSettings
from tui_eval.model.grades import JudgeCall, Package
from tui_eval.model.manifest import Judging
from tui_eval.model.record import fingerprint
from tui_eval.model.result import Finding
from tui_eval.model.rubric import Rubric
from tui_eval.redaction import Masker
from tui_eval.verdict.scoring import agree, split


@dataclass(frozen=True)
class Ruling:
    """The panel's decision on one package, with the calls that led to it."""

    finding: Finding
    calls: Sequence[JudgeCall] = ()
    """Each judge's last word."""
    first: Sequence[JudgeCall] = ()
    """What each judge said before any second round."""


class Panel:
    """All the judges of a run, which rule on each package together."""

    def __init__(
        self,
        judges: Mapping[str, JudgeSettings],
        rubric: Callable[[str], Rubric],
        masker: Masker,
        max_bytes: int,
        root: Path,
    ) -> None:
        self.judges = [Judge(name, options, root, masker) for name, options in judges.items()]
        self._rubric = rubric
        self._max_bytes = max_bytes
        self._prompts: dict[str, Prompt] = {}
        self._fingerprints: dict[str, str] = {}

    async def aclose(self) -> None:
        for judge in self.judges:
            await judge.aclose()

    def prompt(self, rubric: str) -> Prompt:
        if rubric not in self._prompts:
            self._prompts[rubric] = Prompt(self._rubric(rubric))
        return self._prompts[rubric]

    def fingerprint(self, rubric: str) -> str:
        """Changes with the rubric, the prompt or a model, and with nothing else."""
        if rubric not in self._fingerprints:
            prompt = self.prompt(rubric)
            models = sorted(judge.options.model for judge in self.judges)
            self._fingerprints[rubric] = fingerprint(
                [prompt.rubric.model_dump(mode="json"), prompt.hash, models]
            )
        return self._fingerprints[rubric]

    def describe(self, rubrics: Iterable[str]) -> Judging:
        prompts = {name: self.prompt(name) for name in sorted(rubrics)}
        return Judging(
            models=tuple(sorted(judge.options.model for judge in self.judges)),
            prompt_version=PROMPT_VERSION,
            rubrics={
                name: fingerprint([each.rubric.model_dump(mode="json"), each.hash])
                for name, each in prompts.items()
            },
        )

    async def rule(
        self, package: Package, record: Callable[[JudgeCall], None], earlier: Sequence[JudgeCall] = ()
    ) -> Ruling:
        """`earlier` holds calls from before an interruption, which are not paid for again."""
        prompt = self.prompt(package.rubric)
        encoded = msgspec.json.encode(package.content)
        if len(encoded) > self._max_bytes:
            reason = f"the package is {len(encoded):,} bytes; the limit is {self._max_bytes:,}"
            return Ruling(finding("semantic_judge", "package_too_large", reason))
        text = encoded.decode()
        paid = {
            (call.judge, call.model, call.round): call
            for call in earlier
            if call.verdict and call.turn == package.turn and call.prompt_hash == prompt.hash
        }
        latest: dict[str, JudgeCall] = {}

        async def ask(judge: Judge, round_number: int) -> None:
            call = paid.get((judge.name, judge.options.model, round_number))
            if call is None:
                call = await judge.grade(prompt, package, text, round_number)
                record(call)
                if call.cause == "judge_invalid":
                    call = await judge.grade(prompt, package, text, round_number)
                    record(call)
            latest[judge.name] = call

        rounds = []
        for round_number in (1, 2):
            async with anyio.create_task_group() as group:
                for judge in self.judges[1:]:
                    group.start_soon(ask, judge, round_number)
                await ask(self.judges[0], round_number)
            calls = [latest[judge.name] for judge in self.judges]
            rounds.append(calls)
            if not split(calls):
                break
        return Ruling(agree(calls, prompt.rubric, package), calls, rounds[0])
