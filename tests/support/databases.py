"""Looking inside a results database, as somebody who had the file could."""

import sqlite3
from contextlib import closing

from tui_eval.store.compression import Compressor

_PACKAGES_OF_EVIDENCE = "(SELECT body FROM packages WHERE key = evidence.packages)"


def database_bytes(path):
    """The file and its log as they are, followed by every compressed value, decompressed."""
    raw = b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    if not path.exists():
        return raw
    with closing(sqlite3.connect(path)) as db:
        return raw + "\n".join(_decompressed(db)).encode()


def _decompressed(db):
    """It visits every table, so that one that is added later is searched too."""
    compressor = Compressor(db)
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        packages_column = _PACKAGES_OF_EVIDENCE if table == "evidence" else "NULL"
        for packages, *values in db.execute(f"SELECT {packages_column}, * FROM {table}"):
            related = compressor.decompress(packages) if packages else ""
            yield from (compressor.decompress(value, related) for value in values if isinstance(value, bytes))
