"""When two descriptions are the same one."""

import re
import unicodedata

HAN = "\u3040-\u30ff\u3400-\u9fff"
# What NFKC leaves alone.
_PUNCTUATION = str.maketrans("。、“”「」‘’【】", '.,""""\'\'[]', "\u200b\ufeff")
# A space before a digit stays: "1, 5" is not "1,5".
_IDLE_SPACE = re.compile(rf"(?<=[{HAN}]) | (?=[{HAN},;:!?])|(?<=[,;:!?]) (?!\d)")


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).casefold()


def normalised(description: str) -> str:
    return _IDLE_SPACE.sub("", " ".join(folded(description).split())).rstrip(" .,;:!?")
