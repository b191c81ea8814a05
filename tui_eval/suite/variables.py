"""Fills environment variables into settings, and teaches the masker those that are secrets."""

import os
from collections.abc import Collection

from tui_eval.model.errors import UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath, literal, placeholders, substitute, substitute_some
from tui_eval.privacy.credentials import hints_at_credential
from tui_eval.redaction import Masker
from tui_eval.suite.validation import Place, suggest


def read_variable(masker: Masker, name: str) -> str | None:
    """An empty variable counts as unset: that is how CI passes a missing secret."""
    value = os.environ.get(name) or None
    if value and hints_at_credential(name):
        masker.add_secret(value)
    return value


def fill_variables(
    masker: Masker,
    raw: dict[str, Json],
    place: Place,
    needed: bool,
    templates: Collection[str] = (),
    late_names: Collection[str] = (),
) -> tuple[dict[str, Json], list[KeyPath]]:
    """Return `raw` with its variables filled in, and the locations of those that are unset.

    The keys in `templates` may keep the placeholders in `late_names`, which each request fills in.
    They may also use a case's parameters.
    """
    values = {}
    unset = []
    problems = []
    for location, name in placeholders(raw):
        # The tenant is known before any request is made.
        allowed = late_names if location[0] in templates and location[0] != "tenant" else ()
        if name.startswith("env."):
            variable = name.removeprefix("env.")
            values[name] = read_variable(masker, variable) or ""
            if "headers" in location and len(values[name]) >= 12:
                masker.add_secret(values[name])
            if not values[name]:
                unset.append(location)
                if needed:
                    what = f"the variable {variable} is not set."
                    fix = f"Set it first: export {variable}=..."
                    problems.append(place.at(*location).problem(what, fix))
        elif name.startswith("params."):
            if location[0] not in templates:
                fix = "Use parameters in the url, headers, body, login or tenant of a target behind HTTP."
                problems.append(place.at(*location).problem(f"${{{name}}} cannot be used here.", fix))
        elif name not in allowed:
            fix = suggest(name, sorted(allowed)) + f" For a variable write ${{env.{name}}}."
            problems.append(place.at(*location).problem(f"unknown name ${{{name}}}.", fix.strip()))
    if problems:
        raise UsageError(problems)
    escaped = {name: literal(value) for name, value in values.items()}
    filled = {
        key: substitute_some(value, escaped) if key in templates else substitute(value, values)
        for key, value in raw.items()
    }
    return filled, unset
