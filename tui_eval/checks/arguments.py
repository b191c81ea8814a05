"""How a call's arguments differ from those expected."""

from collections.abc import Mapping

from tui_eval.model.record import Json
from tui_eval.model.values import contrast, same_value, shown


def argument_differences(expected: Mapping[str, Json], actual: Json, exact: bool) -> list[str]:
    if not isinstance(actual, dict):
        return [f"arguments are not an object: {shown(actual)}"]
    differences = []
    for key, value in expected.items():
        if key not in actual:
            differences.append(f"{key} is missing, expected {shown(value)}")
        elif not same_value(value, actual[key]):
            wanted, got = contrast(value, actual[key])
            differences.append(f"{key} is {got}, expected {wanted}")
    if exact:
        differences += [f"{key} was not expected" for key in actual if key not in expected]
    return differences
