"""Recognises credentials by the words in a field's name, and inside URLs and headers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal
from urllib.parse import unquote

from tui_eval.model.text import words_of_name

SIGNS = (b"passw", b"passphrase", b"passcode", b"pwd", b"secret", b"credential", b"cookie", b"authorization")
"""Text that has a credential has one of these, one of the `WORD_SIGNS`, or a URL with a login."""
WORD_SIGNS = (b"token", b"key", b"pass", b"jwt", b"tokenvalue", b"keyvalue", b"apikeys", b"accesstokens")
URL_LOGIN = re.compile(r"://[^\s/:@]*:([^\s/]+)@")

_WRAPPERS = ("value", "hash", "string", "header")
_ALWAYS = re.compile(
    r"(passw(or)?ds?|passphrase|passcode|pwd|secret|(db|smtp|user|admin|root)pass"
    r"|(api|secret|private|access|signing|encryption|master|subscription|auth|ssh|app|client)keys?"
    r"|(access|refresh|id|session|auth|api|bearer|bot|oauth)tokens?)$"
)
_IF_IT_LOOKS_SECRET = (
    "token",
    "secrets",
    "credential",
    "credentials",
    "cookie",
    "cookies",
    "authorization",
    "jwt",
)
_NOT_FOR_ACCESS = frozenset(
    {
        "page",
        "paging",
        "pagination",
        "next",
        "prev",
        "previous",
        "cursor",
        "continuation",
        "sync",
        "max",
        "idempotency",
    }
)
_ABOUT_ONE = frozenset(
    {"has", "is", "needs", "require", "requires", "use", "uses", "allow", "show", "forgot"}
)
"""A name that starts with one of these says something about a credential, and holds none."""
_PERMITS = frozenset({"return", "prior", "pre", "payment", "work", "travel", "treatment"})
"""Before "authorization", these name a business document."""
_SCHEME = re.compile(r"(?:bearer|basic|token|digest) +", re.IGNORECASE)
_FOLDER = re.compile(r"(?:/[\w. -]+){2,}/?")
_CONTRACT_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_REMARK = re.compile(
    r"(is |was |must |should |too |cannot |can't |does not )|.*\b(required|invalid|expired|incorrect|changed|reset)\.?$"
    r"|YOUR_|<.*>$",
    re.IGNORECASE,
)
_SETTING_ENDING = re.compile(
    r"((api|access|subscription|private|auth).?key|token|secret|passw(or)?d|pwd|authorization)$",
    re.IGNORECASE,
)
_HINT = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|AUTH|CREDENTIAL|COOKIE", re.IGNORECASE)


@lru_cache(maxsize=10_000)
def names_credential(name: str) -> Literal["surely", "maybe"] | None:
    """The last word decides, so `password_reset_url` and `max_tokens` name none."""
    words = words_of_name(name)
    if len(words) > 1 and words[-1] in _WRAPPERS:
        words.pop()
    if not words or not _NOT_FOR_ACCESS.isdisjoint(words):
        return None
    if words[0] in _ABOUT_ONE or (words[-1] == "authorization" and not _PERMITS.isdisjoint(words)):
        return None
    # Whole words only: `valid_token` does not end in `id_token`.
    if _ALWAYS.search(words[-1]) or _ALWAYS.fullmatch("".join(words[-2:])):
        # `reset_password` may hold the new password, or how to get one.
        return "maybe" if words[0] in ("reset", "change") else "surely"
    return "maybe" if words[-1] in _IF_IT_LOOKS_SECRET else None


def is_credential(name: str, value: str) -> bool:
    certainty = names_credential(name)
    if certainty is None or _REMARK.match(value):
        return False
    if name.lower() == "pwd" and _FOLDER.fullmatch(value):
        return False
    return certainty == "surely" or any(map(looks_secret, (*value.split(), *parts_of(value))))


def is_credential_setting(name: str, value: str) -> bool:
    """A config holds no business data, so there a name's ending is enough, whatever the value looks like."""
    return bool(_SETTING_ENDING.search(name)) or is_credential(name, value)


def hints_at_credential(name: str) -> bool:
    """For a variable, a header or a URL's parameter, whose name may have the word anywhere."""
    return bool(_HINT.search(name)) or names_credential(name) is not None


def without_scheme(credential: str) -> str:
    scheme = _SCHEME.match(credential)
    return credential[scheme.end() :] if scheme else credential


def looks_secret(value: str) -> bool:
    """Unlike a wallet's `Ethereum`, an `approved` authorization or a `chocolate chip` cookie."""
    if len(value) < 6 or any(map(str.isspace, value)) or _CONTRACT_ADDRESS.fullmatch(value):
        return False
    mixed = any(map(str.isdigit, value)) or bool(re.search(r"[^\w.-]|[a-z][A-Z].*[a-z][A-Z]", value))
    return mixed or len(value) >= 16 or bool(re.search(r"[a-z][-_][a-z]", value))


def parts_of(credential: str) -> Iterator[str]:
    """What is secret by itself in a header's value: the token after its scheme, and each cookie."""
    if scheme := _SCHEME.match(credential):
        yield credential[scheme.end() :]
    elif "=" in credential.rstrip("="):
        values = (pair.partition("=")[2].strip() for pair in credential.split(";"))
        yield from (value for value in values if looks_secret(value) and not value.startswith("/"))


def passwords_in_urls(text: str) -> Iterator[str]:
    for login in URL_LOGIN.finditer(text):
        yield from {login[1], unquote(login[1])}
