"""Leaks in a stored trace, where a SENSITIVE value is known only by its mask."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.model.fields import FieldClasses
from tui_eval.model.trace import Turn
from tui_eval.redaction import MARK

_NUMBERED_MASK = re.compile(re.escape(MARK) + r"[^\]\s\"]*#(\d+)\]")
_STAND_IN = r" masked\1value "


def leaked_masks(answer: str, turns: Sequence[Turn], classes: FieldClasses) -> Iterator[tuple[str, str]]:
    """Each mask in the answer that stands for a leak, with its field.

    Equal values have equal masks, so with a word in place of each mask the usual rules decide.
    """
    masks = {mask.expand(_STAND_IN).strip(): mask[0] for mask in _NUMBERED_MASK.finditer(answer)}
    if not masks:
        return
    encoded = _NUMBERED_MASK.sub(_STAND_IN, msgspec.json.encode(turns).decode())
    values = HiddenValues(classes)
    values.learn(msgspec.json.decode(encoded, type=tuple[Turn, ...]))
    for _, _, marked in values.find_leaks(" ".join(masks)):
        if marked.kind == "SENSITIVE" and (mask := masks.get(marked.text.strip())):
            yield mask, marked.field
