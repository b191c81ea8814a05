"""The top of every screen: which run this is, and whether to ship it."""

import time
from collections.abc import Iterator, Sequence

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, Span, clip, fit, joined, line, spread, width_of, wrap
from tui_eval.dashboard.run_view import RunView
from tui_eval.model.result import OUTCOMES, Finding, Outcome
from tui_eval.model.run import Run
from tui_eval.model.text import counted, duration, one_line
from tui_eval.presentation.numbers import took
from tui_eval.verdict.change import Change
from tui_eval.verdict.figures import rank

NARROW = 98
_CHANGES = {
    "regressed": ("regressed", "fail bold"),
    "still failing": ("did not pass before either", "warn"),
}
_OUTCOME_VERBS = {
    "FAIL": "failed",
    "WARN": "needs a review",
    "ERROR": "could not run",
    "JUDGE_ERROR": "was not judged",
}
_QUIET_SECONDS = 5
_DOT = (" · ", "faint")
_MORE = line(("F", "accent bold"), (" more", "muted"))


def title_bar(view: RunView, crumbs: Sequence[str], width: int) -> Line:
    run = view.run
    subject = symbols.targets(run)
    if label := run.spec.origin.label:
        subject = f"{label} of {subject}"
    parts: list[Piece] = [(" tui-eval ", "accent solid"), (subject, "bold"), _named("run", run.id)]
    # Which parts give way, in order, and to what.
    savings: list[tuple[int, Piece]] = [(2, "")]
    if crumbs:
        parts.append(joined((line(("› ", "faint"), (crumb, "bold")) for crumb in crumbs), " "))
    else:
        parts.append(_named("agent", ", ".join(run.versions.seen)))
        parts.append(_named("vs", view.baseline.title) if view.baseline else ("no baseline", "muted"))
        savings = [(4, _named("vs", view.baseline.short_title) if view.baseline else ""), (2, ""), (4, "")]
    status = _status(view)
    for at, shorter in savings:
        if width_of(joined([*parts, status], "  ")) > width:
            parts[at] = shorter
    return spread(joined(parts, "  "), status, width)


def _named(name: str, value: str) -> Line:
    return line((f"{name} ", "muted"), value) if value else ()


def _status(view: RunView) -> Line:
    run = view.run
    now = time.time()
    spent = str(view.cost)
    if spent == "unknown":
        spent = "cost unknown"
    if run.spec.max_cost is not None:
        spent += f" of ${run.spec.max_cost:g}"
    if run.state == "finished":
        return joined([(f"finished {symbols.clock(run.worked_until, '%b %d %H:%M')}", "muted"), spent], "  ")
    if not run.live:
        return joined([("RUNNER DIED" if run.state == "died" else "STOPPED", "fail bold"), spent], "  ")
    state = ("● LIVE", "accent bold") if run.state == "running" else (run.state.upper(), "warn bold")
    left = view.seconds_left
    quiet = now - run.updated_at
    pace = f"~{_whole_seconds(left)} left" if left else ""
    if quiet > _QUIET_SECONDS:
        pace = f"last event {_whole_seconds(quiet)} ago"
    elapsed = _whole_seconds(now - run.created_at) if view.summary.unfinished else ""
    return joined([state, elapsed, (pace, "muted"), spent], "  ")


def _whole_seconds(seconds: float) -> str:
    return f"{max(seconds, 1):.0f}s" if seconds < 10 else duration(seconds)


def banner(view: RunView, width: int) -> list[Line]:
    headline, fault, evidence = _story(view)
    if width < NARROW:
        return [
            joined([_pill(view), headline], "  "),
            joined([fault, (evidence, "muted")], "  "),
            _reasons(view, width),
            _progress(view, width),
        ]
    fill = f"{symbols.colour(view.verdict)} solid"
    scope = view.run.spec.scope
    size = max(15, len(scope) + 2)
    block = [(text.center(size), fill) for text in ("", symbols.badge(view.verdict)[0], scope)]
    story = [joined([headline, fault], "   "), line(evidence), _reasons(view, width - size - 2)]
    return [
        (),
        *(line(left, "  ", right) for left, right in zip(block, story, strict=True)),
        (),
        _progress(view, width),
    ]


def short_banner(view: RunView, width: int) -> list[Line]:
    headline, fault, _ = _story(view)
    done = (
        f"{len(view.rows) - view.summary.unfinished:,}/{len(view.rows):,} done"
        if view.summary.unfinished
        else ""
    )
    return [
        spread(
            joined([_pill(view), headline, fault if width >= NARROW else ""], "  "), (done, "muted"), width
        )
    ]


def _pill(view: RunView) -> Line:
    return joined([symbols.pill(view.verdict), (view.run.spec.scope, "warn bold")], " ")


