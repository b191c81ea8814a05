"""The parameters of a case that a target uses as `${params.NAME}`, such as the role to log in as."""

from collections.abc import Mapping
from dataclasses import dataclass

from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath, placeholders
from tui_eval.privacy.credentials import hints_at_credential, is_credential_setting


@dataclass(frozen=True)
class TargetParameters:
    """The names of the parameters that some targets' settings use."""

    names: frozenset[str]
    credentials: frozenset[str]
    """Those that are named like a credential, or stand where one does."""

    @classmethod
    def used_in(cls, settings: Mapping[str, Json]) -> "TargetParameters":
        uses = [
            (name.removeprefix("params."), location)
            for location, name in placeholders(settings)
            if name.startswith("params.")
        ]
        return cls(
            frozenset(name for name, _ in uses),
            frozenset(name for name, location in uses if _is_credential(name, location)),
        )


def _is_credential(name: str, location: KeyPath) -> bool:
    key = str(location[-1])
    if "headers" in location and hints_at_credential(key):
        return True
    return is_credential_setting(name, "") or is_credential_setting(key, "")
