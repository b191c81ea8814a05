"""Thinking that a model writes into its text, between tags."""

import re

from msgspec.structs import replace

from tui_eval.model.trace import ModelReply, Turn

# Code comes first, so that an answer can quote a tag.
_MARKUP = re.compile(
    r"(?P<code>```\w*\n|`[^`\n]{1,80}`)"
    r"|(?P<open><(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[THINK\])"
    r"|(?P<close></(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[/THINK\])",
    re.IGNORECASE,
)
_TAG_NAME = re.compile("think|thought|reasoning", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str | None]:
    """Return what a text says and what it thinks. The thinking is None if the text has no tag."""
    if not _TAG_NAME.search(text):
        return text, None
    said: list[str] = []
    thoughts: list[str] = []
    is_thinking = False
    start = 0
    position = 0
    while markup := _MARKUP.search(text, position):
        position = markup.end()
        if markup["code"]:
            if not is_thinking and markup["code"].startswith("```"):
                position = max(position, text.find("```", position) + 3)
            continue
        (thoughts if is_thinking else said).append(text[start : markup.start()])
        if markup["close"] and not is_thinking and not thoughts:
            # A chat template may have put the opening tag in the prompt.
            thoughts.append(said.pop())
        is_thinking = bool(markup["open"])
        start = position
    if not start:
        return text, None
    (thoughts if is_thinking else said).append(text[start:])
    return "".join(said).strip(), _joined(*thoughts) or ""


def with_thinking_as_steps(turn: Turn) -> Turn:
    """The turn with the inline thinking of its answer and narration moved into its replies."""
    steps = [_without_tags(step) if isinstance(step, ModelReply) else step for step in turn.steps]
    answer, thinking = split_thinking(turn.answer or "")
    if thinking is None:
        return replace(turn, steps=tuple(steps))
    for index, step in enumerate(steps):
        if isinstance(step, ModelReply) and step.gave_answer:
            steps[index] = replace(step, thinking=_joined(step.thinking, thinking), gave_answer=bool(answer))
            break
    else:
        number = steps[-1].number + 1 if steps else 0
        steps.append(ModelReply(number=number, thinking=thinking or None, gave_answer=bool(answer)))
    return replace(turn, answer=answer, steps=tuple(steps))


def _without_tags(reply: ModelReply) -> ModelReply:
    narration, thinking = split_thinking(reply.narration or "")
    if thinking is None:
        return reply
    return replace(reply, narration=narration or None, thinking=_joined(reply.thinking, thinking))


def _joined(*texts: str | None) -> str | None:
    return "\n\n".join(text.strip() for text in texts if text and text.strip()) or None
