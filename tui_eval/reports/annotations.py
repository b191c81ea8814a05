"""A run's problems as GitHub Actions annotations, each on its scenario's line."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import Path

from tui_eval.model.result import CaseInfo, Finding
from tui_eval.model.run import Run
from tui_eval.model.text import one_line
from tui_eval.presentation.blame import blame_in_words, next_step
from tui_eval.presentation.cases import severity
from tui_eval.reports.building import ranked_rows
from tui_eval.reports.problem_lines import is_outage, likeness
from tui_eval.store.database import Store

_MOST_OF_A_LEVEL = 10
"""GitHub shows no more for one step."""
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotations(store: Store, run: Run, workspace: Path) -> Iterator[str]:
    """The worst come first. An outage has one, however many cases it hit."""
    workspace = workspace.resolve()
    root = _repository_root(workspace)
    given = Counter[str]()
    outages = set[Hashable]()
    for row, changed in ranked_rows(store, run):
        found = row.standing.finding if row.standing else None
        if found is None or found.outcome == "PASS" or likeness(found) in outages:
            continue
        if is_outage(found):
            outages.add(likeness(found))
        is_mild = found.outcome == "WARN" or severity(run, row, changed).excused
        level = "warning" if is_mild else "error"
        given[level] += 1
        if given[level] <= _MOST_OF_A_LEVEL:
            properties = _place(row.info, workspace, root)
            properties["title"] = f"{found.outcome} {one_line(row.info.id)}"
            listed = ",".join(f"{name}={value.translate(_IN_PROPERTY)}" for name, value in properties.items())
            yield f"::{level} {listed}::{_message(found).translate(_IN_MESSAGE)}"


def _message(found: Finding) -> str:
    advice = next_step(found.causes[0], found)
    return f"{one_line(found.reason, 500)}\nBlame: {blame_in_words(found)}. {advice}"


def _repository_root(workspace: Path) -> Path:
    """A checkout that was downloaded as an archive has no .git."""
    checkouts = (folder for folder in (workspace, *workspace.parents) if (folder / ".git").exists())
    return next(checkouts, Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve())


def _place(info: CaseInfo, workspace: Path, root: Path) -> dict[str, str]:
    if info.file is None:
        return {}
    file = (workspace / info.file).resolve()
    if not file.is_relative_to(root):
        return {}
    return {"file": file.relative_to(root).as_posix(), "line": str(info.line)}
