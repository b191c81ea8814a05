"""The model that plays the user. What it makes up is never passed on."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tui_eval.http import HttpError
from tui_eval.judging.client import ModelClient
from tui_eval.judging.context import describe_cut
from tui_eval.model.config import JudgeSettings
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text
from tui_eval.model.trace import Usage
from tui_eval.simulator.inventions import invented
from tui_eval.simulator.prompt import INSTRUCTIONS, SCHEMA, InvalidUtteranceError, read_utterance

_TRIES = 2


class Simulator:
    """The configured model, which all of a run's simulated users share."""

    def __init__(self, options: JudgeSettings, root: Path) -> None:
        self.options = options
        self._client = ModelClient("the simulator", options, root)

    @property
    def title(self) -> str:
        options = self.options
        return f"{options.model} ({options.label})" if options.label else options.model

    async def aclose(self) -> None:
        await self._client.aclose()

    async def next_message(
        self,
        brief: Mapping[str, Json],
        conversation: Sequence[Mapping[str, str]],
        pay: Callable[[Usage], None],
    ) -> str | None:
        """None means that the user is done. `pay` is told of each reply, also one that is not used."""
        asked: dict[str, Json] = {"brief": brief, "conversation": conversation}
        sources = [*_texts(brief), *(turn["agent"] for turn in conversation)]
        for _ in range(_TRIES):
            try:
                message = await self._ask(asked, pay)
            except InvalidUtteranceError as error:
                fault = FaultError("simulator_invalid", f"the simulated user gave no usable message: {error}")
                asked["correction"] = 'Reply with one JSON object that has "message" and "done".'
                continue
            if message is None and not conversation:
                raise FaultError(
                    "simulator_stopped", "the simulated user stopped before it had said anything"
                )
            made_up = ", ".join(invented(message or "", sources))
            if not made_up:
                return message
            fault = FaultError(
                "simulator_invented", f"the simulated user made up {made_up}, which was not sent"
            )
            asked["correction"] = f"You made up {made_up}. Use only your brief and the agent's answers."
        raise fault

    async def _ask(self, asked: Mapping[str, Json], pay: Callable[[Usage], None]) -> str | None:
        try:
            completion = await self._client.complete(INSTRUCTIONS, as_text(asked), SCHEMA)
        except HttpError as error:
            raise FaultError("simulator_unavailable", f"the simulated user did not answer: {error}") from None
        pay(completion.usage or Usage(input_tokens=0, output_tokens=0))
        if completion.prompt_cut_to:
            reason = describe_cut(completion.prompt_cut_to)
            raise FaultError("simulator_unavailable", f"the simulated user did not read it all, as {reason}")
        utterance = read_utterance(completion)
        return None if utterance.done else utterance.message


def _texts(value: Json) -> list[str]:
    """Every key and value. In JSON, the n of a line break would join the id that follows it."""
    if isinstance(value, dict):
        return _texts([*value, *value.values()])
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [as_text(value)]
