"""Checks that everything a scenario names exists, before any request is sent."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from tui_eval.checks.values import schema_problem
from tui_eval.checks.writes import untied_writes
from tui_eval.files import is_file
from tui_eval.model.errors import Problem
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath
from tui_eval.model.text import one_line
from tui_eval.scenario.model import Expects, Golden, ReadBack, Scenario, TurnSpec
from tui_eval.suite.validation import Place, suggest
from tui_eval.suite.workspace import Workspace

Names = Sequence[tuple[KeyPath, str]]
"""Each `${...}` in a scenario, and where it is."""
_LITERAL_KEYS = (
    "tools",
    "id",
    "tags",
    "description",
    "names",
    "name",
    "forbidden",
    "only",
    "before",
    "fails",
    "recording",
    "artifact",
)
_SEVERAL_NAMES = re.compile("[,;\uff0c\uff1b\u3001\u3010]")
_FREE_FORM_KEYS = ("arguments", "params", "facts", "equals", "business_context")


def reference_problems(
    scenario: Scenario, names: Names, place: Place, workspace: Workspace
) -> Iterator[Problem]:
    for index, part in enumerate(scenario.parts):
        at = place if part is scenario else place.at("input", "turns", index)
        yield from _part_problems(part, at, workspace)
    yield from _name_problems(scenario, names, place, workspace)
    yield from list_problems(scenario, place)
    for tool in untied_writes(scenario, workspace.config.tools):
        fix = "Expect it in the turn that writes, or mark that turn `writes: true`."
        yield place.at("expects", "tools").problem(
            f"expects the write tool {tool} but not in which turn.", fix
        )
    for key in ("recording", "artifact"):
        if (file := getattr(scenario.input, key)) and not is_file(workspace.root / file):
            fix = "Give its path from the workspace folder."
            fix = (
                fix
                if file.isprintable()
                else 'Write it with /: inside "double quotes" a \\ starts an escape.'
            )
            yield place.at("input", key).problem(f"there is no file {one_line(file, 200)}.", fix)
    if scenario.artifact and scenario.artifact.diagnose:
        at = place.at("expects", "artifact", "diagnose", "rubric")
        yield from _rubric_problems(scenario.artifact.diagnose.rubric, at, workspace)


def list_problems(scenario: Scenario, place: Place) -> Iterator[Problem]:
    """`forbidden: a, b` is one name, which nothing would ever match."""
    lists = [(place.at("tags"), scenario.tags)]
    for index, part in enumerate(scenario.parts):
        if expects := part.expects:
            at = (place if part is scenario else place.at("input", "turns", index)).at("expects")
            lists.append((at.at("no_leak"), expects.no_leak))
            for key, rules in (("tools", expects.tools), ("audit", expects.audit)):
                if rules:
                    lists += [
                        (at.at(key, each), getattr(rules, each) or [])
                        for each in ("forbidden", "only", "names")
                    ]
    for at, names in lists:
        for name in filter(_SEVERAL_NAMES.search, names):
            yield at.problem(f"{one_line(name)} is read as one name.", "Write several as a list: [a, b].")


def _rubric_problems(rubric: str, place: Place, workspace: Workspace) -> Iterator[Problem]:
    if rubric not in workspace.rubric_files:
        yield place.problem(f"unknown rubric {rubric}.", suggest(rubric, workspace.rubric_files))


def _part_problems(part: TurnSpec | Scenario, place: Place, workspace: Workspace) -> Iterator[Problem]:
    if part.expects:
        yield from _expects_problems(part.expects, place.at("expects"), workspace)
    if golden := part.golden:
        if golden.query_ref:
            yield from _query_problems(golden, place.at("golden"), workspace)
        fields = [fact.field for fact in golden.facts]
        for field in golden.compare:
            if not golden.query_ref and field not in fields:
                fix = suggest(field, fields, "Add it under facts.")
                yield place.at("golden", "compare", field).problem(f"the fixture has no fact {field}.", fix)
    if part.judge:
        yield from _rubric_problems(part.judge.rubric, place.at("judge", "rubric"), workspace)


def _expects_problems(expects: Expects, place: Place, workspace: Workspace) -> Iterator[Problem]:
    policies = workspace.config.leakage_policies
    if expects.leakage_policy and expects.leakage_policy not in policies:
        fix = suggest(expects.leakage_policy, policies, "Add it under `leakage_policies` in the config.")
        yield place.at("leakage_policy").problem(f"unknown leakage_policy {expects.leakage_policy}.", fix)
    for path, schema in expects.schemas.items():
        if why := schema_problem(schema):
            yield place.at("schemas", path).problem(f"is not a JSON Schema: {why}.", "Correct the schema.")
    for index, named in enumerate(expects.checks):
        checks = workspace.extensions.checks
        at = place.at("checks", index)
        if named.name in checks:
            yield from _params_problems(checks[named.name].function, named.params, at)
        else:
            fix = suggest(named.name, checks, "Register it with @check in a Python file in golden/.")
            yield at.problem(f"unknown check {named.name}.", fix)
    if expects.read_back:
        yield from _query_problems(expects.read_back, place.at("read_back"), workspace)


def _query_problems(golden: Golden | ReadBack, place: Place, workspace: Workspace) -> Iterator[Problem]:
    queries = workspace.extensions.queries
    if golden.query_ref not in queries:
        fix = suggest(
            golden.query_ref, queries, "Register it with @golden_query in a Python file in golden/."
        )
        yield place.at("query_ref").problem(f"unknown query_ref {golden.query_ref}.", fix)
    elif "tenant" in golden.params:
        yield place.at("params", "tenant").problem(
            "the tenant comes from the login.", "Remove it from params."
        )
    else:
        yield from _params_problems(queries[golden.query_ref].function, golden.params, place.at("params"))


def _params_problems(
    function: Callable[..., object], params: Mapping[str, Json], place: Place
) -> Iterator[Problem]:
    signature = inspect.signature(function)
    try:
        signature.bind(None, **params)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[1:]) or "no params"
        yield place.problem(f"params do not fit {function.__name__}: {error}.", f"It takes {takes}.")


def _name_problems(scenario: Scenario, names: Names, place: Place, workspace: Workspace) -> Iterator[Problem]:
    for location, name in names:
        at = place.at(*location)
        if location[0] == "description" or "schemas" in location[:5]:
            continue
        if name.startswith("params."):
            yield at.problem(f"unknown name ${{{name}}}.", f"Give {name[7:]} in every set under parameters.")
        elif any(part in _LITERAL_KEYS for part in location) and not any(
            part in _FREE_FORM_KEYS for part in location
        ):
            yield at.problem(f"${{{name}}} cannot be used here.", "Only ${params.NAME} can.")
        elif name == "today" and not workspace.config.timezone:
            yield at.problem(
                "${today} needs a timezone.", "Add one to the config, such as `timezone: Asia/Shanghai`."
            )
        elif name.startswith("capture."):
            if name[8:] not in (known := _captured_before(scenario, location)):
                fix = suggest(name[8:], known, "Capture it in an earlier turn, under expects.capture.")
                yield at.problem(f"${{{name}}} is not captured before it is used.", fix)
        elif name != "today" and not name.startswith("env."):
            fix = "Use today, env.NAME, params.NAME or capture.NAME; write $${ for a literal ${."
            yield at.problem(f"unknown name ${{{name}}}.", fix)


def _captured_before(scenario: Scenario, location: tuple[str | int, ...]) -> list[str]:
    """`expects` is looked at after its turn; a message and golden facts come before it."""
    parts = scenario.parts
    if location[:2] == ("input", "turns"):
        parts = parts[: int(location[2]) + (location[3] == "expects")]
    elif location[0] != "expects":
        parts = parts[:-2]
    return [name for part in parts if part.expects for name in part.expects.capture]
