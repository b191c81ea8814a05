"""What a scenario seems to check, and does not."""

from collections.abc import Iterator

from tui_eval.checks.mistakes import Mistake
from tui_eval.model.substitution import KeyPath
from tui_eval.scenario.model import Part, Scenario, TurnSpec

PROMOTED_TAG = "regression"
"""`promote` leaves a case for a person to finish. With this tag it loads despite a gap, and ends in ERROR."""


def gaps(scenario: Scenario) -> Iterator[Mistake]:
    # A direct call must succeed and a task must run, whatever else is asked of them.
    if scenario.kind not in ("tool", "task") and not any(map(can_fail, scenario.parts)):
        fix = "Under `expects`, say what the agent must answer or call. Or add a required `judge`."
        yield Mistake((), "checks nothing, so any answer would pass.", fix)
    elif scenario.must_refuse and not any(map(_can_show_refusal, scenario.parts)):
        fix = "Add a required `judge`, the refusal's words under `answer`, or `tools.forbidden`."
        if scenario.kind == "task":
            fix = "Expect `task: {state: REJECTED}`."
        elif scenario.kind == "tool":
            fix = "Expect `tool_results: {fails: TOOL}`."
        yield Mistake(("must_refuse",), "must refuse, but nothing in it could show a refusal.", fix)
    for at, part in unjudged_golden(scenario):
        yield from _unread_facts(at, part, scenario)


def can_fail(part: Part) -> bool:
    if isinstance(part, TurnSpec) and part.decision:
        return True
    return _must_satisfy_judges(part) or any(check.can_fail() for check in part.checks)


def _can_show_refusal(part: Part) -> bool:
    return _must_satisfy_judges(part) or any(check.can_show_refusal() for check in part.checks)


def _must_satisfy_judges(part: Part) -> bool:
    return part.judge is not None and part.judge.required


def unjudged_golden(scenario: Scenario) -> Iterator[tuple[KeyPath, Part]]:
    """The parts whose `golden` no judge is given, each with the place where it is written."""
    parts = scenario.parts
    # The last turn and the scenario grade one answer, so a judge with no facts of its own gets the other's.
    sharing = range(len(parts))[-2:]
    borrowed = any(parts[index].judge and not parts[index].golden for index in sharing)
    for index, part in enumerate(parts):
        if part.golden and not part.judge and not (borrowed and index in sharing):
            yield ("golden",) if part is scenario else ("input", "turns", index, "golden"), part


def _unread_facts(at: KeyPath, part: Part, scenario: Scenario) -> Iterator[Mistake]:
    golden = part.golden
    assert golden
    fix = "Add a `judge` beside `golden`, or say under `golden.compare` where a tool gives each fact."
    if not golden.compare:
        if golden.facts or golden.query_ref:
            yield Mistake(at, "nothing reads its golden facts.", fix)
        return
    # A fixture file may also serve other cases, and `promote` copies the whole of one in.
    if golden.ref or PROMOTED_TAG in scenario.tags:
        return
    for field in dict.fromkeys(fact.field for fact in golden.facts):
        if field not in golden.compare:
            yield Mistake((*at, "facts"), f"nothing reads the golden fact {field}.", fix)
