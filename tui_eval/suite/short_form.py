"""Rewrites the short ways of writing a scenario into the long one, and applies parameters."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator

from tui_eval.files import forward_slashes
from tui_eval.model.errors import UsageError
from tui_eval.model.fields import sensitive_table
from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text, placeholders, substitute_some
from tui_eval.model.values import size_of
from tui_eval.privacy.harvest import harvest
from tui_eval.suite.validation import Place
from tui_eval.targets.parameters import TargetParameters

MAX_COMBINATIONS = 100_000
_LIKE_A_RUBRIC = re.compile(r"[A-Za-z0-9_.-]+")


def _choices(parameters: dict[str, Json]) -> dict[str, list[Json]]:
    return {name: value if isinstance(value, list) else [value] for name, value in parameters.items()}


def case_count(raw: dict[str, Json]) -> int:
    given = raw.get("parameters")
    if isinstance(given, dict):
        return math.prod(map(len, _choices(given).values()))
    return len(given) if isinstance(given, list) else 1


def expanded_size(raw: dict[str, Json]) -> int:
    """The values that parameters would make of a scenario, worked out without making them."""
    count = case_count(raw)
    if count > MAX_COMBINATIONS or not count or "parameters" not in raw:
        return 0
    given = raw["parameters"]
    rest = {key: value for key, value in raw.items() if key != "parameters"}
    uses = Counter(name for _, name in placeholders(rest))
    size = count * size_of(rest)
    if isinstance(given, dict):
        for name, values in _choices(given).items():
            size += (1 + uses[f"params.{name}"]) * sum(map(size_of, values)) * (count // len(values))
    elif isinstance(given, list):
        sets = (each for each in given if isinstance(each, dict))
        size += sum(uses[f"params.{name}"] * size_of(value) for each in sets for name, value in each.items())
    return size


def with_parameters(
    raw: dict[str, Json], place: Place, sensitive: frozenset[str], for_targets: TargetParameters
) -> Iterator[dict[str, Json]]:
    """A list of mappings gives one case each; a mapping gives every combination of its lists."""
    if "target_parameters" in raw:
        what = "unknown key target_parameters."
        raise UsageError([place.at("target_parameters").problem(what, "Write them under parameters.")])
    if "parameters" not in raw:
        yield raw
        return
    given = raw["parameters"]
    rest = {key: value for key, value in raw.items() if key != "parameters"}
    if case_count(raw) > MAX_COMBINATIONS:
        what = f"parameters give more than {MAX_COMBINATIONS:,} cases."
        raise UsageError([place.at("parameters").problem(what, "Use shorter lists.")])
    if isinstance(given, dict):
        given = [dict(zip(given, each, strict=True)) for each in itertools.product(*_choices(given).values())]
    if not isinstance(given, list) or not given or not all(isinstance(each, dict) for each in given):
        fix = "Write a list of mappings, such as `- {furnace: 3}`, one for each case, or name a CSV file."
        raise UsageError([place.at("parameters").problem("parameters give no case.", fix)])
    named = len(given) == 1 or any(name.startswith("params.") for _, name in placeholders(rest.get("id")))
    numbers: dict[str, int] = {}
    for params in given:
        case = substitute_some(rest, _as_names(params))
        if sent := {name: value for name, value in params.items() if name in for_targets.names}:
            case["target_parameters"] = sent
        hidden = {
            name: value
            for name, value in params.items()
            if name in for_targets.credentials or _is_sensitive(name, value, sensitive)
        }
        if hidden:
            case["parameters"] = hidden
            # An id is shown everywhere, so a number stands in it for each sensitive value.
            params = dict(params)
            for name, value in hidden.items():
                number = numbers.setdefault(as_text(value), len(numbers) + 1)
                params[name] = f"{name}#{number}"
        if "id" in case:
            case["id"] = substitute_some(rest["id"], _as_names(params))
        if not named and "id" in case:
            # The id comes from the values and not the position, so that adding a set renames no case.
            case["id"] = f"{case['id']}:{','.join(map(as_text, params.values()))}"[:200]
        yield case


def _as_names(params: dict[str, Json]) -> dict[str, Json]:
    return {f"params.{name}": value for name, value in params.items()}


def _is_sensitive(name: str, value: Json, keys: frozenset[str]) -> bool:
    return bool(harvest({name: value}, sensitive_table(keys)))


def _with_paths(raw: Json, *keys: str) -> Json:
    if not isinstance(raw, dict):
        return raw
    return raw | {key: forward_slashes(raw[key]) for key in keys if isinstance(raw.get(key), str)}


def long_form(raw: dict[str, Json], place: Place) -> dict[str, Json]:
    case = _long_part(_with_turns_as_input(raw, place), place)
    if "input" in case:
        case["input"] = _with_paths(case["input"], "recording", "artifact")
    given = case.get("input")
    if isinstance(given, dict) and "tool" in given:
        case.setdefault("layer", "L1")
    if "replies" in case and "query" not in case:
        fix = "Put them in the turn that they follow."
        raise UsageError([place.at("replies").problem("has replies but no query.", fix)])
    if "query" in case:
        if given is not None and not (isinstance(given, dict) and "turns" not in given):
            raise UsageError([place.at("query").problem("has both query and input.turns.", "Keep one.")])
        case["input"] = {**(given or {}), "turns": [_only_turn(case)]}
    elif isinstance(given, dict) and isinstance(given.get("turns"), list):
        turns = [
            _long_part(turn, place.at("input", "turns", index)) if isinstance(turn, dict) else {"user": turn}
            for index, turn in enumerate(given["turns"])
        ]
        case["input"] = {**given, "turns": turns}
    _write_out_judges(case, place)
    return case


def _with_turns_as_input(raw: dict[str, Json], place: Place) -> dict[str, Json]:
    if "turns" not in raw:
        return raw
    case = dict(raw)
    given = case.get("input") or {}
    if "query" in case or not isinstance(given, dict) or "turns" in given:
        other = "query" if "query" in case else "input.turns"
        raise UsageError([place.at("turns").problem(f"has both turns and {other}.", "Keep one.")])
    case["input"] = {**given, "turns": case.pop("turns")}
    return case


def _write_out_judges(case: dict[str, Json], place: Place) -> None:
    """Turn each `judge: TEXT` into the default judge, and one more requirement among its golden facts."""
    given = case.get("input")
    turns = given.get("turns") if isinstance(given, dict) else None
    parts = [*(turns if isinstance(turns, list) else []), case]
    for index, part in enumerate(parts):
        requirement = part.get("judge")
        if not isinstance(requirement, str):
            continue
        if not requirement.strip() or _LIKE_A_RUBRIC.fullmatch(requirement):
            at = place if part is case else place.at("input", "turns", index)
            fix = "Say in a sentence what the answer must do, or name a rubric with `judge: {rubric: NAME}`."
            raise UsageError([at.at("judge").problem("judge is not a requirement.", fix)])
        part["judge"] = {}
        # The last turn and the scenario grade one answer, so a judge with no facts of its own gets the other's.
        sharing = parts[-2:] if index >= len(parts) - 2 else []
        owner = next((each for each in (part, *sharing) if each.get("golden")), part)
        if owner is not part and "judge" in owner:
            owner = part
        golden = owner.get("golden") or {"provider": "fixture"}
        if isinstance(golden, dict):
            earlier = golden.get("answer_requirements", [])
            listed = earlier if isinstance(earlier, list) else [earlier]
            owner["golden"] = golden | {"answer_requirements": [*listed, requirement]}


def _only_turn(case: dict[str, Json]) -> dict[str, Json]:
    """Takes the query out of a case, with any replies."""
    turn = {"user": case.pop("query")}
    if "replies" in case:
        turn["replies"] = case.pop("replies")
    return turn


def _long_part(raw: dict[str, Json], place: Place) -> dict[str, Json]:
    part = dict(raw)
    # A bare `judge:` may mean the default judge or none, and guessing "none" would pass too much.
    if "judge" in part and part["judge"] is None:
        raise UsageError(
            [place.at("judge").problem("judge is empty.", "Add `rubric: answer_v1` under it, or remove it.")]
        )
    if isinstance(part.get("expects"), dict):
        part["expects"] = _long_expects(part["expects"], place.at("expects"))
    if isinstance(part.get("golden"), dict):
        part["golden"] = long_golden(part["golden"])
    return part


def _long_expects(raw: dict[str, Json], place: Place) -> dict[str, Json]:
    expects = dict(raw)
    if "artifact" in expects:
        expects["artifact"] = _with_paths(expects["artifact"], "gold")
    ordered = expects.pop("ordered_tools", None)
    tools = expects.get("tools")
    if ordered is not None and (not isinstance(ordered, bool) or not isinstance(tools, list)):
        fix = "Write `ordered_tools: true` beside `tools: [a, b]`, or use tools.mode."
        raise UsageError([place.at("ordered_tools").problem("ordered_tools cannot be used here.", fix)])
    if isinstance(tools, list):
        # Nobody who writes `tools: []` means "any tools".
        tools = {"mode": "exact" if ordered or not tools else "contains", "calls": tools}
    limits = {key: expects.pop(f"{key}_tools") for key in ("min", "max") if f"{key}_tools" in expects}
    if isinstance(tools, dict) or (tools is None and limits):
        if both := limits.keys() & (tools or {}).keys():
            key = both.pop()
            raise UsageError(
                [place.at(f"{key}_tools").problem(f"has both {key}_tools and tools.{key}.", "Keep one.")]
            )
        expects["tools"] = (tools or {}) | limits
    return expects


def long_golden(raw: dict[str, Json]) -> dict[str, Json]:
    golden: dict[str, Json] = _with_paths(raw, "ref")
    if "provider" not in golden:
        golden["provider"] = golden.pop("type", "db_query" if "query_ref" in golden else "fixture")
    for other in ("note", "answerRequirements"):
        if other in golden and "answer_requirements" not in golden:
            golden["answer_requirements"] = golden.pop(other)
    if isinstance(golden.get("facts"), dict):
        golden["facts"] = [{"field": field, "value": value} for field, value in golden["facts"].items()]
    return golden
