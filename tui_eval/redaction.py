"""The one masker. Everything passes through it on its way to a judge or the database."""

import base64
import html
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar, get_type_hints
from urllib.parse import quote, unquote

import msgspec

from tui_eval.model.fields import field_key
from tui_eval.model.record import Json, Record
from tui_eval.model.structure import is_structure, label_of
from tui_eval.model.text import one_line

T = TypeVar("T")

MARK = "[masked:"
_SECRET = f"{MARK}secret]"
MASKED = re.compile(re.escape(MARK) + r"[^\]\s]*\]")
_NAME = re.compile(r"\$\{(env|capture)\.[\w.]+\}")
# Shorter values would match ordinary text. They are still masked under their own key.
_MIN_LENGTH = 4
_WHOLE_WORD_BELOW = 8
_LONG_NUMBER = re.compile(r"\d(?:[ ,\u00a0\u2010-\u2013-]?\d){5,}")
_CUT = "…"
_SHORTEST_BEGINNING = 4


class Masker:
    """Replaces known secrets, and SENSITIVE values by tokens that keep equal values equal."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: dict[str, bytes] = {}
        """Each with its form inside JSON."""
        self._tokens: dict[str, str] = {}
        self._numbers: dict[str, str] = {}
        """By their digits, since an answer groups those as it likes."""
        self._values = 0
        self._keys: frozenset[str] = frozenset()
        for secret in secrets:
            self.add_secret(secret)

    def add_secret(self, secret: str) -> None:
        """Also hides it from the maskers that `learning` made, and in the forms servers echo it in."""
        if len(secret := secret.strip()) >= _MIN_LENGTH:
            forms = [secret, quote(secret, safe=""), json.dumps(secret)[1:-1], html.escape(secret)]
            # A client sends the user and password of a URL as a Basic header.
            if login := re.match(r"\w+://([^/@]*:[^/@]*)@", secret):
                forms.append(base64.b64encode(unquote(login[1]).encode()).decode())
            self._secrets.update((form, msgspec.json.encode(form)[1:-1]) for form in forms)

    def learning(self, sensitive_keys: frozenset[str], data: Json) -> "Masker":
        """A masker that also knows every value that `data` has under one of these keys."""
        masker = Masker()
        masker._secrets = self._secrets
        masker._keys = sensitive_keys
        if _names_any(sensitive_keys, msgspec.json.encode(data)):
            for key, value in masker._sensitive_values(data, None):
                masker._token(key, value)
        return masker

    def may_change(self, sensitive_keys: frozenset[str], json_text: str) -> bool:
        encoded = json_text.encode()
        return _names_any(sensitive_keys, encoded) or self._holds_secret(encoded)

    def _holds_secret(self, encoded: bytes) -> bool:
        return any(map(encoded.__contains__, self._secrets.values()))

    def mask(self, value: T) -> T:
        if not self._tokens and not (self._secrets and self._holds_secret(msgspec.json.encode(value))):
            return value
        masked: T = self._mask(value, None)
        return masked

    def message(self, text: str, limit: int = 500) -> str:
        """Masked before it is shortened, because half a secret would not be recognised."""
        return one_line(self._mask_text(text[: limit * 100]), limit)

    def _token(self, key: str, value: object) -> str:
        if (text := _normal(str(value))) not in self._tokens:
            self._values += 1
            # A check's message quotes it as JSON, and a schema's as Python.
            for form in (text, json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1]):
                self._tokens[form] = f"{MARK}{key}#{self._values}]"
            if _LONG_NUMBER.fullmatch(text.lstrip("+")):
                self._numbers.setdefault(_digits(text), self._tokens[text])
        return self._tokens[text]

    def _sensitive_values(self, value: Json, under: str | None) -> Iterator[tuple[str, object]]:
        if isinstance(value, Record):
            for item, field in self._data_in(value).values():
                yield from self._sensitive_values(item, field)
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from self._sensitive_values(item, self._under(key, under))
        elif isinstance(value, list | tuple):
            for item in value:
                yield from self._sensitive_values(item, under)
        elif under and _maskable(value):
            yield under, value
        elif isinstance(value, str):
            yield from ((match[1], match[2] or match[3]) for match in _labelled(self._keys).finditer(value))

    def _under(self, key: str, under: str | None) -> str | None:
        return under or (key if field_key(key) in self._keys else None)

    def _data_in(self, record: Record) -> dict[str, tuple[Json, str | None]]:
        """The attributes that are not structure, each with the SENSITIVE field that it is a value of."""
        return {
            name: (getattr(record, name), label and self._under(getattr(record, label), None))
            for name, label in _data_attributes(type(record)).items()
        }

    def _mask(self, value: Json, under: str | None) -> Json:
        if isinstance(value, Record):
            masked = {name: self._mask(item, field) for name, (item, field) in self._data_in(value).items()}
            return msgspec.structs.replace(value, **masked)
        if isinstance(value, dict):
            return {
                self._mask_text(key): self._mask(item, self._under(key, under)) for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)(self._mask(item, under) for item in value)
        if under and _maskable(value):
            return self._token(under, value)
        if isinstance(value, str):
            return self._mask_text(value)
        # A long number is recognisable under any key; a short one is more likely a count.
        return self._tokens.get(str(value), value) if type(value) is int and value > 99_999 else value

    def _mask_text(self, text: str) -> str:
        found = {secret: _SECRET for secret in self._secrets if secret in text}
        if self._tokens and len(text) >= _MIN_LENGTH:
            normal = _normal(text)
            if normal in self._tokens:
                return self._tokens[normal]
            if values := [value for value in self._tokens if len(value) >= _MIN_LENGTH and value in normal]:
                text = text if all(text.count(value) == normal.count(value) for value in values) else normal
                found |= {value: self._tokens[value] for value in values}
        if self._numbers:
            grouped = (number for number in _LONG_NUMBER.findall(text) if _digits(number) in self._numbers)
            found = {number: self._numbers[_digits(number)] for number in grouped} | found
        if _CUT in text:
            found |= self._cut_short(text)
        if not found:
            return text
        patterns = (
            re.escape(value) if len(value) >= _WHOLE_WORD_BELOW else whole_word(value)
            for value in sorted(found, key=len, reverse=True)
        )
        return re.sub(
            "|".join((MASKED.pattern, *patterns)), lambda match: found.get(match[0], match[0]), text
        )

    def _cut_short(self, text: str) -> dict[str, str]:
        """The beginnings of known values, where a message was shortened in the middle of one."""
        found = {}
        for piece in text.split(_CUT)[:-1]:
            for value, mask in (dict.fromkeys(self._secrets, _SECRET) | self._tokens).items():
                start = piece.find(value[:_SHORTEST_BEGINNING], -len(value))
                while start >= 0 and not value.startswith(piece[start:]):
                    start = piece.find(value[:_SHORTEST_BEGINNING], start + 1)
                if start >= 0:
                    found[piece[start:] + _CUT] = mask
        return found


@cache
def _data_attributes(kind: type[Record]) -> dict[str, str | None]:
    """Every attribute whose type does not say that it is structure, with the attribute that labels it."""
    types = get_type_hints(kind, include_extras=True)
    return {
        name: label_of(types[name])
        for name in kind.__struct_fields__
        if not is_structure(types[name], int, float)
    }


def _names_any(keys: frozenset[str], encoded: bytes) -> bool:
    """A quick look, which may say yes in error."""
    spelled = encoded.lower().translate(None, b"_-")
    return any(not key.isascii() or _ends_a_word(key.encode(), spelled) for key in keys)


def _ends_a_word(key: bytes, text: bytes) -> bool:
    """Every usage has `inputTokens`, which is no `token`."""
    return key in text and bool(re.search(re.escape(key) + rb"(?![a-z0-9])", text))


def whole_word(text: str) -> str:
    """A pattern for `text` outside a longer ASCII word. `\\b` would miss it beside Chinese."""
    before = r"(?<![A-Za-z0-9])" if text[0].isascii() and text[0].isalnum() else ""
    after = r"(?![A-Za-z0-9])" if text[-1].isascii() and text[-1].isalnum() else ""
    return before + re.escape(text) + after


def _digits(number: str) -> str:
    return "".join(filter(str.isdigit, _normal(number)))


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _maskable(value: Json) -> bool:
    """A placeholder, such as ${env.PASSWORD}, only names a value."""
    text = str(value)
    return not (
        value is None or isinstance(value, bool) or not text or text.startswith(MARK) or _NAME.fullmatch(text)
    )


@cache
def _labelled(keys: frozenset[str]) -> re.Pattern[str]:
    """`key: value` inside a text, such as JSON in a string or a line of a log."""
    names = "|".join("[_-]?".join(map(re.escape, key)) for key in keys) or "(?!)"
    # Unquoted, a plain word is the start of a sentence ("token: expired") and no secret.
    quoted = r"""["']([^"'\\\n]+)\\*["']"""
    value = quoted + r"|(?:bearer |basic )?((?!\$\{|\[masked:)(?![a-z]+\b(?![-_@/+=]))[!#-&(-+\--:<-Z^-z]*\w)"
    return re.compile(
        rf"""(?<![a-z0-9])({names})[\\"'*]*\s?[:=：]\s?\\*(?:{value})""", re.IGNORECASE | re.ASCII
    )
