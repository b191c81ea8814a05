"""Which text of a scenario became which text of an attempt, so that a mask in one can be found in the other."""

import re
from collections.abc import Iterator, Sequence

from tui_eval.model.exchanges import exchanges
from tui_eval.model.record import Json
from tui_eval.model.simulation import Simulation
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Turn
from tui_eval.redaction import MARK, MASKED, Masker
from tui_eval.scenario.data import pieces
from tui_eval.scenario.model import Scenario, TurnSpec, UserSpec

_STAND_IN = re.compile(rf"{MASKED.pattern}|\$\{{[^}}]*\}}")
_TOKEN = re.compile(rf"{_STAND_IN.pattern}|[A-Za-z0-9]+|.", re.DOTALL)


def has_masked_question(turns: Sequence[Turn], simulation: Simulation | None) -> bool:
    """Whether a message or a brief has a mask, which the stored scenario may lack."""
    if simulation and MARK in as_text(simulation.brief):
        return True
    return any(MARK in turn.user for turn in turns)


def typed_values(
    scenario: Scenario, turns: Sequence[Turn], simulation: Simulation | None
) -> Iterator[tuple[str, str]]:
    """Each value in the scenario's messages that the attempt has masked, with its mask."""
    for written, stored in written_and_stored(scenario, turns, simulation):
        if written and MARK in stored:
            yield from _behind_masks(written, stored)


def with_typed_values_back(
    stored: Scenario, today: Scenario, turns: Sequence[Turn], simulation: Simulation | None
) -> Scenario:
    """The stored scenario, unmasked wherever today's has the value that its question has."""
    if not has_masked_question(turns, simulation):
        return stored
    masker = Masker()
    for value, mask in typed_values(today, turns, simulation):
        masker.remember(value, mask)
    before, clear, masked = (
        each.model_dump(mode="json", exclude_defaults=True) for each in (stored, today, today)
    )
    for piece in list(pieces(today, masked)):
        piece.mask(masker)
    restored = _restored(before, masked, clear)
    return stored if restored == before else Scenario.model_validate(restored)


def _restored(stored: Json, masked: Json, clear: Json) -> Json:
    if stored == masked:
        return clear
    if isinstance(stored, dict) and isinstance(masked, dict):
        shared = stored.keys() & masked.keys() & clear.keys()
        return stored | {key: _restored(stored[key], masked[key], clear[key]) for key in shared}
    if isinstance(stored, list) and isinstance(masked, list):
        return [*map(_restored, stored, masked, clear), *stored[len(masked) :]]
    return stored


def written_and_stored(
    scenario: Scenario, turns: Sequence[Turn], simulation: Simulation | None
) -> Iterator[tuple[str, str]]:
    """Each message and each piece of a brief, as it was written and as the attempt stored it."""
    given = scenario.input
    if given.task and turns:
        yield given.task.objective, turns[0].user
    if given.user and simulation:
        yield from _brief(given.user, simulation)
    for spec, held in zip(given.turns, exchanges(turns), strict=False):
        yield spec.said, turns[held.start].user
        for index in held[1:]:
            yield _likeliest_reply(spec, turns[index].user), turns[index].user


def _brief(user: UserSpec, simulation: Simulation) -> Iterator[tuple[str, str]]:
    stored = simulation.brief
    yield user.goal, stored["goal"]
    yield user.persona, stored.get("persona", "")
    for written, known in zip(user.knows.values(), stored.get("knows", {}).values(), strict=False):
        yield as_text(written), as_text(known)


def _likeliest_reply(spec: TurnSpec, said: str) -> str:
    """The reply that shares the most text with what was said, outside its masks."""
    clear = MASKED.split(said)
    replies = (reply.say for reply in spec.replies)
    return max(replies, key=lambda say: sum(len(piece) for piece in clear if piece in say), default="")


def _behind_masks(written: str, masked: str) -> Iterator[tuple[str, str]]:
    """Each piece of `written` that a mask has replaced, with that mask."""
    from difflib import SequenceMatcher

    before = [token[0] for token in _TOKEN.finditer(written)]
    after = [token[0] for token in _TOKEN.finditer(masked)]
    for change, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change == "replace" and (mask := MASKED.search("".join(after[first:last]))):
            for value in _STAND_IN.split("".join(before[start:end])):
                yield value.strip(), mask[0]
