"""What happened, why, and what to do next."""

from tui_eval.dashboard import heading, symbols
from tui_eval.dashboard.case_view import CaseView, finding_of
from tui_eval.dashboard.json_text import brief
from tui_eval.dashboard.lines import Span, cells, fit, joined, line
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.panes.cases import blamed
from tui_eval.dashboard.tabs.common import about, exchange, nothing_yet, reviews
from tui_eval.model.causes import CAUSES
from tui_eval.model.result import STAGES, CheckResult, Judgement
from tui_eval.model.text import money, one_line
from tui_eval.presentation.blame import next_step, step_in_words, would_settle
from tui_eval.presentation.cases import STAGE_NAMES, trials_in_words
from tui_eval.presentation.numbers import took
from tui_eval.presentation.waterfall import slowest_in_words

_STATUSES: dict[str, Span] = {
    "failed": ("✗", "fail bold"),
    "error": ("!", "error bold"),
    "warned": ("?", "warn bold"),
    "skipped": ("-", "muted"),
    "passed": ("✓", "pass"),
}


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        about(page, case)
        return
    _cause(page, case)
    about(page, case)
    if page.rows:
        page.heading("Conversation")
    exchange(page, case)
    _checks(page, case)
    _attempts(page, case)
    _times(page, case)
    _versions(page, case)


def _cause(page: Page, case: CaseView) -> None:
    found = case.finding
    attempt = case.detail.attempt
    if found and found.causes:
        page.heading("Root cause", ", ".join(found.causes))
        if not heading.says(case, found.reason, page.width):
            page.said("reason", "Evidence", found.reason)
        if others := "; ".join(CAUSES[code].label for code in found.causes[1:]):
            page.labelled("Also", (others, f"{symbols.colour(found.outcome)} bold"))
        sureness = f"{found.confidence} confidence" if found.confidence else "likely"
        page.labelled(
            "Blame",
            line(blamed(found), (f"  {sureness}; found at the {STAGE_NAMES[found.stage]} stage", "muted")),
        )
        if found.step:
            page.labelled("Went wrong", f"at {step_in_words(found.step)}")
        if settle := would_settle(found):
            page.labelled("To be sure", settle)
        page.labelled("Next", next_step(found.causes[0], found))
    standing = case.detail.row.standing
    if standing and standing.trials:
        page.labelled("Trials", (trials_in_words(standing.trials), "warn"))
    elif standing and standing.flaky:
        page.labelled(
            "Flaky", (f"It has both failed and passed, so it is {case.detail.row.outcome}.", "warn")
        )
    if attempt and attempt.held_back:
        page.labelled(
            "Write",
            ("Held back: no sandbox, or a monitor without --writes. Later turns did not run.", "warn"),
        )
    elif attempt and attempt.wrote:
        page.labelled("Write", "A write was, or may have been, sent.")
    reviews(page, case)


