"""What the judges are shown of a case."""

from collections.abc import Mapping, Sequence

from tui_eval.model.fields import HIDDEN, ClassByKey, FieldClasses, catalog_entry, field_key
from tui_eval.model.record import Json
from tui_eval.model.result import Check
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import ToolExecution, Turn


def package_content(
    turns: Sequence[Turn],
    snapshot: Snapshot | None,
    checks: Sequence[Check],
    classes: FieldClasses,
    capabilities: Sequence[str],
) -> dict[str, Json]:
    """For the last turn's answer, which may rest on what any earlier turn's tools returned."""
    *earlier, last = turns
    calls = [call for turn in turns for call in (*turn.tool_executions, *turn.wrappers)]
    content = {
        "question": last.user,
        "scenarioRequirements": list(snapshot.answer_requirements) if snapshot else [],
        "agentAnswer": last.answer or "",
        "toolEvidence": [_evidence(f"tool-{number}", call, classes) for number, call in enumerate(calls, 1)],
        "goldenFacts": [
            {"id": fact.id, "field": fact.field, "value": without_hidden(fact.value, classes.everywhere)}
            for fact in (snapshot.facts if snapshot else ())
            if classes.everywhere[fact.field] not in HIDDEN
        ],
        # Names alone: a check's details can quote hidden values.
        "deterministicChecks": [
            {"name": name, "passed": True}
            for name in dict.fromkeys(check.name for check in checks if check.status == "passed")
        ],
    }
    if earlier:
        content["earlierTurns"] = [{"user": turn.user, "answer": turn.answer} for turn in earlier]
    if capabilities:
        content["capabilities"] = list(capabilities)
    return content


def resolve_reference(reference: str, content: Mapping[str, Json]) -> Json:
    """The evidence that a judge's citation names, or None if the package has no such thing."""
    plain = {"answer": "agentAnswer", "requirements": "scenarioRequirements"}
    kind, _, rest = reference.strip().partition(".")
    if not rest and (key := plain.get(kind, kind)) in content:
        return content[key]
    if kind == "diff":
        return content.get("diff", {}).get(rest)
    lists = {"tool": "toolEvidence", "golden": "goldenFacts"}
    items = (
        content.get(lists.get(kind, kind))
        if rest
        else [*content.get("toolEvidence", []), *content.get("goldenFacts", [])]
    )
    wanted = rest or kind
    return next(
        (
            item
            for item in (items if isinstance(items, list) else [])
            if isinstance(item, dict) and "id" in item and f"{wanted}.".startswith(f"{item['id']}.")
        ),
        None,
    )


def _evidence(name: str, call: ToolExecution, classes: FieldClasses) -> dict[str, Json]:
    fields, entry = classes.of_tool(call.name), catalog_entry(classes.catalog, call.name)
    evidence = {
        "id": name,
        "name": call.name,
        "arguments": without_hidden(call.arguments, fields),
        "status": call.status,
    }
    if call.result_observed:
        result = without_hidden(call.result, fields)
        if entry and entry.evidence is not None and call.status != "error":
            result = _only(result, frozenset(map(field_key, entry.evidence)))
        evidence["result"] = result
    return evidence


def without_hidden(value: Json, fields: ClassByKey) -> Json:
    if type(value) is dict:
        return {
            key: without_hidden(item, fields) if type(item) in (dict, list) else item
            for key, item in value.items()
            if fields[key] not in HIDDEN
        }
    return [without_hidden(item, fields) for item in value] if type(value) is list else value


def _only(value: Json, keys: frozenset[str]) -> Json:
    """The listed fields at any depth, inside the containers that lead to them."""
    if isinstance(value, list):
        return [kept for item in value if (kept := _only(item, keys))]
    if not isinstance(value, dict):
        return None
    inner = {key: item if field_key(key) in keys else _only(item, keys) for key, item in value.items()}
    return {key: item for key, item in inner.items() if item or field_key(key) in keys or value[key] == []}
