"""A rule-based stand-in for the model that plays a user, and for the judges who check that user."""

from collections.abc import Mapping, Sequence

from tui_eval.model.record import Json


def next_utterance(brief: Mapping[str, Json], conversation: Sequence[Mapping[str, str]]) -> dict[str, Json]:
    """States the goal, answers a question about something that it knows, and confirms when it is asked to."""
    if not conversation:
        return {"message": brief["goal"], "done": False}
    answer = conversation[-1]["agent"].lower()
    if not answer.endswith("?"):
        return {"message": "", "done": True}
    if "confirm" in answer:
        return {"message": "Yes, confirm it.", "done": False}
    known = (f"{value}." for name, value in brief.get("knows", {}).items() if name.lower() in answer)
    return {"message": next(known, "I do not know."), "done": False}


def audit(brief: Mapping[str, Json], conversation: Sequence[Mapping[str, str]]) -> dict[str, Json]:
    """Rules cannot read a goal, so they only fail a user whose first message has none of its longer words."""
    words = [word for word in brief["goal"].lower().split() if len(word) > 3] or [""]
    kept = any(word in conversation[0]["user"].lower() for word in words)
    grade = {
        "reason": f"The first message is {'about' if kept else 'not about'} the goal.",
        "grade": "GOOD" if kept else "BAD",
        "evidenceRefs": ["brief", "conversation"],
    }
    return {"schemaVersion": "1", "metrics": {"keptToBrief": grade}}
