"""Which text of a scenario became which text of an attempt, so that a mask in one can be found in the other."""

from collections.abc import Iterator, Sequence

from tui_eval.model.exchanges import exchanges
from tui_eval.model.simulation import Simulation
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Turn
from tui_eval.redaction import MARK, MASKED
from tui_eval.scenario.model import Scenario, TurnSpec, UserSpec


def has_masked_question(turns: Sequence[Turn], simulation: Simulation | None) -> bool:
    """Whether a message or a brief has a mask, which the stored scenario may lack."""
    if simulation and MARK in as_text(simulation.brief):
        return True
    return any(MARK in turn.user for turn in turns)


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