def _story(view: RunView) -> tuple[Line, Line, str]:
    """A headline, the likely fault and its evidence."""
    row = view.rows[view.worst] if view.worst is not None else None
    if view.verdict == "SHIP":
        allowed = f"The gate allows {counted(len(view.problems), 'case')} that did not pass." if row else ""
        passed = f"{view.summary.counts['PASS']:,} of {counted(len(view.rows), 'case')} passed."
        return line((passed, "bold")), (), allowed
    if row is None or row.standing is None or not _worst_decides(view):
        text = "Nothing blocks the release so far" if view.verdict == "RUNNING" else view.summary.reasons[0]
        return line((f"{text[0].upper()}{text[1:]}.", "bold")), (), ""
    found = row.standing.finding
    what = _what_happened(found.outcome, view.change(row))
    headline = line((f"{row.info.stability} ", "muted"), clip((row.info.id, "bold"), 40), " ", what, ".")
    return headline, line(("Likely fault: ", "muted"), fault(found)), one_line(found.reason, 300)


def _what_happened(outcome: Outcome, change: Change | None) -> Span:
    if change in _CHANGES:
        return _CHANGES[change]
    verb = _OUTCOME_VERBS[outcome]
    return f"is new and {verb}" if change == "new" else verb, ""


def _worst_decides(view: RunView) -> bool:
    """Otherwise a rule does: only a FAIL blocks by itself."""
    row = view.rows[view.worst] if view.worst is not None else None
    return row is not None and not view.excused(row) and (view.verdict != "BLOCK" or row.outcome == "FAIL")


def fault(found: Finding) -> Line:
    unsure = "?" if found.confidence == "low" else ""
    layer = ((found.blame or "").upper() + unsure, f"{symbols.colour(found.outcome)} bold")
    return line(layer, f" ({one_line(found.tool, 60)})" if found.tool else "")


def _reasons(view: RunView, width: int) -> Line:
    """Those that the headline leaves out, as far as they fit."""
    known = ", which a rollback will not fix" if view.baseline_is_another_build else " from the baseline"
    notes = [
        (view.regressions, "regressed"),
        (view.known_failures, f"known{known}"),
        (view.held_back, "with a write held back"),
    ]
    parts = [f"{count:,} {what}" for count, what in notes if count]
    reasons = view.summary.reasons
    if view.verdict == "SHIP":
        parts += [rule.detail for rule in sorted(view.summary.rules, key=lambda rule: rule.name != "waiver")]
    else:
        lead = reasons[:1] if view.verdict == "RUNNING" or _worst_decides(view) else []
        parts = [*lead, *parts, *reasons[1:]]
    shown: Line = ()
    for count, part in enumerate(parts, 1):
        longer = joined([shown, clip((part, "muted"), width * 2 // 3)], _DOT)
        if width_of(longer) + (width_of(line(_DOT, _MORE)) if count < len(parts) else 0) > width:
            return line(shown, _DOT, _MORE)
        shown = longer
    return shown


def _progress(view: RunView, width: int) -> Line:
    counts = view.summary.counts
    total = len(view.rows)
    tallies: list[Piece] = [(f"{total - view.summary.unfinished:,}/{total:,}", "bold")]
    for outcome in filter(counts.get, OUTCOMES):
        mark, style = symbols.symbol(outcome)
        tallies.append((f"{mark} {counts[outcome]:,} {outcome}", style))
    figures = joined(tallies, "  " if width < NARROW else "   ")
    latency = _latency(view, min(20, width - width_of(figures) - 52))
    size = max(0, min(40, width - width_of(figures) - width_of(latency) - 6))
    bar = (
        symbols.bar([(counts[each], symbols.colour(each)) for each in OUTCOMES], total, size)
        if size > 5
        else ()
    )
    return spread(joined([bar, figures], "  "), latency, width)


def _latency(view: RunView, size: int) -> Line:
    if not view.latencies or view.latencies[-1] < 0.001 or size < 6:
        return ()
    p50, p95 = (view.latencies[rank(len(view.latencies), share)] for share in (0.5, 0.95))
    spark = symbols.sparkline(list(view.recent_latencies)[-size:])
    return joined(
        [
            ("agent", "muted"),
            (spark, "accent"),
            _named("p50", took(p50)),
            _named("p95", took(p95)),
        ],
        " ",
    )


def _why_not_running(run: Run) -> Iterator[Span]:
    if run.state == "died":
        yield "The runner died. Its results so far are safe; p resumes the run.", "fail bold"
    elif run.state == "stopped" and run.spec.origin.takes_submissions:
        yield "Jobs are waiting, and no worker is running. p scores them from here.", "warn"
    elif run.state == "stopped":
        yield f"Stopped: {one_line(run.stop_reason or 'work is left')}. p resumes the run.", "warn"
    elif run.state == "paused":
        yield "Paused: cases under way finish, and no new one starts. p goes on.", "warn"


def notices(view: RunView, newer: Run | None, width: int) -> Iterator[Line]:
    """What a watcher must not miss."""
    texts = [*_why_not_running(view.run), *((text, "warn") for text in view.warnings or ())]
    if newer:
        texts.append(
            (f"A newer run has started on {one_line(newer.spec.target)}: {newer.id}. L goes to it.", "accent")
        )
    for text, style in texts:
        for part in wrap((text, style), width - 2):
            yield line(fit(("▌", style), 2), part)
