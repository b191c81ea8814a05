"""Tells which configured values must never be stored or shown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from tui_eval.model.record import Json
from tui_eval.privacy.credentials import hints_at_credential, is_credential_setting, without_scheme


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
        if is_credential_setting(key, text) or (parent == "headers" and hints_at_credential(key)):
            if not re.search(r"(?<!\$)\$\{", text):
                yield without_scheme(text.replace("$${", "${"))
        elif "://" in text:
            with suppress(ValueError):
                url = urlsplit(text)
                if url.password:
                    yield from (text, url.password, unquote(url.password))
                for name, item in parse_qsl(url.query):
                    if hints_at_credential(name) or name == "sig":
                        yield item
