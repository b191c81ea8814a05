"""Drafts scenarios from logged conversations: one for each group of like ones."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, get_args

from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.fields import FieldClasses
from tui_eval.model.record import Json
from tui_eval.model.text import counted
from tui_eval.model.trace import Trace, Turn
from tui_eval.operations.record.draft import Draft, NotRecordableError, draft, flaw_in
from tui_eval.operations.record.tries import Surroundings
from tui_eval.redaction import MARK, Masker
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.recorded import Options, as_it_stands
from tui_eval.targets.recording_files import matching_files, read_log
from tui_eval.traces import Format, TraceError, read_trace
from tui_eval.traces.answers import settled
from tui_eval.traces.conversations import split_log
from tui_eval.traces.otel_conversations import begins_midway
from tui_eval.traces.result_shapes import with_results_read

NEEDS_READING = (
    "These are customers' words. Only values that the leakage policies know were masked, "
    "so read the rest before you commit it."
)
_MOST_TRIES = 5
_MOST_WORDINGS_TRIED = 20
_WORD = re.compile(r"\w+")


@dataclass
class Digest:
    """What came of reading some logs. Every conversation is either stood for or left out."""

    conversations: int = 0
    drafts: list[tuple[Draft, int]] = field(default_factory=list)
    """Each with the number of conversations that it stands for, the commonest first."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many conversations were left out for each masked reason."""


class _Read(NamedTuple):
    """A logged conversation, with the reason to leave it out if there is one."""

    trace: Trace
    flaw: str | None


def format_named(name: str | None) -> Format:
    formats: tuple[Format, ...] = get_args(Format)
    for each in formats:
        if each == name:
            return each
    what = f"There is no format {name}." if name else "--from needs --format."
    raise UsageError(what, f"Choose one of: {', '.join(formats)}.")


def record_logs(workspace: Workspace, names: Sequence[str], format: Format, limit: int) -> Digest:
    """`names` are paths or globs from the current folder. At most `limit` scenarios are drafted."""
    around = replace(
        Surroundings.of(workspace, sandbox=_has_only_sandboxes(workspace), today=None), live_data=True
    )
    options = _reading_options(workspace, format)
    classes = FieldClasses(workspace.config, workspace.config.leakage_policies)
    logged = [each for file in _files(names) for each in _read_file(file, options, classes)]
    # What one conversation shows to be sensitive may stand in another's question.
    masker = workspace.masker.learning(workspace.sensitive_keys, [each.trace for each in logged])
    digest = Digest(conversations=len(logged))
    for flaw, count in Counter(each.flaw for each in logged if each.flaw).items():
        digest.left_out[masker.message(flaw)] += count
    groups: dict[Hashable, list[Trace]] = {}
    for trace in (each.trace for each in logged if not each.flaw):
        groups.setdefault(_likeness(trace), []).append(trace)
    for group in sorted(groups.values(), key=len, reverse=True):
        if len(digest.drafts) == limit:
            digest.left_out[f"only the {limit:,} commonest kinds are written; raise --limit"] += len(group)
            continue
        try:
            made = draft(_tries_of(group, masker), around)
        except NotRecordableError as error:
            digest.left_out[str(error)] += len(group)
            continue
        made.notes += [f"It stands for {counted(len(group), 'conversation')} in the logs.", NEEDS_READING]
        digest.drafts.append((made, len(group)))
    return digest


def _has_only_sandboxes(workspace: Workspace) -> bool:
    live = [name for name in workspace.config.targets if workspace.target_kind(name) == "conversation"]
    return bool(live) and all(workspace.target_rules(name).sandbox for name in live)


def _reading_options(workspace: Workspace, format: Format) -> Options:
    """A `recorded` target of this format knows how its tools fail and answer."""
    for name, raw in workspace.config.targets.items():
        if raw.get("type") == "recorded" and raw.get("format") == format:
            options = workspace.target(name)
            assert isinstance(options, Options)
            return options
    return Options(type="recorded", format=format)


def _files(names: Sequence[str]) -> list[str]:
    files: dict[Path, str] = {}
    for name in names:
        if not (found := matching_files(name, Path())):
            raise UsageError(f"No file matches {name}.", "Name log files, or a glob such as 'logs/*.jsonl'.")
        files |= {Path(file).resolve(): file for file in found}
    return list(files.values())


def _read_file(file: str, options: Options, classes: FieldClasses) -> list[_Read]:
    """One unreadable conversation is left out. A file with no other kind is probably in another format."""
    found = [_read(each.data, options, classes) for each in split_log(read_log(Path(file), file)).values()]
    if not any(each.trace.turns for each in found):
        what = f"has no conversation in the {options.format} format: {found[0].flaw}."
        raise UsageError([Problem(what, "Check --format, or leave the file out.", file)])
    return found


def _read(data: Json, options: Options, classes: FieldClasses) -> _Read:
    try:
        trace = read_trace(options.format, data, options.tool_error_pattern)
    except TraceError as error:
        return _Read(Trace(turns=()), str(error))
    asked_last = trace.turns[-1].user if trace.turns else None
    trace = as_it_stands(trace, options.format)
    trace = Trace(
        turns=tuple(with_results_read(settled(turn, options.answer_tools), classes) for turn in trace.turns),
        caller_context=trace.caller_context,
        earlier_contexts=trace.earlier_contexts,
    )
    if flaw := flaw_in(trace):
        return _Read(trace, flaw)
    if trace.turns[-1].user != asked_last:
        return _Read(trace, "its last question was never answered")
    if any(turn.taken_over_by == "user" for turn in trace.turns):
        return _Read(trace, "the user spoke again before there was an answer")
    if options.format == "otel" and begins_midway(data):
        return _Read(trace, "its first turns are not in the file")
    return _Read(trace, None)


def _likeness(trace: Trace) -> Hashable:
    """Conversations are alike if each turn used the same tools. Without any, the user's words must agree."""
    paths = tuple(map(_path, trace.turns))
    return paths if any(paths) else tuple(_gist(turn.user) for turn in trace.turns)


def _path(turn: Turn) -> Hashable:
    calls = (*turn.tool_executions, *turn.not_run)
    return tuple(dict.fromkeys((call.name, call.status) for call in calls))


def _gist(question: str) -> str:
    """The words of a question, without its case, punctuation, numbers and ids."""
    words = _WORD.findall(question.casefold())
    return " ".join("0" if any(map(str.isdigit, word)) else word for word in words)


def _tries_of(group: Sequence[Trace], masker: Masker) -> list[Trace]:
    """Masked conversations in the group's commonest wording. One that needs no mask is preferred, as it can run."""
    wordings: dict[tuple[str, ...], list[Trace]] = {}
    for trace in group:
        wordings.setdefault(tuple(turn.user for turn in trace.turns), []).append(trace)
    commonest = sorted(wordings, key=lambda words: -len(wordings[words]))[:_MOST_WORDINGS_TRIED]
    chosen = next((words for words in commonest if MARK not in masker.mask("\n".join(words))), commonest[0])
    return masker.mask(wordings[chosen][:_MOST_TRIES])
