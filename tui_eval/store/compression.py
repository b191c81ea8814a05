"""How bulky JSON is kept small: compressed with Zstandard, and named by its hash where it repeats."""

import hashlib
import sqlite3
from pathlib import Path

import zstandard

_DICTIONARY = Path(__file__).with_name("dictionary.txt")


def add_dictionary(connection: sqlite3.Connection) -> None:
    """Gives a new database its own copy, so that editing `dictionary.txt` affects no stored row.

    The dictionary is the text that most rows have in common. Without it, a short row hardly shrinks.
    """
    connection.execute("INSERT INTO dictionary VALUES (?)", [_DICTIONARY.read_text(encoding="utf-8")])


def content_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Compressor:
    """Compresses and decompresses the rows of one database. Use it from one thread at a time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        (self._dictionary,) = connection.execute("SELECT body FROM dictionary").fetchone()
        self._usual_compressor = self._compressor("")
        self._usual_decompressor = self._decompressor("")

    def compress(self, text: str, related: str = "") -> bytes:
        """What `text` has in common with `related` takes no space. Decompressing needs the same `related`."""
        compressor = self._compressor(related) if related else self._usual_compressor
        return compressor.compress(text.encode())

    def decompress(self, compressed: bytes, related: str = "") -> str:
        decompressor = self._decompressor(related) if related else self._usual_decompressor
        try:
            return decompressor.decompress(compressed).decode()
        except zstandard.ZstdError as error:
            raise sqlite3.DatabaseError(f"a stored row is damaged ({error})") from None

    def _compressor(self, related: str) -> zstandard.ZstdCompressor:
        return zstandard.ZstdCompressor(dict_data=self._dictionary_with(related), write_checksum=True)

    def _decompressor(self, related: str) -> zstandard.ZstdDecompressor:
        return zstandard.ZstdDecompressor(dict_data=self._dictionary_with(related))

    def _dictionary_with(self, related: str) -> zstandard.ZstdCompressionDict:
        content = (self._dictionary + related).encode()
        return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
