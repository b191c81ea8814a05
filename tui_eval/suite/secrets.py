"""Tells which configured values must never be stored or shown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from tui_eval.model.record import Json

_SECRET_KEY = re.compile(
    r"((api|access|subscription|private|auth).?key|token|secret|passw(or)?d|pwd|authorization)$", re.I
)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|AUTH|CREDENTIAL|COOKIE", re.I)
_SCHEME = re.compile(r"^(bearer|basic|token) +", re.I)


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))


def secrets_in(value: Json, key: str = "", parent: str = "") -> Iterator[str]:
    """Values under a key that names a credential, and the credentials inside URLs."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in(item, name, key)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, key, parent)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        text = str(value)
        if _SECRET_KEY.search(key) or (parent == "headers" and is_secret_variable(key)):
            if not re.search(r"(?<!\$)\$\{", text):
                yield _SCHEME.sub("", text.replace("$${", "${"))
        elif "://" in text:
            with suppress(ValueError):
                url = urlsplit(text)
                if url.password:
                    yield from (text, url.password, unquote(url.password))
                for name, item in parse_qsl(url.query):
                    if is_secret_variable(name) or name == "sig":
                        yield item
