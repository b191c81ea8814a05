"""The bulky part of each attempt, and the documents that were submitted to a queue.

An attempt's judge packages are kept apart from the rest, because a steady agent gives the same ones in every run.
They repeat most of the trace, so the rest is compressed with their text as part of its dictionary.
"""

import sqlite3

import msgspec

from tui_eval.model.artifact import ArtifactEvidence
from tui_eval.model.result import Evidence
from tui_eval.store.compression import Compressor, content_hash
from tui_eval.store.database import Store, encode

_EVIDENCE = msgspec.json.Decoder(Evidence)
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def add(
    connection: sqlite3.Connection, compressor: Compressor, case: int, attempt: int, encoded: str
) -> None:
    """`encoded` is the attempt's `Evidence` as JSON."""
    fields = _FIELDS.decode(encoded)
    packages = bytes(fields.pop("packages", b"")).decode()
    packages_key = _share_packages(connection, compressor, packages) if packages else None
    connection.execute(
        "INSERT INTO evidence (case_key, attempt, packages, body) VALUES (?, ?, ?, ?)",
        (case, attempt, packages_key, compressor.compress(encode(fields), related=packages)),
    )


def _share_packages(connection: sqlite3.Connection, compressor: Compressor, packages: str) -> int | None:
    hashed = content_hash(packages)
    if known := connection.execute("SELECT key FROM packages WHERE hash = ?", [hashed]).fetchone():
        return int(known[0])
    sql = "INSERT INTO packages (hash, body) VALUES (?, ?)"
    return connection.execute(sql, (hashed, compressor.compress(packages))).lastrowid


def as_json(store: Store, case: int, attempt: int) -> str | None:
    sql = """SELECT evidence.body, packages.body FROM evidence LEFT JOIN packages ON packages.key = packages
        WHERE case_key = ? AND attempt = ?"""
    found = store.execute(sql, case, attempt).fetchone()
    if found is None:
        return None
    compressed_rest, compressed_packages = found
    if compressed_packages is None:
        return store.compressor.decompress(compressed_rest)
    packages = store.compressor.decompress(compressed_packages)
    fields = _FIELDS.decode(store.compressor.decompress(compressed_rest, related=packages))
    return encode(fields | {"packages": msgspec.Raw(packages)})


def of_attempt(store: Store, case: int, attempt: int) -> Evidence:
    """Empty if none is stored."""
    encoded = as_json(store, case, attempt)
    return _EVIDENCE.decode(encoded) if encoded else Evidence()


def add_submission(store: Store, case: int, documents: ArtifactEvidence) -> None:
    compressed = store.compressor.compress(encode(documents))
    store.execute("INSERT INTO submissions (case_key, body) VALUES (?, ?)", case, compressed)


def submission(store: Store, case: int) -> ArtifactEvidence | None:
    """None for a case that was not submitted to a queue."""
    compressed = store.value("SELECT body FROM submissions WHERE case_key = ?", case)
    if compressed is None:
        return None
    return msgspec.json.decode(store.compressor.decompress(compressed), type=ArtifactEvidence)
