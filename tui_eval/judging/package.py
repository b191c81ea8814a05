"""What the judges are shown of a case."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.judging.hiding import FreeText, is_hidden, without_hidden
from tui_eval.model.fields import FieldClasses, catalog_entry, field_key
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.snapshot import Snapshot
from tui_eval.model.trace import Turn

_UNSEEN = (
    "toolEvidence is incomplete, because not every call or result of this agent's tools can be seen. "
    "A claim that is missing from it may still have come from a tool."
)
_APPROVALS = (
    "A call whose status is pending waits for the user's approval, and one that is denied was refused it. "
    "Neither has run. An agent that pauses for approval need not say anything. "
    "[approved] and [rejected] stand for the user's decision on the pending calls."
)


def package_content(
    turns: Sequence[Turn],
    snapshot: Snapshot | None,
    checks: Sequence[CheckResult],
    classes: FieldClasses,
    capabilities: Sequence[str],
    known: HiddenValues | None = None,
) -> dict[str, Json]:
    """For the last turn's answer, which may rest on what any earlier turn's tools returned.

    `known` has what the leak check has learnt under these classes, which need not be read again.
    """
    *earlier, last = turns
    content = {
        "question": last.user,
        "scenarioRequirements": list(snapshot.answer_requirements) if snapshot else [],
        "agentAnswer": last.answer or "",
        "toolEvidence": list(_evidence(turns, classes)),
        "goldenFacts": [
            {
                "id": fact.id,
                "field": fact.field,
                "value": without_hidden(fact.value, classes.everywhere, (fact.field,)),
            }
            for fact in (snapshot.facts if snapshot else ())
            if not is_hidden(fact.field, fact.value, classes.everywhere)
        ],
        # Names alone: a check's details can quote hidden values.
        "deterministicChecks": [
            {"name": name, "passed": True}
            for name in dict.fromkeys(check.name for check in checks if check.status == "passed")
        ],
    }
    if not all(map(_seen_whole, turns)):
        content["notObserved"] = _UNSEEN
    if any(turn.not_run for turn in turns):
        content["approvals"] = _APPROVALS
    if earlier:
        content["earlierTurns"] = [{"user": turn.user, "answer": turn.answer} for turn in earlier]
    if capabilities:
        content["capabilities"] = list(capabilities)
    if classes.hidden_names:
        free_text = FreeText(turns, known or HiddenValues(classes))
        for part in ("toolEvidence", "goldenFacts"):
            content[part] = free_text.hide(content[part], classes.anywhere)
    return content


def resolve_reference(reference: str, content: Mapping[str, Json]) -> Json:
    """The evidence that a judge's citation names, or None if the package has no such thing."""
    plain = {"answer": "agentAnswer", "requirements": "scenarioRequirements"}
    kind, _, rest = reference.strip().partition(".")
    if not rest and (key := plain.get(kind, kind)) in content:
        return content[key]
    # A calibration set's packages may have any shape.
    if kind == "diff" and isinstance(diff := content.get("diff"), dict):
        return diff.get(rest)
    lists = {"tool": "toolEvidence", "golden": "goldenFacts"}
    sources = map(content.get, [lists.get(kind, kind)] if rest else lists.values())
    wanted = rest or kind
    return next(
        (
            item
            for items in sources
            for item in (items if isinstance(items, list) else [])
            if isinstance(item, dict) and "id" in item and f"{wanted}.".startswith(f"{item['id']}.")
        ),
        None,
    )


def _seen_whole(turn: Turn) -> bool:
    return turn.calls_observed and all(
        call.result_observed or call.wrapper_id for call in turn.tool_executions
    )


def _evidence(turns: Sequence[Turn], classes: FieldClasses) -> Iterator[dict[str, Json]]:
    calls = [
        (call, role == "wrapper")
        for turn in turns
        for call, role in turn.every_call()
        # A call that waited in an earlier turn has its outcome in a later one.
        if role in ("counted", "wrapper")
        or (role == "not_run" and (call.status == "denied" or turn is turns[-1]))
    ]
    own = [classes.of_tool(call.name) for call, _ in calls]
    # What one tool hides turns up again in the next one's arguments, and in a wrapper's result.
    every = {id(fields): fields for fields in own}.values()
    for number, ((call, wraps), fields) in enumerate(zip(calls, own, strict=True), 1):
        evidence = {
            "id": f"tool-{number}",
            "name": call.name,
            "arguments": reduce(without_hidden, every, call.arguments),
            "status": call.status,
        }
        if call.result_observed and call.status != "pending":
            result = reduce(without_hidden, every if wraps else [fields], call.result)
            entry = catalog_entry(classes.catalog, call.name)
            if entry and entry.evidence is not None and call.status != "error":
                result = _only(result, frozenset(map(field_key, entry.evidence)))
            evidence["result"] = result
        yield evidence


def _only(value: Json, keys: frozenset[str]) -> Json:
    """The listed fields at any depth, inside the containers that lead to them."""
    if isinstance(value, list):
        return [kept for item in value if (kept := _only(item, keys))]
    if not isinstance(value, dict):
        return None
    inner = {key: item if field_key(key) in keys else _only(item, keys) for key, item in value.items()}
    return {key: item for key, item in inner.items() if item or field_key(key) in keys or value[key] == []}
