"""What is doubtful in a valid workspace. `check` and `run` both warn of it."""

from collections.abc import Iterator, Sequence

from tui_eval.model.errors import Problem
from tui_eval.scenario.gaps import gaps, unjudged_golden
from tui_eval.suite.scenarios import LoadedCase
from tui_eval.suite.workspace import Workspace


def doubts(workspace: Workspace, cases: Sequence[LoadedCase], *, whole_suite: bool) -> Iterator[Problem]:
    yield from workspace.unset_variables()
    if whole_suite:
        ids = {case.scenario.id for case in cases}
        for waiver in workspace.config.gate.waivers:
            if waiver.case not in ids:
                yield Problem(f"the waiver for {waiver.case} names no case.", "Correct or remove it.")
    for case in cases:
        # Only a promoted case loads with a gap.
        for gap in gaps(case.scenario):
            yield case.place.at(*gap.at).problem(gap.what, f"It is ERROR until it is finished. {gap.fix}")
        for at, part in unjudged_golden(case.scenario):
            if part.golden and part.golden.answer_requirements and not part.golden.ref:
                what = "no judge reads its answer requirements."
                yield case.place.at(*at).problem(what, "Add a `judge` beside `golden`.")
