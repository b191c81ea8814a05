"""From sources, through review, to a locked version."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tui_eval.datasets.columns import Columns
from tui_eval.datasets.descriptions import normalised
from tui_eval.datasets.identities import case_ids
from tui_eval.datasets.leakage import Prompts
from tui_eval.datasets.review import DROP, Question, ReviewFile, conflict, leakage
from tui_eval.datasets.sources import SourceEntry, read_source
from tui_eval.datasets.versions import DatasetCase, Version, is_version, lock, newest
from tui_eval.model.errors import Problem, UsageError


@dataclass
class Build:
    """The result of building a dataset. It has a `version` unless a question is `waiting` for review."""

    entries: int
    notes: list[str]
    waiting: list[Question]
    dropped: int = 0
    version: Version | None = None
    is_new: bool = False


def _spelling(entries: Sequence[SourceEntry]) -> str:
    return min(entry.description for entry in entries)


def _questions(
    groups: dict[str, list[SourceEntry]], prompts: Prompts | None, review: ReviewFile
) -> dict[str, list[Question]]:
    # Leaving out --prompts must not wave through what an earlier build found.
    known = {normalised(question.description): question for question in review.known_leakage()}
    questions = defaultdict(list)
    for key, entries in groups.items():
        places = defaultdict(list)
        for entry in entries:
            places[entry.answer].append(entry.place)
        if len(places) > 1:
            questions[key].append(review.recall(conflict(_spelling(entries), key, places)))
        found: list[str] = []
        if prompts:
            found = prompts.leaks(key, places)
        elif key in known:
            found = known[key].found
        if found:
            questions[key].append(review.recall(leakage(_spelling(entries), key, found)))
    return dict(questions)


def _case(entries: Sequence[SourceEntry], ids: Sequence[str], questions: Sequence[Question]) -> DatasetCase:
    chosen = [question.options[int(question.choice) - 1].answer for question in questions if question.options]
    return DatasetCase(
        id=ids[0],
        aliases=tuple(ids[1:]),
        description=_spelling(entries),
        answer=chosen[0] if chosen else msgspec.Raw(entries[0].answer),
        historical_variant_count=len(entries),
    )


def _build(paths: Sequence[Path], dataset: Path, columns: Columns, prompt_paths: Sequence[Path]) -> Build:
    if is_version(dataset) or is_version(dataset.parent):
        fix = "Give --output the dataset's folder, or a new one."
        raise UsageError([Problem("is a locked version or inside one.", fix, str(dataset))])
    before = newest(dataset)
    review = ReviewFile(dataset)
    sources = [read_source(path, columns) for path in {path.resolve(): path for path in paths}.values()]
    prompts = Prompts(prompt_paths, own=[*paths, dataset]) if prompt_paths else None
    groups = defaultdict(list)
    for source in sources:
        for entry in source.entries:
            groups[entry.normalised].append(entry)
    ids = case_ids(groups, before.cases if before else [])

    questions = _questions(groups, prompts, review)
    review.save([question for key in sorted(questions) for question in questions[key]])
    dropped = {key for key, asked in questions.items() if any(each.choice == DROP for each in asked)}
    notes = [f"{source.path}: {note}" for source in sources for note in source.notes]
    if prompts:
        notes += prompts.notes
    result = Build(
        entries=sum(len(source.entries) for source in sources),
        notes=notes,
        waiting=[
            each for key in sorted(questions.keys() - dropped) for each in questions[key] if not each.choice
        ],
        dropped=len(dropped),
    )
    if result.waiting:
        return result

    cases = [_case(groups[key], ids[key], questions.get(key, [])) for key in groups if key not in dropped]
    cases.sort(key=lambda case: case.id)
    if not cases:
        raise UsageError([Problem("drops every case.", "Keep one, or add to the source.", str(review.path))])
    if before and before.cases == cases:
        result.version = before
        return result
    hashes = sorted((source.path.name, source.sha256) for source in sources)
    decisions = [
        {"case": ids[key][0], "kind": question.kind, "decision": question.choice}
        for key in sorted(questions)
        for question in questions[key]
        if question.choice
    ]
    result.version = lock(
        dataset, cases, [{"name": name, "sha256": digest} for name, digest in hashes], decisions
    )
    result.is_new = True
    return result


def build(paths: Sequence[Path], dataset: Path, columns: Columns, prompt_paths: Sequence[Path]) -> Build:
    try:
        return _build(paths, dataset, columns, prompt_paths)
    except OSError as error:
        what = f"cannot be written: {error.strerror}."
        raise UsageError([Problem(what, "Check --output, and build again.", str(dataset))]) from None
