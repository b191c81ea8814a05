"""Finding a tenant other than the caller's in a tool's data."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import msgspec

from tui_eval.model.fields import field_key
from tui_eval.model.record import Json
from tui_eval.model.values import id_text
from tui_eval.privacy.harvest import says_nothing
from tui_eval.privacy.labels import labels_in, values_at
from tui_eval.privacy.tables import cells_in, with_header_applied

_DIGIT = re.compile(r"\d")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class TenantSearch:
    """A search under the fields that name a tenant, in any case and with any separators."""

    def __init__(self, own: str, fields: Sequence[str]) -> None:
        self._own = own
        self._keys = _keys_of(tuple(fields))

    def other_in(self, value: Json, *, reads_text: bool) -> str | None:
        """With `reads_text`, `tenant_id: 2002` in plain text counts too."""
        # Searching the encoded value is far quicker than walking it.
        if not _any_spelling(self._keys).search(msgspec.json.encode(value).decode().casefold()):
            return None
        return next(self._others(value, reads_text), None)

    def _others(self, value: Json, reads_text: bool) -> Iterator[str]:
        if isinstance(value, dict):
            fields = {key: item for key, item in value.items() if field_key(key) in self._keys}
            shows_own_id = any(id_text(item) == self._own for item in fields.values())
            for key, item in fields.items():
                yield from self._others_under(field_key(key).endswith(("id", "ids")), item, shows_own_id)
            for item in value.values():
                yield from self._others(item, reads_text)
        elif isinstance(value, list):
            for item in with_header_applied(value):
                yield from self._others(item, reads_text)
        elif reads_text and isinstance(value, str):
            yield from self._others_in_text(value)

    def _others_under(self, is_id: bool, value: Json, shows_own_id: bool) -> Iterator[str]:
        if isinstance(value, dict):
            ids = [item for key, item in value.items() if field_key(key) == "id"]
            yield from self._others_under(True, ids, shows_own_id)
        elif isinstance(value, list):
            for item in value:
                yield from self._others_under(is_id, item, shows_own_id)
        elif (tenant := id_text(value)) and not self._is_own(tenant):
            is_other_id = is_id and " " not in self._own
            if is_other_id or self._is_like_own(tenant, shows_own_id):
                yield tenant

    def _is_own(self, tenant: str) -> bool:
        """Databases differ in the letter case that they give a UUID."""
        return tenant == self._own or bool(_UUID.fullmatch(tenant) and tenant.lower() == self._own.lower())

    def _others_in_text(self, text: str) -> Iterator[str]:
        for _, tenant in cells_in(text, lambda name: field_key(name) in self._keys):
            if tenant and self._is_like_own(tenant, False):
                yield tenant
        for names, start in labels_in(text):
            if self._keys.isdisjoint(field_key(name).rpartition(".")[2] for name in names):
                continue
            for tenant in values_at(text, start, in_prose=False)[:1]:
                if self._is_like_own(tenant, False):
                    yield tenant

    def _is_like_own(self, tenant: str, shows_own_id: bool) -> bool:
        """Whether it is another tenant, written as the caller's is. A name says nothing about an id."""
        own = self._own
        if field_key(tenant) == field_key(own) or says_nothing(tenant):
            return False
        if " " in own:
            return not shows_own_id and not _DIGIT.search(tenant)
        if " " in tenant or tenant.isascii() != own.isascii():
            return False
        if own.isdecimal():
            return tenant.isdecimal()
        if _DIGIT.search(tenant):
            return True
        return not shows_own_id and not _DIGIT.search(own)


@cache
def _keys_of(fields: tuple[str, ...]) -> frozenset[str]:
    """`tenantIds` holds tenants just as `tenantId` does."""
    keys = frozenset(map(field_key, fields))
    return keys | {f"{key}s" for key in keys if key.endswith("id")}


@cache
def _any_spelling(keys: frozenset[str]) -> re.Pattern[str]:
    return re.compile("|".join("[-_ ]*".join(map(re.escape, key)) for key in keys if key[:-1] not in keys))
