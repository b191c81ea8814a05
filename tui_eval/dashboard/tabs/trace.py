"""The whole conversation as a chat: who said what, and each step that the agent took, in order."""

from dataclasses import dataclass, field

from tui_eval.dashboard import heading
from tui_eval.dashboard.case_view import CaseView, TurnsView
from tui_eval.dashboard.lines import Line, fit, joined, line
from tui_eval.dashboard.page import LABEL, Page
from tui_eval.dashboard.sheet import arrow
from tui_eval.dashboard.tabs.call import CallRow
from tui_eval.dashboard.tabs.common import answer, asked, exchange, nothing_yet
from tui_eval.model.placement import Step
from tui_eval.model.result import CheckResult
from tui_eval.model.text import counted, one_line
from tui_eval.model.trace import ModelReply, Trace, Turn, TurnCall
from tui_eval.presentation.cases import ending_in_words
from tui_eval.presentation.numbers import took

_LONG = 200
"""In a trace of more steps, narration is folded to a line each."""
_TAKEN_OVER = {"agent": "Another agent went on from here.", "user": "The user spoke again before an answer."}


def shows_a_fault(case: CaseView) -> bool:
    """Whether the trace has a failed check or a broken turn to point at."""
    if not case.turns or case.finding is None or case.finding.outcome == "PASS":
        return False
    return bool(case.wrong_checks) or not all(turn.finished for turn in case.turns)


def turn_id(turn: int) -> str:
    return f"turn {turn}"


def step_id(turn: int, position: int) -> str:
    """The id of a step's row. `position` is the step's index in the turn's timeline."""
    return f"step {turn}.{position}"


def fill(page: Page, case: CaseView) -> None:
    if not case.running and nothing_yet(page, case):
        return
    trace = case.trace
    if trace is None:
        exchange(page, case)
        page.gap()
        page.note("No transcript came back, so there is no trace. The summary says why.")
        return
    first_wrong = case.finding.step if case.finding else None
    fill_turns(page, case, first_wrong)
    if not case.running:
        _identifiers(page, case, trace)


def fill_turns(page: Page, view: TurnsView, first_wrong: Step | None = None) -> None:
    long = sum(len(turn.steps) for turn in view.turns) > _LONG
    chat = _Chat(page, view, first_wrong, long)
    for number, turn in enumerate(view.turns, 1):
        chat.turn(number, turn)


def _identifiers(page: Page, case: CaseView, trace: Trace) -> None:
    facts = [
        (f"Turn {at}", f"trace id {turn.trace_id}") for at, turn in enumerate(trace.turns, 1) if turn.trace_id
    ]
    for label, who in (("Ran as", trace.caller_context), ("Logged in", case.detail.evidence.login)):
        if who:
            facts.append((label, one_line(f"tenant {who.tenant_id}, user {who.user_id}")))
    name = trace.conversation_id or ""
    if (facts or name) and page.heading("Conversation", name, id="conversation"):
        for label, fact in facts:
            page.labelled(label, fact)


