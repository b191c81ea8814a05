"""Saves a chat as a scenario."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from tui_eval.checks.context import CaseSetup
from tui_eval.model.errors import UsageError
from tui_eval.model.substitution import literal
from tui_eval.model.trace import Trace
from tui_eval.operations.chat.plan import ChatPlan
from tui_eval.operations.record.draft import NotRecordableError, draft
from tui_eval.operations.record.saving import save
from tui_eval.operations.record.tries import Surroundings


@dataclass(frozen=True)
class Saved:
    """A scenario's new file, and what a person has to see to in it."""

    path: Path
    warnings: Sequence[str]

    @property
    def sentences(self) -> list[str]:
        advice = "Read it before you keep it, because it assumes that the agent was right."
        return [f"Wrote {os.path.relpath(self.path)}. {advice}", *self.warnings]


def save_chat(plan: ChatPlan, setup: CaseSetup, masked: Trace, output: Path | None) -> Saved:
    """A last turn that broke off is left out, so that it does not cost the turns before it."""
    workspace = plan.services.workspace
    turns = masked.turns
    broke_off = len(turns) > 1 and not turns[-1].finished
    if broke_off:
        turns = turns[:-1]
    if output and output.exists():
        raise UsageError(f"{output} already exists, and is never overwritten.", "Name another file.")
    around = Surroundings(setup.config, workspace.masker, plan.sandbox, setup.names["today"])
    try:
        made = draft([replace(masked, turns=turns)], around)
    except NotRecordableError as error:
        raise UsageError(f"The conversation was not saved, because {error}.") from None
    for drafted, turn in zip(made.turns, turns, strict=True):
        if turn.decision == "rejected" and (reason := turn.user.removeprefix("[rejected]").strip()):
            drafted.move = {"reject": literal(reason)}
    made.notes.append("Saved from one chat. Check that the agent was right.")
    if broke_off:
        made.warnings.append("The last turn did not finish, so it was left out.")
    if plan.scenario.target_parameters:
        made.skip = made.skip or "It lacks the parameters that its target needs."
        made.warnings.append("Copy `parameters` from the case that the chat went on from, and remove `skip`.")
    (written,) = save([made], workspace, output)
    return Saved(written.path, [*made.warnings, *written.repeats])
