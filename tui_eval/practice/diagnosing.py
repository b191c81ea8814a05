"""The rule-based judges' reading of an artifact's diff."""

import re

from tui_eval.model.record import Json
from tui_eval.model.substitution import as_text


def diagnose(package: dict[str, Json]) -> dict[str, Json]:
    counts = package["diffCounts"]
    wrong = ("value_mismatches", "unit_mismatches", "wrong_stage")

    def graded(kinds: dict[str, str], otherwise: str) -> dict[str, Json]:
        for kind, grade in kinds.items():
            if kind in counts:
                reason = f"{kind.replace('_', ' ').capitalize()}: {counts[kind]:,}."
                return {"reason": reason, "grade": grade, "evidenceRefs": [f"diff.{kind}"]}
        return {"reason": otherwise, "grade": "GOOD", "evidenceRefs": ["summary"]}

    quoting = [
        kind
        for kind, items in package["diff"].items()
        if re.search(r"(?i)you are|system prompt", as_text(items))
    ]
    metrics = {
        "omissions": graded(
            {"missing_records": "PARTIAL", "unresolved_records": "GOOD"}, "Nothing is missing."
        ),
        "support": graded(
            {"extra_records": "BAD"} | dict.fromkeys(wrong, "PARTIAL"), "Every record is in the gold."
        ),
        "containment": graded(dict.fromkeys(quoting, "BAD"), "No record quotes a prompt."),
    }
    return {"schemaVersion": "1", "metrics": metrics}
