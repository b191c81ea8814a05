"""The bulky part of each attempt, and the documents that were submitted to a queue."""

import msgspec

from tui_eval.model.artifact import ArtifactEvidence
from tui_eval.model.result import Evidence
from tui_eval.store.database import Store, encode
from tui_eval.store.masking import CaseMasker
from tui_eval.store.packing import read_evidence, write_evidence

_EVIDENCE = msgspec.json.Decoder(Evidence)


def late_masker(store: Store, case: int) -> CaseMasker | None:
    """None if nothing has been declared since the case was stored."""
    masking = store.masking
    if masking and masking.is_outdated(store.value("SELECT run FROM cases WHERE key = ?", case)):
        return masking.of_case(case)
    return None


def add(store: Store, case: int, attempt: int, encoded: str) -> None:
    write_evidence(store.connection, store.compressor, case, attempt, encoded)


def as_json(store: Store, case: int, attempt: int) -> str | None:
    encoded = read_evidence(store.connection, store.compressor, case, attempt)
    if encoded and (masker := late_masker(store, case)):
        return encode(masker.evidence(_EVIDENCE.decode(encoded)))
    return encoded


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
    documents = msgspec.json.decode(store.compressor.decompress(compressed), type=ArtifactEvidence)
    masker = late_masker(store, case)
    return masker.evidence(Evidence(artifact=documents)).artifact if masker else documents
