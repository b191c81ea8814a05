"""How two answers differ, word by word."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

MOST_CHARACTERS = 2_000
"""How much of each text is compared."""
# A Chinese character counts as a word.
_WORD = re.compile(r"[0-9]+(?:[.,][0-9]+)+|[A-Za-z0-9_]+|\s+|.", re.DOTALL)


class Stretch(NamedTuple):
    """Some words of one text, and what stands in their place in the other."""

    before: str
    after: str

    @property
    def changed(self) -> bool:
        return self.before != self.after


def word_changes(before: str, after: str) -> list[Stretch]:
    old = _WORD.findall(before)
    new = _WORD.findall(after)
    matched = SequenceMatcher(None, old, new, autojunk=len(new) > 400).get_opcodes()
    return [Stretch("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in matched]


def start_of_comparison(before: str, after: str) -> int:
    """Texts that are too long to compare whole are compared from roughly where they begin to differ."""
    longest = max(len(before), len(after))
    if longest <= MOST_CHARACTERS:
        return 0
    return next((at for at in range(0, longest, 200) if before[at : at + 200] != after[at : at + 200]), 0)
