"""A fingerprint of all that decides an attempt's checks, apart from its scenario and its evidence."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import msgspec

from tui_eval.model.config import Config, TargetSettings
from tui_eval.model.record import fingerprint
from tui_eval.model.result import Kind

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = Path(msgspec.__file__).parents[1]


def conditions_of(config: Config, kind: Kind, target: TargetSettings) -> str:
    """The target's rules are taken as they apply, with the defaults of its type and its variables filled in."""
    rules = target.model_dump_json(
        include={"type", "tenant", "leakage_policy", "capabilities", "answer_tools"}
    )
    return fingerprint([_program(), config.model_dump_json(exclude_unset=True), kind, rules])


@cache
def _program() -> str:
    """Our own source, since a checkout changes without a new version, and the versions of what runs it."""
    libraries = sorted(each.name for each in _LIBRARIES.glob("*.dist-info"))
    digest = hashlib.sha256(repr([sys.version, libraries]).encode())
    for file in sorted(_PACKAGE.rglob("*.py"), key=str):
        digest.update(file.read_bytes())
    return digest.hexdigest()
