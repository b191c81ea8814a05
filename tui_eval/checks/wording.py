"""Text as a reader takes it in, whatever typography a model gave it."""

import re
import unicodedata

_PLAIN = dict(zip("\u2010\u2012\u2013\u2212\u2018\u2019\u201c\u201d", "----''\"\"", strict=True))
# These, and what is not seen at all: zero-width marks and Markdown's escapes.
_TYPOGRAPHY = re.compile(rf"[{''.join(_PLAIN)}\u00ad\u200b-\u200f\u2060\ufeff]|\\(?=[_*-])")


def as_read(text: str) -> str:
    if text.isascii() and "\\" not in text:
        return text
    return _TYPOGRAPHY.sub(lambda match: _PLAIN.get(match[0], ""), unicodedata.normalize("NFKC", text))
