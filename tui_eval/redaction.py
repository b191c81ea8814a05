"""The one masker. Everything passes through it on its way to a judge or the database."""

import base64
import html
import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import TypeVar
from urllib.parse import quote, unquote

import msgspec
from ahocorasick_rs import BytesAhoCorasick, Implementation

from tui_eval.model.fields import sensitive_table
from tui_eval.model.record import Json, Record
from tui_eval.model.text import one_line
from tui_eval.privacy import credentials
from tui_eval.privacy.beginnings import Beginnings
from tui_eval.privacy.finder import MARK as MARK
from tui_eval.privacy.finder import MASKED as MASKED
from tui_eval.privacy.finder import SHORTEST, Finder, Hit, replaced
from tui_eval.privacy.harvest import (
    Marked,
    Under,
    as_written,
    data_attributes,
    descend,
    harvest,
    says_nothing,
)
from tui_eval.privacy.spelling import width

T = TypeVar("T")

_SECRET = f"{MARK}secret]"
_CUT = "…"
_LONGEST_CUT_VALUE = 300
_MASK_NUMBER = re.compile(re.escape(MARK).encode() + rb"[^\]\s]*#(\d{1,9})\]")
_LOWER_CASE = bytes(range(256)).lower()
_NOT_IN_A_MASK = re.compile(r"[\s\[\]#]+")


