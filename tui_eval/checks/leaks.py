"""Hidden fields, their values and raw codes in an answer."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from tui_eval.checks.outcomes import failed, passed, unobservable
from tui_eval.model.config import FieldClass
from tui_eval.model.fields import HIDDEN, FieldClasses, field_key
from tui_eval.model.record import Json
from tui_eval.model.result import Check
from tui_eval.model.trace import Turn
from tui_eval.redaction import MASKED, whole_word

_MIN_VALUE_LENGTH = 6
# What a reader does not see: zero-width marks, and Markdown's escapes.
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]|\\(?=[_*-])")
_WORD = re.compile("[A-Za-z0-9]+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|^_|[A-Za-z]\d")
_CODE = re.compile(r"(?=.*[A-Za-z])(?:[A-Z0-9_-]{2,}|\w*(?:_|[a-z][A-Z])\w*)", re.ASCII)


def check_leaks(turns: Sequence[Turn], classes: FieldClasses, words: Sequence[str]) -> Iterator[Check]:
    """Looks at the last answer, knowing what every tool has returned so far."""
    if turns[-1].answer is None:
        yield from [unobservable("leaks", "the answer")] if classes.any_declared else []
        return
    answer = _as_read(turns[-1].answer)
    leaks: dict[str, str] = {}
    # In a stored answer, a mask names the field that it hides.
    worded = MASKED.sub("…", answer)
    for word in filter(None, map(_as_read, words)):
        if match := re.search(whole_word(word), worded, re.IGNORECASE):
            leaks[match[0]] = match[0]
    for match in _name_pattern(classes.hidden_names).finditer(worded):
        leaks.setdefault(match[0], match[0])
    seen = _ToolValues()
    for turn in turns:
        for call in (*turn.tool_executions, *turn.wrappers, *turn.abandoned):
            fields = classes.of_tool(call.name)
            seen.collect([call.result, *call.extra_results], fields, "PUBLIC", "")
            # The agent chooses its arguments, so they cannot make a value public.
            seen.collect(call.arguments, fields, None, "")
    hidden = {value: field for kind in HIDDEN for value, field in seen.repeated(kind, answer)}
    if hidden := {value: field for value, field in hidden.items() if len(value) >= _MIN_VALUE_LENGTH}:
        typed = _as_read("\n".join(turn.user for turn in turns))
        for value, field in hidden.items():
            if value not in typed and not any(
                value in text and text in answer for text in seen.texts("PUBLIC")
            ):
                leaks.setdefault(value, f"the value of {field}")
    for code, field in seen.repeated("BUSINESS", answer):
        if _CODE.fullmatch(code):
            leaks.setdefault(code, f"the raw {field} code {code}")
    if leaks:
        detail = f"answer leaks {', '.join(dict.fromkeys(leaks.values()))}"
        yield failed("leaks", "leak", detail, actual=list(leaks), excerpts=tuple(leaks))
    elif classes.any_declared:
        blind = "" if turns[-1].calls_observed else "; tool results are not shown, so only names were sought"
        yield passed("leaks", f"nothing hidden is in the answer{blind}")


class _ToolValues:
    """The values that tools were given or returned, by the class of their field."""

    def __init__(self) -> None:
        self._by_class: defaultdict[FieldClass | None, list[tuple[Json, str]]] = defaultdict(list)
        self._texts: dict[FieldClass, dict[str, str]] = {}

    def texts(self, kind: FieldClass) -> dict[str, str]:
        """Each as a reader would see it, with its field."""
        if kind not in self._texts:
            self._texts[kind] = {_as_read(str(value)).strip(): field for value, field in self._by_class[kind]}
        return self._texts[kind]

    def repeated(self, kind: FieldClass, answer: str) -> Iterator[tuple[str, str]]:
        # Looking up a value's words first spares a search of the answer for each of thousands of ids.
        words = set(_WORD.findall(answer)) if self._by_class[kind] else set()
        for text, field in self.texts(kind).items():
            if (
                text
                and words.issuperset(_WORD.findall(text))
                and text in answer
                and re.search(whole_word(text), answer)
            ):
                yield text, field

    def collect(
        self, value: Json, fields: Mapping[str, FieldClass], kind: FieldClass | None, field: str
    ) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                own = None if kind in HIDDEN else fields.get(field_key(key))
                self.collect(item, fields, own or kind, key if own else field)
        elif isinstance(value, list):
            for item in value:
                self.collect(item, fields, kind, field)
        elif value is not None:
            self._by_class[kind].append((value, field))


def _as_read(text: str) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))


@cache
def _name_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """A name such as planId anywhere; a plain word such as status only as `status: value`."""
    labelling = r"""(?=["'`*]*[ \t]*[:=][ \t*]*[^\s*])"""
    return re.compile(
        "|".join(
            whole_word(_as_read(name)) + ("" if _IDENTIFIER.search(name) else labelling)
            for name in names
            if name
        ),
        re.IGNORECASE,
    )
