"""Text for people to read: foreign text made safe to show, and figures and names in words."""

import re
from collections.abc import Sequence

# Controls, lone surrogates, line separators and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_PLAIN = {"\t": "    ", "\u2028": "\n", "\u2029": "\n"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def printable(text: str) -> str:
    """Keep line breaks; spell out anything that a terminal would act on."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(
        lambda match: _PLAIN.get(match[0]) or ascii(match[0])[1:-1], text.replace("\r\n", "\n")
    )


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text[: limit * 4]).split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """A list such as "a, b and 3 more"."""
    named = ", ".join(map(one_line, names[:most]))
    return f"{named} and {len(names) - most:,} more" if len(names) > most else named


def words_of_name(name: str) -> list[str]:
    """The words of a name such as `createAPIKey` or `create_api_key`, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def percent(share: float, decimals: int = 1) -> str:
    """A share that is never rounded to 0% or 100%, because those mean no case and every case."""
    if 0 < share < 1:
        smallest = 10 ** -(decimals + 2)
        share = min(max(share, smallest), 1 - smallest)
    return f"{share:.{decimals}%}"


def money(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"
