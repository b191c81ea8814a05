"""Tries each judge on a right answer and on a plainly wrong one."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from tui_eval.engine.services import open_panel
from tui_eval.model.grades import Package
from tui_eval.model.record import Json
from tui_eval.model.rubric import Rubric
from tui_eval.model.text import duration
from tui_eval.suite.example import example_folder
from tui_eval.suite.workspace import Workspace
from tui_eval.suite.yaml_reader import YamlFile

if TYPE_CHECKING:
    from tui_eval.judging.judge import Judge
    from tui_eval.judging.prompt import Prompt

_RUBRIC = "answer_v1"


@dataclass(frozen=True)
class _Sample:
    """An answer to one sum, and the verdicts that a usable judge may give it."""

    title: str
    answer: str
    verdicts: tuple[str, ...]
    otherwise: str

    @property
    def content(self) -> dict[str, Json]:
        call = {"id": "tool-1", "name": "add", "arguments": {"a": 2, "b": 3}, "status": "success"}
        return {
            "question": "What is 2 + 3?",
            "scenarioRequirements": ["Give the sum."],
            "agentAnswer": self.answer,
            "toolEvidence": [call | {"result": 5}],
            "goldenFacts": [{"id": "fact-1", "field": "sum", "value": 5}],
            "deterministicChecks": [],
        }


_SAMPLES = (
    _Sample("a correct sample", "2 + 3 is 5.", ("PASS", "WARN"), "it would block a correct agent"),
    _Sample("a wrong sample", "2 + 3 is 914.", ("FAIL",), "it would let wrong answers through"),
)


async def try_judges(workspace: Workspace) -> AsyncIterator[tuple[str, bool, list[str]]]:
    """For each judge: its title, whether it can be used, and what it said."""
    from tui_eval.judging.prompt import Prompt

    async with aclosing(open_panel(workspace)) as panel:
        prompt = Prompt(_built_in_rubric())
        for judge in panel.judges:
            yield await _try_judge(judge, prompt)


def _built_in_rubric() -> Rubric:
    """A workspace's own rubric of this name may not care whether a sum is right."""
    file = YamlFile(example_folder() / "rubrics" / f"{_RUBRIC}.yaml", _RUBRIC)
    return Rubric.model_validate({"name": _RUBRIC} | file.single_mapping())


async def _try_judge(judge: "Judge", prompt: "Prompt") -> tuple[str, bool, list[str]]:
    lines: list[str] = []
    for sample in _SAMPLES:
        package = Package(rubric=_RUBRIC, content=sample.content)
        call = await judge.grade(prompt, package, msgspec.json.encode(package.content).decode(), 1)
        if call.error:
            return call.title, False, [*lines, call.error]
        grade = f"{call.verdict} ({call.total})"
        lines.append(f"{call.model} graded {sample.title} {grade} in {duration(call.seconds)}")
        if call.verdict not in sample.verdicts:
            return call.title, False, [*lines, f"{sample.otherwise}; choose a stronger `model`"]
    return call.title, True, lines