class Masker:
    """Replaces known secrets, and SENSITIVE values by masks that keep equal values equal."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: dict[str, bytes] = {}
        """Each with its form inside JSON."""
        self._secret_finder: Finder[str] = Finder()
        self._table = sensitive_table(frozenset())
        self._masks: dict[str, str] = {}
        self._finder: Finder[str] = Finder()
        self._numbered = 0
        self._quoted_forms: list[tuple[str, str]] = []
        for secret in secrets:
            self.add_secret(secret)

    def add_secret(self, secret: str) -> None:
        """Also hides it from the maskers that `learning` made, and in the forms servers echo it in."""
        secret = secret.strip()
        if len(secret) < SHORTEST or secret in self._secrets:
            return
        forms = {secret, quote(secret, safe=""), json.dumps(secret)[1:-1], html.escape(secret)}
        # A client sends the user and password of a URL as a Basic header.
        if login := re.match(r"\w+://([^/@]*:[^/@]*)@", secret):
            forms.add(base64.b64encode(unquote(login[1]).encode()).decode())
        for form in forms:
            self._secrets[form] = msgspec.json.encode(form)[1:-1]
            self._secret_finder.add_exact(form, _SECRET)

    def learning(
        self, sensitive_keys: frozenset[str], data: Json, private: Mapping[str, Json] | None = None
    ) -> "Masker":
        """A masker that also knows the credentials in `data`, and its values under these keys.

        `private` has further values to mask, each under the name that its mask should show. Such a mask has
        no number, so it is the same in a recheck as in the stored trace.
        """
        masker = Masker()
        masker._secrets = self._secrets
        masker._secret_finder = self._secret_finder
        masker._table = sensitive_table(sensitive_keys)
        encoded = msgspec.json.encode(data)
        found = harvest(data, masker._table) if _names_any(sensitive_keys, encoded) else []
        for name, value in (private or {}).items():
            if (text := as_written(value)) and width(text) >= SHORTEST:
                masker._remember(text, f"{MARK}{_NOT_IN_A_MASK.sub('_', name)}]")
        if found:
            # Data that was masked before has numbers of its own, which must not be given again.
            masker._numbered = max(map(int, _MASK_NUMBER.findall(encoded)), default=0)
        for marked in found:
            masker._learn(marked)
        return masker

    def remember(self, value: str, mask: str) -> None:
        """For a value that an earlier masker gave this mask, and that still stands somewhere."""
        if width(value) >= SHORTEST and value not in self._masks:
            self._masks[value] = mask
            self._quoted_forms = []
            self._finder.add(value, mask)

    def reveal(self, text: str) -> str:
        """Puts back the values that this masker has masked. A secret stays masked."""
        values = {mask: value for value, mask in reversed(self._masks.items())}
        return MASKED.sub(lambda mask: values.get(mask[0], mask[0]), text)

    def may_change(self, sensitive_keys: frozenset[str], json_text: str) -> bool:
        encoded = json_text.encode()
        return _names_any(sensitive_keys, encoded) or self._holds_secret(encoded)

    def mask(self, value: T) -> T:
        if not self._masks and not (self._secrets and self._holds_secret(msgspec.json.encode(value))):
            return value
        masked: T = self._mask(value, (), None)
        return masked

    def message(self, text: str, limit: int = 500) -> str:
        """Masked before it is shortened, because half a secret would not be recognised."""
        return one_line(self._mask_text(text[: limit * 100]), limit)

    def unfinished(self, text: str) -> str:
        """Masks a text that is still arriving. An end that could grow into a known value is held back."""
        start = self._beginnings.start_in(text)
        if start is None:
            return self._mask_text(text)
        return replaced(text, [*self._hits(text), Hit(start, len(text), _CUT)])

    @cached_property
    def _beginnings(self) -> Beginnings:
        """Made once, so `unfinished` is for a masker that has done its learning."""
        return Beginnings([*self._secrets, *(value for value in self._masks if width(value) >= SHORTEST)])

    def _holds_secret(self, encoded: bytes) -> bool:
        return any(map(encoded.__contains__, self._secrets.values()))

    def _learn(self, marked: Marked) -> None:
        mask = self._mask_for(marked.text, marked.field)
        # A short value is known only by its place, which in plain text is its label.
        if marked.label and width(marked.text) < SHORTEST:
            self._finder.add_exact(marked.label + marked.text, marked.label + mask)

    def _mask_for(self, text: str, field: str) -> str:
        if text not in self._masks:
            self._numbered += 1
            self._remember(text, f"{MARK}{_NOT_IN_A_MASK.sub('_', field)}#{self._numbered}]")
        return self._masks[text]

    def _remember(self, text: str, mask: str) -> None:
        self._masks[text] = mask
        self._quoted_forms = []
        if width(text) >= SHORTEST and not says_nothing(text):
            self._finder.add(text, mask)

    def _mask(self, value: Json, parents: tuple[str, ...], under: Under | None) -> Json:
        table = self._table
        if isinstance(value, dict):
            return {
                self._mask_text(key): self._mask(
                    item, table.inside(parents, key), descend(table, parents, key, under)
                )
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return type(value)([self._mask(item, parents, under) for item in value])
        if isinstance(value, Record):
            return self._mask_record(value)
        if under and (text := as_written(value)) and under.kind_of(text):
            return self._mask_for(text, under.field)
        if isinstance(value, str):
            return self._mask_text(value)
        return self._mask_number(value)

    def _mask_record(self, record: Record) -> Record:
        masked = {}
        for name, label in data_attributes(type(record)).items():
            under = descend(self._table, (), getattr(record, label), None) if label else None
            masked[name] = self._mask(getattr(record, name), (), under)
        return msgspec.structs.replace(record, **masked)

    def _mask_number(self, value: Json) -> Json:
        text = as_written(value)
        if text is None or len(text) < SHORTEST:
            return value
        masked = self._mask_text(text)
        return value if masked == text else masked

    def _mask_text(self, text: str) -> str:
        if len(text) < SHORTEST and text.isascii():
            return text
        hits = self._hits(text)
        if not hits:
            return text
        # Punctuation at a value's ends, such as a phone's +, is not part of any hit.
        return self._masks.get(text) or replaced(text, hits)

    def _hits(self, text: str) -> list[Hit[str]]:
        hits = self._secret_finder.find(text) + self._finder.find(text)
        if _CUT in text:
            hits += self._cut_short(text)
        return hits

    def _cut_short(self, text: str) -> Iterator[Hit[str]]:
        """The beginnings of known values, where a message was shortened in the middle of one."""
        forms = self._forms_in_messages()
        piece_start = 0
        for cut in re.finditer(_CUT, text):
            for start in range(
                max(piece_start, cut.start() - _LONGEST_CUT_VALUE), cut.start() - SHORTEST + 1
            ):
                beginning = text[start : cut.start()]
                index = bisect_left(forms, (beginning, ""))
                if index < len(forms) and forms[index][0].startswith(beginning):
                    yield Hit(start, cut.end(), forms[index][1])
                    break
            piece_start = cut.end()

    def _forms_in_messages(self) -> list[tuple[str, str]]:
        """Each value with its mask, in order. A check's message quotes a value as JSON."""
        if len(self._quoted_forms) < len(self._masks) + len(self._secrets) or not self._masks:
            quoted = [
                (json.dumps(text, ensure_ascii=False)[1:-1], mask) for text, mask in self._masks.items()
            ]
            self._quoted_forms = sorted([*quoted, *((secret, _SECRET) for secret in self._secrets)])
        return self._quoted_forms


@cache
def _signs(sensitive_keys: frozenset[str]) -> BytesAhoCorasick:
    """The first are `credentials.SIGNS`, which count anywhere. The others must end a word."""
    last_names = (key.rpartition(".")[2].encode() for key in sensitive_keys)
    patterns = [*credentials.SIGNS, *credentials.WORD_SIGNS, *last_names]
    return BytesAhoCorasick(patterns, implementation=Implementation.DFA)


def _names_any(sensitive_keys: frozenset[str], encoded: bytes) -> bool:
    """A quick look at JSON for a field that could be SENSITIVE. It may say yes in error."""
    if not all(key.isascii() and key.rpartition(".")[2] for key in sensitive_keys):
        return True
    if b"@" in encoded and b"://" in encoded:
        return True
    spelled = encoded.translate(_LOWER_CASE, b"_- ")
    found = _signs(sensitive_keys).find_matches_as_indexes(spelled, overlapping=True)
    # Every usage has `inputTokens`, which is no `token`.
    return any(
        sign < len(credentials.SIGNS) or not spelled[end : end + 1].isalnum() for sign, _, end in found
    )
