"""An artifact as a document with a checksum."""

import hashlib
import json
from pathlib import Path

from tui_eval.files import json_document, read_text
from tui_eval.model.artifact import Document
from tui_eval.model.errors import FaultError
from tui_eval.model.record import Json
from tui_eval.model.values import json_or_text, shown

_NOT_CONTENT = ("checksum", "artifact_id", "produced_by")


def document(name: str, content: Json) -> Document:
    own = content
    if isinstance(content, dict):
        own = {key: value for key, value in content.items() if key not in _NOT_CONTENT}
    canonical = json.dumps(own, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return Document(
        name=name, content=content, checksum=f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"
    )


def read_document(path: Path, name: str) -> Document:
    return document(name, json_document(read_text(path, name), name, exact=True))


def read_gold(path: Path, name: str, case: str) -> Document:
    """Read gold from a file, or from one case of a locked dataset."""
    if not path.is_dir():
        return read_document(path, name)
    from tui_eval.datasets import locked_answer

    answer, version = locked_answer(path, case)
    return document(f"{name} {case} (version {version.removeprefix('sha256:')[:12]})", json_or_text(answer))


def verify_checksum(given: Document, cause: str) -> None:
    declared = given.content.get("checksum") if isinstance(given.content, dict) else None
    if declared is not None and str(declared).lower().removeprefix("sha256:") != given.checksum[7:]:
        raise FaultError(
            cause, f"{given.name} declares the checksum {shown(declared)}, but has {given.checksum}"
        )
