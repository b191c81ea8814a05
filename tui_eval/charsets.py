"""Turns a reply's bytes into text by the charset that it names."""

import codecs
from collections.abc import Callable
from functools import lru_cache, partial

_LATIN_1_WHERE_NOT_UTF_8 = "tui-eval-latin-1"
# Servers say GB2312 or GBK of text that needs their superset.
_READ_AS = {"utf-8": "utf-8-sig", "gb2312": "gb18030", "gbk": "gb18030"}


def _as_latin_1(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error(_LATIN_1_WHERE_NOT_UTF_8, _as_latin_1)


def decoder_for(charset: str | None, errors: str = "strict") -> codecs.IncrementalDecoder:
    """A charset that is missing or unknown, such as MySQL's utf8mb4, is taken for UTF-8."""
    return _decoder_factory(charset, errors)()


@lru_cache(maxsize=64)
def _decoder_factory(charset: str | None, errors: str) -> Callable[[], codecs.IncrementalDecoder]:
    name = charset or "utf-8"
    try:
        "a".encode(name)  # Unlike `lookup`, this refuses the codecs that are not for text.
    except LookupError:
        name = "utf-8"
    name = codecs.lookup(name).name
    # Java's servers name Latin-1 by default, whatever they send.
    if name in ("iso8859-1", "ascii"):
        return partial(codecs.getincrementaldecoder("utf-8-sig"), _LATIN_1_WHERE_NOT_UTF_8)
    return partial(codecs.getincrementaldecoder(_READ_AS.get(name, name)), errors)
