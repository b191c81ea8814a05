"""From the traces of one conversation to a scenario. It reaches nothing and writes no file."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tui_eval.checks.effects import has_write_call
from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.substitution import literal
from tui_eval.model.text import one_line
from tui_eval.model.trace import Trace, Turn
from tui_eval.operations.record.answers import expected_values, signs_of_failure
from tui_eval.operations.record.arguments import ANY_DATE
from tui_eval.operations.record.calls import expected_once_approved, expected_tools
from tui_eval.operations.record.tries import Surroundings, TurnTries
from tui_eval.operations.record.yaml_text import OneLine, as_comments, as_yaml, commented_out
from tui_eval.redaction import MARK, MASKED

_ENDINGS = {
    "truncated": "was cut off at the length limit",
    "aborted": "was aborted",
    "provider_error": "ended in a provider error",
    "unfinished": "never finished",
}
_LONGEST_ID = 50


class NotRecordableError(Exception):
    """The traces give no scenario that could be trusted. The message is a masked clause that says why."""


@dataclass
class DraftTurn:
    """One turn of a scenario, with the comments that stand above it."""

    move: dict[str, Json]
    """Its `user`, `approve` or `reject`."""
    expects: dict[str, Json]
    notes: list[str] = field(default_factory=list)
    if_confirmed: dict[str, Json] = field(default_factory=dict)
    """The expectations that a person may put in by hand. They are written as a comment."""
    approval: dict[str, Json] = field(default_factory=dict)
    """A turn that would answer the pause on which the scenario ends. It is written as a comment."""
    may_write: bool = False
    """It is held back outside a sandbox, although it expects no write."""

    @property
    def requires_something(self) -> bool:
        """Allowed tools and unwanted words alone would pass nearly any answer."""
        if (
            self.if_confirmed
            or "pauses_before" in self.expects
            or "contains" in self.expects.get("answer", {})
        ):
            return True
        return "tools" in self.expects and "allowed" not in self.expects["tools"]

    @property
    def comments(self) -> str:
        return as_comments(self.notes) + (commented_out(self.if_confirmed) if self.if_confirmed else "")


@dataclass
class Draft:
    """A masked scenario that has not been saved. Whoever adds a note to it must mask that."""

    id: str
    turns: list[DraftTurn]
    notes: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    skip: str | None = None
    warnings: list[str] = field(default_factory=list)
    """What a person has to see to, as sentences. They are also written as comments."""

    def as_yaml(self) -> str:
        head = {"id": self.id, "tags": self.tags, "skip": self.skip}
        text = as_comments([*self.notes, *self.warnings])
        text += as_yaml({key: value for key, value in head.items() if value}) + "turns:\n"
        for turn in self.turns:
            spec = dict(turn.move)
            if turn.may_write:
                spec["writes"] = "maybe"
            if turn.expects:
                spec["expects"] = turn.expects
            text += textwrap.indent(turn.comments + as_yaml([spec]), "  ")
        if approval := self.turns[-1].approval:
            advice = as_comments(
                ["If that call is right, add this turn to approve it and check its arguments:"]
            )
            text += textwrap.indent(advice + commented_out([approval]), "  ")
        return text


def draft(traces: Sequence[Trace], around: Surroundings) -> Draft:
    """The scenario for one or more tries of a conversation, masked or not. The user's words are the first's.

    A try that failed or was cut off is left out. If none is left, or nothing could be expected, this raises
    NotRecordableError.
    """
    classes = FieldClasses(around.config, around.config.leakage_policies)
    masked = around.masker.learning(classes.sensitive_keys, list(traces)).mask(list(traces))
    flaws = list(map(flaw_in, masked))
    sound = [trace for trace, flaw in zip(masked, flaws, strict=True) if flaw is None]
    if not sound:
        raise NotRecordableError(flaws[0] if flaws else "there is no trace")
    sound = [
        trace
        for trace in sound
        if moves_of(trace.turns, words=False) == moves_of(sound[0].turns, words=False)
    ]
    made = Draft(id=_id_for(sound[0].turns[0].user), turns=[])
    made.warnings += dict.fromkeys(f"A try was left out, because {flaw}." for flaw in flaws if flaw)
    hidden = HiddenValues(classes)
    every_turn: list[TurnTries] = []
    for index, move in enumerate(moves_of(sound[0].turns)):
        tries = TurnTries(sound, index, around, tuple(every_turn))
        every_turn.append(tries)
        hidden.learn(sound[0].turns[: index + 1])
        made.turns.append(_turn(move, tries, hidden, made))
    for turn, tries in zip(made.turns, every_turn, strict=True):
        if tries.captures:
            turn.expects = {"capture": tries.captures} | turn.expects
    if not any(turn.requires_something for turn in made.turns):
        raise NotRecordableError(_why_empty(sound))
    _hold_back_writes(made, masked, around)
    if not around.config.timezone and any(repr(ANY_DATE) in repr(turn.expects) for turn in made.turns):
        made.warnings.append("Any date will pass. To expect `${today}`, set `timezone` in the config first.")
    if any(MARK in turn.user for turn in sound[0].turns):
        made.skip = "Its question has a masked value."
        made.warnings.append("Put test data in place of each masked value in a question, and remove `skip`.")
    made.warnings = list(dict.fromkeys(made.warnings))
    return made


def _why_empty(traces: Sequence[Trace]) -> str:
    if all(turn.calls_observed for turn in traces[0].turns):
        return "the tries share no call and no value; if the agent may ask something back, ask more exactly"
    return "the target does not show its tool calls, and no value was the same in several answers"


def flaw_in(trace: Trace) -> str | None:
    """Why a conversation cannot be taken for a right one, if it cannot."""
    if not trace.turns:
        return "it has no turns"
    for number, (turn, move) in enumerate(zip(trace.turns, moves_of(trace.turns), strict=True), 1):
        if turn.ending != "finished":
            return f"turn {number} {_ENDINGS[turn.ending]}"
        if not turn.complete:
            return f"part of turn {number} is missing from its trace"
        if not move.get("user", "a decision").strip():
            return f"turn {number} does not show what the user said"
        for name, call in {call.name: call for call in turn.tool_executions}.items():
            if call.status == "error":
                return f"{one_line(name)} failed in turn {number}"
        if turn.owes_answer and not (turn.answer or "").strip():
            return f"turn {number} has no answer"
    return None


def moves_of(turns: Sequence[Turn], *, words: bool = True) -> list[dict[str, Json]]:
    """What began each turn. One that settles a pending call began with a decision."""
    moves: list[dict[str, Json]] = []
    pending: set[str] = set()
    for turn in turns:
        outcomes = {call.status for call, _ in turn.every_call() if call.call_id in pending} - {"pending"}
        if turn.decision == "rejected" or (outcomes == {"denied"} and not turn.decision):
            moves.append({"reject": True})
        elif turn.decision or outcomes:
            moves.append({"approve": True})
        else:
            moves.append({"user": literal(turn.user) if words else ""})
        pending = {call.call_id for call in turn.pending}
    return moves


def _turn(move: dict[str, Json], tries: TurnTries, hidden: HiddenValues, made: Draft) -> DraftTurn:
    turn = DraftTurn(move, {})
    answer = tries.turns[0].answer
    if (tools := expected_tools(tries)) is not None:
        turn.expects["tools"] = tools
    if answer:
        turn.notes.append(f"It answered: {one_line(answer, 200)}")
    if values := expected_values(tries, hidden):
        turn.expects["answer"] = OneLine(contains=values)
    elif answer and not tries.turns[0].paused:
        if signs := signs_of_failure(tries):
            turn.expects["answer"] = OneLine(omits=signs)
        made.warnings.append(
            f"Answer {tries.index + 1} has no value to expect. Add `answer.contains` or a `judge`."
        )
    if answer and hidden.find_leaks(answer):
        made.warnings.append(f"Answer {tries.index + 1} shows a value that a leakage policy hides.")
    made.warnings += (
        f"To expect the handoff {one_line(tool)}, declare it `effect: read` under `tools`, and record again."
        for tool in tries.undeclared_handoffs
    )
    _add_pause(turn, tries, made)
    _add_writes(turn, tries, made)
    return turn


def _add_pause(turn: DraftTurn, tries: TurnTries, made: Draft) -> None:
    pauses = [dict.fromkeys(call.name for call in each.pending) for each in tries.turns]
    if not any(pauses):
        return
    always = [tool for tool in pauses[0] if all(tool in each for each in pauses)]
    tools = one_line(", ".join(dict.fromkeys(tool for each in pauses for tool in each)))
    if always:
        turn.expects["pauses_before"] = always
        if tries.index == len(tries.traces[0].turns) - 1:
            turn.approval = {"approve": True, "expects": {"tools": expected_once_approved(tries)}}
        made.warnings.append(f"It paused before {tools}. Make sure that the user had asked for that call.")
    else:
        made.warnings.append(f"Only some tries paused before {tools}, so no pause is expected.")


def _add_writes(turn: DraftTurn, tries: TurnTries, made: Draft) -> None:
    if not (writes := one_line(", ".join(dict.fromkeys(_unconfirmed_writes(tries))))):
        return
    turn.notes.append(f"It wrote with {writes}. If that was right, put this in place of `tools`:")
    turn.if_confirmed = {"tools": expected_tools(tries, with_writes=True) or writes.split(", ")}
    turn.expects.setdefault("tools", [])
    made.warnings.append(f"It wrote with {writes}. The case will not pass until you confirm that.")


def _hold_back_writes(made: Draft, traces: Sequence[Trace], around: Surroundings) -> None:
    """Marks each turn in which any try wrote or paused. A try that was left out may be the only one that did."""
    held_back = []
    for index, turn in enumerate(made.turns):
        tried = [each for trace in traces for each in trace.turns[index : index + 1]]
        is_about_approval = "pauses_before" in turn.expects or "user" not in turn.move
        turn.may_write = not is_about_approval and any(_tried_to_write(each, around) for each in tried)
        if is_about_approval or turn.may_write:
            held_back.append(index + 1)
    if not held_back or around.sandbox:
        return
    outcome = ", and the case is ERROR" if held_back[0] == 1 else ""
    made.warnings.append(
        f"Turn {held_back[0]} may write. Until the target has `sandbox: true`, it is held back{outcome}."
    )


def _tried_to_write(turn: Turn, around: Surroundings) -> bool:
    return turn.paused or has_write_call(turn, around.config.tools)


def _unconfirmed_writes(tries: TurnTries) -> Iterator[str]:
    for turn in tries.turns:
        ran = (call for call, role in turn.every_call() if role != "not_run")
        yield from (call.name for call in ran if tries.is_unconfirmed_write(call))


def _id_for(question: str) -> str:
    words = re.findall(r"[^\W_]+", MASKED.sub(" ", question).lower())
    return "-".join(words[:8])[:_LONGEST_ID].strip("-") or "recorded"
