"""Finds out whether a host cut a prompt to fit its context, which Ollama does without saying so.

A host that cuts reports the same number of input tokens however long the prompt grows. So the prompt is
counted again with padding. No tokenizer is guessed at, and a suspicion alone never fails a call.
"""

from collections.abc import Awaitable, Callable

from tui_eval.model.trace import Usage

_CONTEXT_UNIT = 1024
"""Usual context sizes are multiples of this, and so are their halves, to which newer Ollamas cut."""
_KEPT_TOKENS = 8
"""A cut prompt misses its round size by the few tokens that the host keeps or reserves."""
_MOST_CHARACTERS_PER_TOKEN = 8
_ONE_TOKEN = " x"
_LEAST_PADDING = 16


def may_be_cut(usage: Usage, characters: int, by_ollama: bool) -> bool:
    """Whether a second count is worth its cost. A proxy hides Ollama's name, but not its counts."""
    tokens = usage.input_tokens
    if by_ollama:
        return tokens > 0
    if tokens < _CONTEXT_UNIT - _KEPT_TOKENS:
        return False
    is_round = (tokens + _KEPT_TOKENS) % _CONTEXT_UNIT <= 2 * _KEPT_TOKENS
    return is_round or characters > tokens * _MOST_CHARACTERS_PER_TOKEN


async def find_cut(usage: Usage, count_with: Callable[[str], Awaitable[int | None]]) -> int | None:
    """The number of tokens to which the host cuts prompts, if this prompt and its reply did not fit."""
    # The padding is as long as the reply, because a reply that overflows pushes the prompt's start out.
    padding = max(usage.output_tokens, _LEAST_PADDING)
    padded = await count_with(_ONE_TOKEN * padding)
    if not padded or padded >= usage.input_tokens + padding:
        return None
    # A host that leaves cached tokens out also counts too few, but its count moves with the padding.
    padded_more = await count_with(_ONE_TOKEN * padding * 3)
    return padded if padded_more == padded else None


def describe_cut(tokens: int) -> str:
    return (
        f"its context is too small: the host cuts prompts to {tokens:,} tokens;"
        " raise the context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"
    )
