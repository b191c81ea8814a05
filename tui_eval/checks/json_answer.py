"""An answer that is JSON, which a path can read under the name `answer`."""

import re
from contextlib import suppress

from tui_eval.model.record import Json
from tui_eval.model.values import parse_json

ANSWER = "answer"
NOT_JSON = object()
_FENCE = re.compile(r"^[ \t]*```", re.MULTILINE)
_LANGUAGE = re.compile(r"\Ajson[c5]?", re.IGNORECASE)


def json_in(answer: str) -> Json:
    """The whole answer as JSON, or else its only code fence. `NOT_JSON` if neither is."""
    candidates = [answer]
    for pieces in (_FENCE.split(answer), answer.split("```")):
        if len(pieces) == 3:
            candidates.append(_LANGUAGE.sub("", pieces[1]))
    for text in candidates:
        with suppress(ValueError):
            return parse_json(text)
    return NOT_JSON