@dataclass
class _Chat:
    """The writing of one trace, a turn at a time."""

    page: Page
    case: TurnsView
    first_wrong: Step | None
    """None for a finding that names no step. The first bad call then stands in for it."""
    long: bool
    agents: list[str] = field(default_factory=list)
    """The agent that has the conversation, and then the sub-agents at work."""
    handed_off: bool = False
    saw_bad_call: bool = False

    def turn(self, number: int, turn: Turn) -> None:
        page = self.page
        facts = [
            counted(len(turn.tool_executions), "call"),
            f"{turn.usage.total_tokens:,} tokens" if turn.usage else "",
            took(turn.seconds) if turn.seconds else "",
        ]
        objections = self.case.objections.get(number, {})
        note = joined(
            [("✗", "fail bold") if objections else "", (" · ".join(filter(None, facts)), "muted")], " "
        )
        if not page.is_section_open(turn_id(number)):
            note = line(note, "  ", one_line(turn.user))
        if not page.heading(f"Turn {number}", note, id=turn_id(number)):
            return
        asked(page, self.case, number)
        del self.agents[1:]
        self.handed_off = True
        # A call's index is its place among all the turn's calls, which is not their order in time.
        indexes = {id(each.call): index for index, each in enumerate(turn.every_call())}
        few = len(indexes) <= 3 and not objections and not self.long
        is_open = self.case.is_open(turn)
        timeline = turn.timeline()
        for position, step in enumerate(timeline):
            if isinstance(step, ModelReply):
                self._reply(step_id(number, position), step, growing=is_open and step is timeline[-1])
            else:
                self._call(number, position, indexes[id(step.call)], step, few=few)
        if is_open:
            answer(page, self.case, number)
        else:
            self._ending(number, turn)

    def _agent(self, name: str | None) -> None:
        """Says when another agent is at work."""
        agents = self.agents
        if name and agents[-1:] != [name]:
            if self.handed_off:
                label = "Agent"
                agents[-1:] = [name]
            elif name in agents:
                label = "Back to"
                del agents[agents.index(name) + 1 :]
            else:
                label = "Sub-agent" if agents else "Agent"
                agents.append(name)
            names = " › ".join(agents)
            self.page.later(lambda: line(fit((label, "muted"), LABEL), (names, "accent bold")), stop=False)
            self.handed_off = False

    def _reply(self, id: str, reply: ModelReply, *, growing: bool) -> None:
        self._agent(reply.agent)
        self.handed_off = False
        if reply.thinking:
            self._folded(f"{id} thinking", "Thinking", reply.thinking, "muted italic")
        if reply.narration and self.long and not growing:
            self._folded(f"{id} narration", "Says", reply.narration, "text")
        elif reply.narration:
            self.page.message(f"{id} narration", ("Says", "muted"), reply.narration, markdown=True)

    def _folded(self, id: str, label: str, text: str, style: str) -> None:
        page = self.page
        opened = page.is_open(id, text, unasked=False)

        def draw() -> Line:
            words = (
                (counted(len(text), "character"), "faint") if opened else (one_line(text, page.width), style)
            )
            return line(fit((label, "muted"), LABEL), arrow(opened), words)

        page.later(draw, id=id, on_enter=(id, not opened), value=text)
        if opened:
            page.message(f"{id} text", ("", "muted"), text)

    def _call(self, number: int, position: int, index: int, step: TurnCall, *, few: bool) -> None:
        page = self.page
        call = step.call
        self._agent(call.agent)
        self.handed_off |= call.handoff
        objections = self.case.objections.get(number, {}).get(index, [])
        wrong = self.first_wrong
        first_wrong = wrong is not None and (wrong.turn, wrong.call) == (number, index)
        running = call.lacks_result and self.case.is_open(self.case.turns[number - 1])
        row = CallRow(step_id(number, position), call, step.role, objections, first_wrong, running)
        start = first_wrong
        if wrong is None and not self.saw_bad_call:
            start = self.saw_bad_call = row.bad
        with page.inside(call.name):
            opened = row.write(page, unasked=few and not call.handoff, start=start)
            for at, check in enumerate(objections):
                self._objection(f"{row.id} objection {at}", " " * (LABEL + 4), check)
            if opened:
                if objections:
                    page.wrong |= {f"{row.id} {place}" for place in self.case.wrong_places(number, index)}
                row.write_inside(page)

    def _ending(self, number: int, turn: Turn) -> None:
        page = self.page
        wrong = self.first_wrong
        may_start = wrong is None or number >= wrong.turn
        objections = self.case.objections.get(number, {}).get(None, [])
        if not turn.calls_observed:
            page.labelled("", ("This target may hide calls, so there may have been others.", "warn"))
        if turn.taken_over_by and not turn.answer:
            page.labelled("", (_TAKEN_OVER[turn.taken_over_by], "muted"))
        elif turn.answer or not turn.paused:
            wrong_answer = wrong is not None and (wrong.turn, wrong.call) == (number, None)
            start = bool(self.case.excerpts(number)) or (wrong_answer and not objections)
            answer(page, self.case, number, start=start and may_start)
        if ending := ending_in_words(turn.ending):
            said = ending + (f": {turn.error}" if turn.error else ".")
            page.said(f"ending {number}", "", f"! {said}", "error bold", start=may_start)
        for at, check in enumerate(objections):
            self._objection(f"objection {number}.{at}", " " * LABEL + "✗ ", check, start=may_start)

    def _objection(self, id: str, lead: str, check: CheckResult, *, start: bool = False) -> None:
        colour = "warn" if check.status == "warned" else "fail"
        detail = check.detail
        if isinstance(self.case, CaseView) and heading.says(self.case, detail, self.page.width):
            detail = f"{check.name}: the root cause, above"
        self.page.text(id, (lead, colour), detail, colour, start=start)
