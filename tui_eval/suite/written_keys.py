"""Finds where a scenario's file has what its long form has elsewhere, so that an error names the user's own key."""

from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath

_OTHER_NAMES = {"answer_requirements": ("note", "answerRequirements"), "provider": ("type",)}


def written_location(raw: dict[str, Json], location: KeyPath) -> KeyPath:
    """`raw` is the scenario as it is written, and `location` is in its long form."""
    if location[:2] == ("input", "turns"):
        if "query" in raw:
            return ("replies", *location[4:]) if location[3:4] == ("replies",) else ("query",)
        if "turns" in raw:
            location = location[1:]
    elif location == ("input",) and "input" not in raw:
        return ()
    return _within(raw, location)


def _within(written: Json, location: KeyPath) -> KeyPath:
    if not location:
        return ()
    key = location[0]
    rest = location[1:]
    if isinstance(written, list) and isinstance(key, int) and key < len(written):
        return (key, *_within(written[key], rest))
    if not isinstance(written, dict):
        # A turn may be just its message, and a call just its name.
        return () if key in ("user", "name") else location
    if key == "tools" and rest[:1] and f"{rest[0]}_tools" in written:
        return (f"{rest[0]}_tools",)
    if key == "tools" and rest[:1] == ("calls",) and isinstance(written.get(key), list):
        rest = rest[1:]
    if key == "facts" and rest and isinstance(facts := written.get(key), dict):
        return (key, *list(facts)[int(rest[0]) :][:1])
    if key in written:
        return (key, *_within(written[key], rest))
    other = next((name for name in _OTHER_NAMES.get(str(key), ()) if name in written), key)
    return (other, *rest)
