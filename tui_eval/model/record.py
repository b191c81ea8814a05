"""The base of everything that is stored, and JSON helpers."""

import hashlib
from typing import Any, TypeAlias

import msgspec

Json: TypeAlias = Any


class Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    """Immutable data whose JSON form is part of the database format.

    A new field needs a default, so that older rows still read; any other change needs a migration.
    """


def fingerprint(value: Json) -> str:
    """A hash of the content that ignores key order."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
