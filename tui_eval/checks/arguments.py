"""How a call's arguments differ from those expected."""

from tui_eval.checks.matchers import Comparer
from tui_eval.model.record import Json
from tui_eval.model.values import shown

_AS_JSON = Comparer()


def argument_differences(expected: Json, actual: Json, exact: bool) -> list[str]:
    if not isinstance(actual, dict):
        return [f"arguments are not an object: {shown(actual)}"]
    return list(_AS_JSON.differences(expected, actual, "", others=not exact))
