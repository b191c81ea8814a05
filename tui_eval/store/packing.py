"""How an attempt's evidence is laid out in rows.

The judge packages are kept apart from the rest, because a steady agent gives the same ones in every run.
They repeat most of the trace, so the rest is compressed with their text as part of its dictionary.
"""

import sqlite3

import msgspec

from tui_eval.store.compression import Compressor, content_hash

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def write_evidence(
    connection: sqlite3.Connection, compressor: Compressor, case: int, attempt: int, encoded: str
) -> None:
    """`encoded` is the attempt's `Evidence` as JSON."""
    fields = _FIELDS.decode(encoded)
    packages = bytes(fields.pop("packages", b"")).decode()
    rest = msgspec.json.encode(fields).decode()
    packages_key = _share_packages(connection, compressor, packages) if packages else None
    connection.execute(
        "INSERT INTO evidence (case_key, attempt, packages, body) VALUES (?, ?, ?, ?)",
        (case, attempt, packages_key, compressor.compress(rest, related=packages)),
    )


def _share_packages(connection: sqlite3.Connection, compressor: Compressor, packages: str) -> int | None:
    hashed = content_hash(packages)
    if known := connection.execute("SELECT key FROM packages WHERE hash = ?", [hashed]).fetchone():
        return int(known[0])
    sql = "INSERT INTO packages (hash, body) VALUES (?, ?)"
    return connection.execute(sql, (hashed, compressor.compress(packages))).lastrowid


def read_evidence(
    connection: sqlite3.Connection, compressor: Compressor, case: int, attempt: int
) -> str | None:
    """The JSON that `write_evidence` was given, or None if there is none."""
    sql = """SELECT evidence.body, packages.body FROM evidence LEFT JOIN packages ON packages.key = packages
        WHERE case_key = ? AND attempt = ?"""
    found = connection.execute(sql, (case, attempt)).fetchone()
    if found is None:
        return None
    compressed_rest, compressed_packages = found
    if compressed_packages is None:
        return compressor.decompress(compressed_rest)
    packages = compressor.decompress(compressed_packages)
    fields = _FIELDS.decode(compressor.decompress(compressed_rest, related=packages))
    fields["packages"] = msgspec.Raw(packages)
    return msgspec.json.encode(fields).decode()
