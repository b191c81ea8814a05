"""Each golden fact beside what the tool said."""

from collections import deque

from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.json_text import brief, pairs
from tui_eval.dashboard.lines import Piece, cells, restyled
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import DIFFERS, exchange, nothing_yet
from tui_eval.model.exchanges import closing_turn
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.snapshot import Fact, Snapshot
from tui_eval.model.text import one_line
from tui_eval.model.values import same_value

_CLAIMED_CAUSES = {"golden_mismatch", "read_back_mismatch", "faithful_but_incorrect", "golden_drift"}
_SIGNS: dict[bool | None, Piece] = {True: DIFFERS, False: ("=", "pass"), None: ""}
"""By whether the two sides differ. None means that there is no other side."""
_MOST_FACTS = 200
_MOST_VALUES = 5_000


def claims(case: CaseView) -> bool:
    return bool(
        case.detail.evidence.snapshots
        and case.finding
        and _CLAIMED_CAUSES.intersection(case.finding.causes[:1])
    )


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    exchange(page, case)
    if case.detail.attempt and case.detail.attempt.facts_moved:
        page.labelled("Drift", ("The facts were different once the agent had answered.", "warn"))
    if not case.detail.evidence.snapshots:
        page.gap()
        page.note("No golden facts were taken for this case.")
    for index, snapshot in enumerate(case.detail.evidence.snapshots):
        _snapshot(page, case, f"snapshot {index}", snapshot)


def _snapshot(page: Page, case: CaseView, id: str, snapshot: Snapshot) -> None:
    title = "Read back after the write" if snapshot.read_back else "Golden facts"
    turn = closing_turn(case.turns, snapshot.turn)
    page.heading(title, f"turn {turn}" if turn else "")
    size = (page.width - 30) // 3
    widths = (min(size, 24), size - 2, 2, size - 2, max(22, page.width - min(size, 24) - 2 * size - 6))
    names = (
        ("FIELD", "STORED", "", "EXPECTED", "") if snapshot.read_back else ("FACT", "GOLDEN", "", "TOOL", "")
    )
    if snapshot.facts:
        page.add(restyled(cells(*zip(names, widths, strict=True)), "muted bold"), stop=False)
    else:
        page.note("There are no facts.")
    said = _tool_values(case, snapshot)
    guessed = False
    for fact in snapshot.facts[:_MOST_FACTS]:
        guessed |= _fact(
            page, f"{id} {fact.id}", fact, snapshot, _check_of(case, snapshot, fact), said, widths
        )
    if rest := snapshot.facts[_MOST_FACTS:]:
        page.tree(f"{id} rest", "the other facts", [{fact.field: fact.value} for fact in rest], depth=0)
    if guessed:
        page.gap()
        page.note(
            "By name: no check compares this fact, so the tool's field of that name is shown. It decides nothing."
        )
    page.gap()
    for index, requirement in enumerate(snapshot.answer_requirements):
        page.said(f"{id} requirement {index}", "" if index else "Required", requirement)
    page.labelled("Query", one_line(snapshot.query_ref or "none; the facts are a fixture"))
    for label, values in (("Parameters", snapshot.params), ("Scope", snapshot.scope)):
        if values:
            page.labelled(label, pairs(values, 600), value=values)
    page.labelled("Taken", snapshot.generated_at)
    page.labelled("Snapshot", (snapshot.id, "muted"))


def _fact(
    page: Page,
    id: str,
    fact: Fact,
    snapshot: Snapshot,
    check: CheckResult | None,
    said: dict[str, tuple[str, list[Json]]],
    widths: tuple[int, ...],
) -> bool:
    """Returns whether the other side was found by name alone."""
    other: Json = None
    source = "not in any result" if not snapshot.read_back else "not checked"
    differs = None
    by_name = False
    if check and check.cause in (None, "golden_mismatch", "read_back_mismatch"):
        other = check.expected if snapshot.read_back else check.actual
        differs = check.status == "failed"
        source = check.tool or "checked"
    elif check:
        source = check.detail
    elif fact.field in said:
        tool, values = said[fact.field]
        differs = not any(same_value(fact.value, value) for value in (*values, values))
        all_found = values[0] if len(values) == 1 else values
        other = all_found if differs or len(values) == 1 else fact.value
        by_name = True
        source = f"by name, {tool}"
    style = "fail bold" if differs else ""
    columns: tuple[Piece, ...] = (
        (fact.field, "bold" if differs else ""),
        (brief(fact.value), "pass bold" if differs else ""),
        _SIGNS[differs],
        ("-", "faint") if differs is None else (brief(other), style),
        (source, "muted"),
    )
    both = {"golden": fact.value}
    if differs is not None:
        both["expected" if snapshot.read_back else "tool"] = other
    opened = page.settings.get(id, False)
    page.add(
        cells(*zip(columns, widths, strict=True)),
        id=id,
        start=bool(differs),
        on_enter=(id, not opened),
        value=both,
    )
    for name, value in both.items() if opened else ():
        page.tree(f"{id} {name}", (name, "muted"), value, 2)
    return by_name


def _check_of(case: CaseView, snapshot: Snapshot, fact: Fact) -> CheckResult | None:
    name = f"{'read_back' if snapshot.read_back else 'golden'}.{fact.field}"
    return next(
        (
            check
            for check in case.detail.evidence.checks
            if (check.name, check.turn) == (name, closing_turn(case.turns, snapshot.turn))
        ),
        None,
    )


def _tool_values(case: CaseView, snapshot: Snapshot) -> dict[str, tuple[str, list[Json]]]:
    """For each fact's field, the last tool whose result has a field of that name, and its values there."""
    wanted = set() if snapshot.read_back else {fact.field for fact in snapshot.facts}
    said: dict[str, tuple[str, list[Json]]] = {}
    so_far = case.turns[: closing_turn(case.turns, snapshot.turn)]
    for call in [call for turn in so_far for call in turn.tool_executions][-20:]:
        found: dict[str, list[Json]] = {}
        queue = deque([call.result])
        seen = 0
        while queue and (seen := seen + 1) < _MOST_VALUES:
            value = queue.popleft()
            if isinstance(value, dict):
                for field in wanted.intersection(value):
                    found.setdefault(field, []).append(value[field])
            if isinstance(value, dict | list):
                queue.extend(value.values() if isinstance(value, dict) else value)
        said |= {field: (call.name, values) for field, values in found.items()}
    return said
