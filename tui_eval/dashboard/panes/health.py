"""The top of the monitor's screen: its state, what to do, and how fresh that is."""

from collections.abc import Iterator, Sequence

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import Line, Piece, clip, fit, joined, line, spread, width_of, wrap
from tui_eval.dashboard.monitor_view import MonitorView
from tui_eval.model.monitor import CLEAN_ROUNDS_TO_RECOVER, Incident
from tui_eval.model.text import counted, duration, one_line

_NARROW = 98
_BLOCK_WIDTH = 15
_MOST_INCIDENTS = 2
_DOT = (" · ", "faint")


def title_bar(watched: MonitorView, width: int) -> Line:
    status = watched.status
    monitor = status.monitor
    parts: list[Piece] = [
        (" tui-eval ", "accent solid"),
        line(("monitor of ", "muted"), (monitor.target, "bold")),
        line(("agent ", "muted"), monitor.version) if monitor.version else "",
        (monitor.selection, "warn"),
    ]
    return spread(joined(parts, "  "), (f"every {_seconds(monitor.every)}", "muted"), width)


def _seconds(seconds: float) -> str:
    return f"{max(seconds, 0):.0f}s" if seconds < 10 else duration(seconds)


def banner(watched: MonitorView, width: int) -> list[Line]:
    state = watched.shown_state
    advice = watched.advice.action
    facts = watched.advice.facts
    if width < _NARROW:
        pill = symbols.pill(state)
        indent = width_of(line(pill)) + 2
        first, *others = wrap((advice, "bold"), width - indent)[:2]
        story = [line(pill, "  ", first), *(line(" " * indent, each) for each in others)]
        return [*story, *_facts(facts, width), _pace(watched), *_incidents(watched, width)]
    room = width - _BLOCK_WIDTH - 2
    story = [*wrap((advice, "bold"), room)[:2], *_facts(facts, room), _pace(watched)]
    block = [""] * len(story)
    block[(len(story) - 1) // 2] = symbols.badge(state)[0]
    fill = f"{symbols.colour(state)} solid"
    lines = (
        line((left.center(_BLOCK_WIDTH), fill), "  ", right) for left, right in zip(block, story, strict=True)
    )
    incidents = [*_incidents(watched, width)]
    return [(), *lines, (), *incidents]


def _facts(facts: Sequence[str], width: int) -> list[Line]:
    """On one or two lines. A fact is split only if it is longer than a line."""
    lines: list[Line] = [()]
    for fact in facts:
        longer = joined([lines[-1], fact], _DOT)
        if width_of(longer) <= width or not lines[-1]:
            lines[-1:] = wrap(longer, width)
        else:
            lines += wrap(fact, width)
    return lines[:2]


def _pace(watched: MonitorView) -> Line:
    """The last round's age, the next round and the blips."""
    status = watched.status
    parts: list[Piece] = []
    if status.age is not None:
        style = "warn bold" if status.state == "STALE" else "muted"
        parts.append((f"last round {_seconds(status.age)} ago", style))
    parts.append((_next_round(watched), "muted"))
    if not status.incidents:
        parts.append(("no open incident", "muted"))
    parts.append((counted(status.blips, "blip"), "muted"))
    return joined(parts, _DOT)


def _next_round(watched: MonitorView) -> str:
    if not watched.alive:
        return "no round is planned"
    if watched.progress:
        return f"checking now, {watched.progress.done:,} of {watched.progress.total:,}"
    seconds = watched.seconds_to_next_round
    if seconds < -1:
        return f"the next is {_seconds(-seconds)} late"
    return f"next in {_seconds(seconds)}"


def _incidents(watched: MonitorView, width: int) -> Iterator[Line]:
    incidents = watched.status.incidents
    rule = fit(("▌", "fail"), 2)
    for incident in incidents[:_MOST_INCIDENTS]:
        yield line(rule, clip(_incident(incident), width - 2))
    if more := len(incidents[_MOST_INCIDENTS:]):
        yield line(rule, (f"{counted(more, 'later incident')} also open", "fail"))


def _incident(incident: Incident) -> Line:
    opened = symbols.clock(incident.opened_at, "%b %d %H:%M")
    name = "Outage" if incident.kind == "outage" else "Incident"
    recovery = f"{incident.clean_rounds} of {CLEAN_ROUNDS_TO_RECOVER} clean rounds"
    cases = one_line(", ".join(incident.case_ids), 200)
    parts: list[Piece] = [
        line((f"{name} open", "fail bold"), f" since {opened}"),
        (recovery, "pass") if incident.clean_rounds else "",
        line(counted(len(incident.cases), "case"), (f": {cases}", "muted")),
    ]
    return joined(parts, _DOT)