def _checks(page: Page, case: CaseView) -> None:
    checks = sorted(case.detail.evidence.checks, key=lambda check: list(_STATUSES).index(check.status))
    passed = sum(check.status == "passed" for check in checks)
    page.heading("Checks", f"{passed} of {len(checks)} passed" if checks else "none ran")
    size = min(max((len(check.name) for check in checks), default=0), page.width // 3)
    for index, check in enumerate(checks):
        _check(page, case, f"check {index}", check, size)


def _check(page: Page, case: CaseView, id: str, check: CheckResult, size: int) -> None:
    several_turns = len(case.turns) > 1
    wrong = check.status in ("failed", "error", "warned")
    turn = fit((f"turn {check.turn}" if check.turn else "", "muted"), 8 if several_turns else 0)
    lead = line(_STATUSES[check.status], " ", fit((check.name, "bold" if wrong else ""), size), "  ", turn)
    detail = f"skipped: {check.detail}" if check.status == "skipped" else check.detail
    if wrong and case.finding and detail == case.finding.reason:
        detail = "the root cause, above"
    values = {"expected": check.expected, "actual": check.actual}
    opened = page.settings.get(id, wrong)
    toggle = (id, not opened) if any(value is not None for value in values.values()) else None
    page.text(id, lead, detail, "" if wrong else "muted", on_enter=toggle)
    if toggle and opened:
        for name, value in values.items():
            # A null that was found in place of something expected is worth seeing.
            if value is not None or (name == "actual" and not check.name.startswith("answer.")):
                label = fit((name, "muted"), 8)
                page.tree(f"{id} {name}", label, value, size + 2, depth=int(len(brief(value)) > 40))


def _attempts(page: Page, case: CaseView) -> None:
    if len(case.attempts) < 2:
        return
    page.heading("Attempts", "a shows the next")
    standing = case.detail.row.standing
    for attempt in case.attempts:
        found = finding_of(attempt, case.detail)
        notes = [
            "shown" if attempt == case.detail.attempt else "",
            "decides" if standing and standing.attempt == attempt.number else "",
        ]
        row = cells(
            (str(attempt.number), -2),
            ((symbols.clock(attempt.at), "muted"), 8),
            (
                (f"repeat {attempt.repeat}", "muted"),
                9 if case.run.spec.repeat > 1 or case.detail.row.info.repeats else 0,
            ),
            (symbols.badge(found.outcome if found else None), 13),
            ((", ".join(filter(None, notes)), "accent"), 14),
        )
        page.add(
            row,
            "  ",
            found.reason if found else "",
            id=f"attempt {attempt.number}",
            on_enter=("attempt", attempt.number),
        )


def _times(page: Page, case: CaseView) -> None:
    attempt = case.detail.attempt
    seconds = dict(attempt.seconds) if attempt else {}
    for event in case.detail.events:
        if isinstance(event, Judgement) and attempt and event.attempt == attempt.number and event.seconds:
            seconds["semantic_judge"] = event.seconds
    # Reading a recording takes no time, so the agent's stage has the time that was recorded.
    if (agent := case.agent_seconds) and agent > seconds.get("agent_runtime", 0):
        seconds["agent_runtime"] = agent
    total = sum(seconds.values())
    page.heading("Time", took(total))
    if slowest := slowest_in_words(case.waterfall):
        page.labelled("Slowest", (slowest, "bold"))
    for stage in filter(seconds.__contains__, STAGES):
        bar = symbols.bar([(seconds[stage], "accent")], total, 30)
        page.labelled(STAGE_NAMES[stage], line(fit(took(seconds[stage]), 6, right=True), "  ", bar))


def _versions(page: Page, case: CaseView) -> None:
    page.heading("Versions and cost")
    for name, value in versions(case).items():
        if value:
            page.labelled(name, one_line(value, 400))
    usage = case.detail.attempt.usage if case.detail.attempt else None
    simulated = case.detail.attempt.simulator_usage if case.detail.attempt else ()
    costs = [
        f"agent {money(usage.cost)} for {usage.total_tokens:,} tokens" if usage else "",
        f"judges {money(case.detail.row.judge_cost)}" if case.detail.judge_calls else "",
        f"simulated user {money(sum(simulated[1:], simulated[0]).cost)}" if simulated else "",
    ]
    page.labelled("Cost", joined(costs) or ("not measured", "muted"))


def versions(case: CaseView) -> dict[str, str | None]:
    trace = case.detail.evidence.trace
    calls = case.judge_calls
    judges = {call.judge: f"{call.title} {call.model}" for call in calls}
    return {
        "Agent": case.run.version,
        "Model": trace.model if trace else None,
        "Tools": trace.tool_catalog_hash if trace else None,
        "Judges": ", ".join(sorted(judges.values())),
        "Rubric": f"{calls[-1].rubric} version {calls[-1].rubric_version}" if calls else None,
        "Prompt": f"{calls[-1].prompt_version} {calls[-1].prompt_hash[:8]}" if calls else None,
    }
