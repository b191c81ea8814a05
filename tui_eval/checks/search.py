"""Finds an expected text in what an agent wrote, as a reader would."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from tui_eval.checks.dates import find_date_in_words
from tui_eval.checks.numbers import Number, readings
from tui_eval.checks.wording import as_read

Span = tuple[int, int]

_BOLD_OR_CODE = re.compile(r"(?<!\*)\*\*(?!\*)|`")
_ITALICS = re.compile(r"\*(?:(?<![\w*]\*)(?=\w)|(?<=\w\*)(?![\w*]))")
_NEGATION = re.compile(r"\b(?:non|un)-$", re.IGNORECASE)
_LAYOUT = re.compile(r"[*`\\]|[^\S ]|  ")
_SPACING = re.compile(r"\s{2,}|[^\S \n]")
_LIST_MARKER = re.compile(r"^[ #]{0,7}(\d{1,3})(?:[.)] |、)", re.MULTILINE)
# NFKC would lose what these say: a fixed space groups digits, and the others keep two numbers apart.
_FIXED_SPACE = re.compile(r"(?<=\d)(?<!\d{4})[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_CLAUSE_COMMA = re.compile(r"(?<=[0-9])\uff0c(?=[0-9])")
_BESIDE_DIGIT = re.compile(r"(?<=\d)(?=[²³¹⁰⁴-⁹¼-¾⅐-⅞])|(?<=[①-⑳])(?=\d)")
# Nothing that stands before one of these letters is read together with it, so a long text can be cut there.
_CLEAN_CUT = re.compile(r"[A-Za-z\u0410-\u044f\u0627-\u063a\u0e01-\u0e2e\u4e00-\u9fff\uac00-\ud7a3]")
_PIECE = 2_000
# The first word of a letter's Unicode name. Arabic and Hebrew join "the" and "and" to the word that follows.
_NO_WORD_STARTS = frozenset(
    {"CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "ARABIC", "HEBREW"}
)
_readings_of_text = lru_cache(maxsize=2)(readings)


def find_text(wanted: str, text: str, *, inside_words: bool = False) -> str | None:
    """The first excerpt of `text` that says `wanted`, or None. The search is linear in the length of `text`.

    Letter case counts only if `wanted` is all capitals. A number is found by value and whole. A word must
    start where one starts in `text`, unless `inside_words`. An ISO date is also found with its month's name.
    """
    keep_case = wanted.isupper()
    phrase = _as_written(wanted, keep_case)
    forms = [_as_shown]
    # Only the text's markup is passed over, so that a rule can still ask for or forbid some.
    if _LAYOUT.search(phrase) or as_read(phrase) != phrase:
        forms.append(_as_written)
    for form in forms:
        prepared = _in_form(form, text, keep_case)
        flat = prepared.replace("\n", " ") if form is _as_shown else prepared
        for start, end in _occurrences(phrase, prepared, flat):
            if inside_words or _starts_word(flat, start):
                if prepared in (text, text.lower()):
                    return text[start:end]
                return _excerpt(text, partial(form, keep_case=keep_case), start, end)
    return find_date_in_words(wanted, text)


@lru_cache(maxsize=4)  # A case seeks several entries in one answer.
def _in_form(form: Callable[[str, bool], str], text: str, keep_case: bool) -> str:
    return form(text, keep_case)


def _as_written(text: str, keep_case: bool) -> str:
    if not text.isascii():
        text = _FIXED_SPACE.sub("'", text)
        text = _CLAUSE_COMMA.sub(", ", text)
        text = _BESIDE_DIGIT.sub(" ", text)
        text = unicodedata.normalize("NFKC", text)
    return text if keep_case else text.replace("İ", "i").casefold()


def _as_shown(text: str, keep_case: bool) -> str:
    plain = _BOLD_OR_CODE.sub("", as_read(_as_written(text, keep_case)))
    if "*" in plain:
        plain = _ITALICS.sub("", plain)
    return _SPACING.sub(lambda gap: "\n" if "\n" in gap[0] else " ", plain)


def _occurrences(phrase: str, text: str, flat: str) -> Iterator[Span]:
    """`flat` is `text`, with a space wherever a line break may stand for one."""
    wanted_readings = readings(phrase)
    if not wanted_readings[0]:
        start = flat.find(phrase)
        while start >= 0:
            yield start, start + len(phrase)
            start = flat.find(phrase, start + 1)
        return
    markers = _list_markers(text)
    for found in _readings_of_text(text):
        for wanted in wanted_readings:
            words = _words_around(phrase, wanted)
            for index in range(len(found) - len(wanted) + 1):
                if not wanted[0].is_met_by(found[index]):
                    continue
                is_numbering = found[index].start in markers and not any(words)
                numbers = found[index : index + len(wanted)]
                if is_numbering or not all(map(Number.is_met_by, wanted, numbers)):
                    continue
                if span := _span_with_words(flat, numbers, words):
                    yield span


def _words_around(phrase: str, numbers: Sequence[Number]) -> list[str]:
    """What stands before, between and after the numbers. A space next to a number is optional."""
    starts = [0, *(number.end for number in numbers)]
    ends = [*(number.start for number in numbers), len(phrase)]
    before, *between, after = (phrase[start:end] for start, end in zip(starts, ends, strict=True))
    return [before.removesuffix(" "), *(word.strip(" ") for word in between), after.removeprefix(" ")]


def _span_with_words(text: str, numbers: Sequence[Number], words: Sequence[str]) -> Span | None:
    before, *between, after = words
    for left, word, right in zip(numbers, between, numbers[1:], strict=False):
        if text[left.end : right.start].strip(" ") != word:
            return None
    start = numbers[0].start
    if before and text.endswith(" ", 0, start):
        start -= 1
    end = numbers[-1].end
    if after and text.startswith(" ", end):
        end += 1
    # A100B is another id than A100.
    if numbers[-1].in_id and not after and _is_latin_letter(text[end : end + 1]):
        return None
    if text.endswith(before, 0, start) and text.startswith(after, end):
        return start - len(before), end + len(after)
    return None


def _is_latin_letter(character: str) -> bool:
    return character.isascii() and character.isalpha()


def _list_markers(text: str) -> set[int]:
    """Where the numbering of a list stands. It says nothing, unlike a lone "3." that opens an answer."""
    markers = {match.start(1): int(match[1]) for match in _LIST_MARKER.finditer(text)}
    used = set(markers.values())
    return {start for start, number in markers.items() if number - 1 in used or number + 1 in used}


def _starts_word(text: str, start: int) -> bool:
    script = _script(text[start])
    if start == 0 or script is None or script in _NO_WORD_STARTS:
        return True
    if text[start - 1] == "-":
        return not _NEGATION.search(text, max(start - len("non-"), 0), start)
    return _script(text[start - 1]) != script


def _script(character: str) -> str | None:
    if unicodedata.category(character)[0] not in "LM":
        return None
    return unicodedata.name(character, "").partition(" ")[0]


def _excerpt(text: str, prepare: Callable[[str], str], start: int, end: int) -> str:
    """The part of `text` that `prepare` turned into the span from `start` to `end`."""
    around: list[str] = []
    reached = 0
    for piece in _pieces(text):
        size = len(prepare(piece))
        if size <= start and not around:
            start -= size
            end -= size
            continue
        around.append(piece)
        reached += size
        if reached >= end:
            break
    text = "".join(around)

    def prepared_length(length: int) -> int:
        # Half of a bold mark would count as a character.
        if text[length - 1 : length + 1] == "**":
            length -= 1
        return len(prepare(text[:length]))

    lengths = range(len(text) + 1)
    first = bisect_right(lengths, start, key=prepared_length) - 1
    return text[first : bisect_left(lengths, end, key=prepared_length)]


def _pieces(text: str) -> Iterator[str]:
    """Parts of `text` that are read the same apart as together."""
    start = 0
    while cut := _CLEAN_CUT.search(text, start + _PIECE):
        yield text[start : cut.start()]
        start = cut.start()
    yield text[start:]
