"""Checks a program's options, as the command line checks its own, and makes a run's request of them."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import PromptChange, Subject
from tui_eval.operations.run import RunRequest, read_shard
from tui_eval.operations.selection import Selection

_FROM_ENVIRONMENT = ("commit", "model", "prompt_version", "temperature", "skills")
_Filter = Annotated[tuple[str, ...], Meta(min_length=1)]
"""An empty list that a program worked out must not select every case."""


class Options(msgspec.Struct, forbid_unknown_fields=True):
    """`RunOptions` once they are checked."""

    paths: _Filter = ()
    target: str | None = None
    case: _Filter = ()
    tag: _Filter = ()
    layer: _Filter = ()
    concurrency: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    repeat: Annotated[int, Meta(ge=1, le=1000)] = 1
    no_judge: bool = False
    fail_fast: bool = False
    golden_from: str | None = None
    baseline: str | None = None
    expect_version: str | None = None
    max_cost: Annotated[float, Meta(ge=0)] | None = None
    shard: str | None = None
    commit: str | None = None
    model: str | None = None
    prompt_version: str | None = None
    temperature: float | None = None
    skills: str | None = None
    prompt_change: str | None = None
    why: str | None = None
    affects: tuple[str, ...] = ()
    db: str | None = None
    json: str | None = None

    def selection(self) -> Selection:
        return Selection([Path(each) for each in self.paths], self.target, self.case, self.tag, self.layer)

    def run_request(self) -> RunRequest:
        return RunRequest(
            self.selection(),
            concurrency=self.concurrency,
            repeat=self.repeat,
            no_judge=self.no_judge,
            fail_fast=self.fail_fast,
            golden_from=self.golden_from,
            baseline=self.baseline,
            expect_version=self.expect_version,
            max_cost=self.max_cost,
            subject=Subject(
                commit=self.commit,
                model=self.model,
                prompt_version=self.prompt_version,
                temperature=self.temperature,
            ),
            skills=Path(self.skills) if self.skills else None,
            shard=read_shard(self.shard),
            prompt_change=self._prompt_change(),
        )

    def _prompt_change(self) -> PromptChange | None:
        if self.prompt_change and self.why:
            return PromptChange(constraint=self.prompt_change, why=self.why, affects=self.affects)
        if self.prompt_change or self.why or self.affects:
            what = "A prompt change needs its constraint and its reason."
            raise UsageError(what, "Give both `prompt_change` and `why`, or neither.")
        return None


def read_options(given: dict[str, object]) -> Options:
    variables = {name: os.environ.get(f"TUI_EVAL_{name.upper()}") for name in _FROM_ENVIRONMENT}
    defaults = {name: value for name, value in variables.items() if value}
    try:
        return msgspec.convert(defaults | given, Options, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"An option is wrong: {error}.", "Correct it, or leave it out.") from None
