"""The top of every screen: which run this is, and whether to ship it."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from tui_eval.dashboard import symbols
from tui_eval.dashboard.keys import hints
from tui_eval.dashboard.lines import Line, Piece, Span, clip, fit, joined, line, plain, spread, width_of, wrap
from tui_eval.dashboard.run_view import RunView
from tui_eval.dashboard.session import Session
from tui_eval.model.result import OUTCOMES, Outcome
from tui_eval.model.run import Run
from tui_eval.model.text import duration, one_line
from tui_eval.presentation.headline import TARGET_DOWN
from tui_eval.presentation.numbers import ago, took
from tui_eval.presentation.runs import is_narrower, skipped_in_words
from tui_eval.verdict.figures import rank

NARROW = 98
_QUIET_SECONDS = 5
_DOT = (" · ", "faint")
_MORE = line(("F", "accent bold"), (" all rules", "muted"))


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


def age(run: Run) -> str:
    return ago(time.time() - run.worked_until)


def _status(view: RunView) -> Line:
    run = view.run
    now = time.time()
    spent = str(view.cost)
    if spent == "unknown":
        spent = "cost unknown"
    if run.spec.max_cost is not None:
        spent += f" of ${run.spec.max_cost:g}"
    if run.state == "finished":
        return joined([f"finished {age(run)}", spent], "  ")
    if not run.live:
        return joined(
            [("RUNNER DIED" if run.state == "died" else "STOPPED", "fail bold"), age(run), spent], "  "
        )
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
    state = view.headline.state
    if width < NARROW:
        return [_advice_line(view, width), *_facts(view, width), _progress(view, width)]
    fill = f"{symbols.colour(state)} solid"
    scope = view.run.spec.scope
    size = max(17, len(scope) + 2)
    block = [(text.center(size), fill) for text in ("", symbols.badge(state)[0], scope)]
    advice = ("  " + view.headline.advice, "bold")
    if state == TARGET_DOWN:
        advice = (advice[0].ljust(width - size), fill)
    story: list[Piece] = [advice, *(line("  ", facts) for facts in _facts(view, width - size - 2))]
    return [(), *(line(*row) for row in zip_longest(block, story, fillvalue="")), (), _progress(view, width)]


def short_banner(view: RunView, width: int) -> list[Line]:
    unfinished = view.summary.unfinished
    done = f"{len(view.rows) - unfinished:,}/{len(view.rows):,} done" if unfinished else ""
    return [spread(_advice_line(view, width), (done, "muted"), width)]


def _advice_line(view: RunView, width: int) -> Line:
    headline = view.headline
    scope = view.run.spec.scope
    pill = symbols.pill(headline.state)
    if headline.state == TARGET_DOWN:
        text = plain(joined([pill, scope, headline.advice], " "))
        return line((text.ljust(width), pill[1]))
    return joined([joined([pill, (scope, "warn bold")], " "), (headline.advice, "bold")], "  ")


def _facts(view: RunView, width: int) -> list[Line]:
    """The headline's facts on one or two lines, with the key for the rest if they do not all fit."""
    facts = view.headline.facts
    lines: list[Line] = [()]
    for count, fact in enumerate(facts, 1):
        piece = clip(fact, width)
        if width_of(joined([lines[-1], piece], _DOT)) > width and len(lines) == 1:
            lines.append(())
        longer = joined([lines[-1], piece], _DOT)
        needs_hint = len(lines) > 1 and count < len(facts)
        hint_width = width_of(line(_DOT, _MORE))
        if width_of(longer) + hint_width * needs_hint > width:
            lines[-1] = line(clip(lines[-1] or piece, width - hint_width), _DOT, _MORE)
            break
        lines[-1] = longer
    return lines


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


def counted_outcome(span: Span) -> Outcome | None:
    """The outcome whose count this part of the banner is, if it is one."""
    tally = re.fullmatch(r". [\d,]+ (\w+)", span[0])
    return next((outcome for outcome in OUTCOMES if tally and tally[1] == outcome), None)


def skipped(run: Run, width: int) -> list[Line]:
    """Why the first skipped case was left out, with the key for the others."""
    if not run.spec.skipped:
        return []
    others = len(run.spec.skipped) - 1
    more = hints([("F", f"lists {others:,} more")]) if others else ()
    return [spread((skipped_in_words(run)[0], "muted"), more, width)]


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


def notices(session: Session, width: int) -> Iterator[Line]:
    """What a watcher must not miss."""
    view = session.view
    texts = [*_why_not_running(view.run), *((text, "warn") for text in view.warnings or ())]
    if session.deployed:
        tested = view.run.versions.seen[-1]
        text = f"The target now reports {session.deployed}, but this tested {tested}. S starts a new run."
        texts.insert(0, (text, "fail bold"))
    if session.monitor_news:
        texts.insert(0, (f"{session.monitor_news} L goes to it.", "fail bold"))
    if newer := session.newer_run:
        text = f"A newer run has started on {one_line(newer.spec.target)}: {newer.id}. L goes to it."
        if is_narrower(newer, view.run):
            text = f"A newer run, {newer.id}, tests only some of these cases. L goes to it."
        texts.append((text, "accent"))
    for text, style in texts:
        for part in wrap((text, style), width - 2):
            yield line(fit(("▌", style), 2), part)
