"""Parts that several tabs show."""

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView, TurnsView
from tui_eval.dashboard.lines import Span, fit, line
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.model.result import Review
from tui_eval.model.text import counted, one_line

DIFFERS: Span = ("!=", "fail bold")
_SPEAKERS = {None: "User", "reply": "Reply", "simulator": "Simulated"}


def exchange(page: Page, case: CaseView, turn: int | None = None) -> None:
    """The question and answer of a turn, by default the last."""
    if not case.turns:
        info = case.detail.row.info
        page.said("asked", "Artifact" if info.kind == "artifact" else "Asked", info.question)
        return
    number = min(turn or len(case.turns), len(case.turns))
    if len(case.turns) > 1:
        page.labelled("Turn", (f"{number} of {counted(len(case.turns), 'turn')}", "muted"), stop=False)
    asked(page, case, number)
    answer(page, case, number)


def asked(page: Page, case: TurnsView, number: int) -> None:
    """What the user said or decided to begin a turn."""
    turn = case.turns[number - 1]
    speaker = (_SPEAKERS[turn.said_by], "accent")
    if turn.decision:
        waiting = case.turns[number - 2].pending if number > 1 else []
        names = ", ".join(call.name for call in waiting)
        decision = line((turn.decision.upper(), "warn bold"), " ", (names, "bold"))
        page.hanging(fit((speaker[0], "accent bold"), LABEL), decision, id=f"decision {number}")
    words = turn.user.removeprefix(f"[{turn.decision}]").lstrip() if turn.decision else turn.user
    if words or not turn.decision:
        page.message(f"asked {number}", speaker, words)


def answer(page: Page, case: TurnsView, number: int, *, start: bool = False) -> None:
    text = case.turns[number - 1].answer
    if case.is_open(case.turns[number - 1]):
        page.labelled("", ("The agent is working…", "muted italic"))
    elif text is None:
        page.labelled("Answer", ("none", "muted italic"), start=start)
    else:
        page.message(
            f"answer {number}", ("Answer", "text"), text, case.excerpts(number), markdown=True, start=start
        )


def reviews(page: Page, case: CaseView) -> bool:
    """Returns whether there are any."""
    found = [event for event in case.detail.events if isinstance(event, Review)]
    for review in found:
        when = symbols.clock(review.at, "%b %d %H:%M")
        page.labelled(
            "Review",
            line(symbols.badge(review.verdict), (f"  {review.author}, {when}  ", "muted"), review.reason),
        )
    return bool(found)


def nothing_yet(page: Page, case: CaseView) -> bool:
    """Says so, if the case has no attempt to show."""
    if case.detail.attempt is None:
        exchange(page, case)
        page.gap()
        page.note(_why_empty(case))
    return case.detail.attempt is None


def _why_empty(case: CaseView) -> str:
    if case.running:
        return "This fills in when the case ends. Trace shows it so far."
    return "This fills in once the agent has answered." if case.run.live else "This case has not run."


def about(page: Page, case: CaseView) -> None:
    """What the case is for, and where it is written."""
    description = case.detail.scenario.get("description")
    place = case.detail.row.info.place
    if description or place:
        page.heading("Scenario")
    if description:
        page.said("description", "About", description)
    if place:
        page.labelled("File", line(one_line(place, 300), ("  E edits it", "muted")))
