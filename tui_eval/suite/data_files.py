"""Data files among the scenarios. One that nothing reads is probably cases that would never run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tui_eval.model.errors import Problem
from tui_eval.scenario.model import Scenario
from tui_eval.suite.workspace import Workspace

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_DATA_SUFFIXES = (*_TABLE_SUFFIXES, ".toml", ".xml", ".json5", ".jsonc", ".feature")
_OFFICE_LOCK_PREFIX = "~$"


def is_data_file(path: Path) -> bool:
    name = path.name.lower().removesuffix(".txt")
    return name.endswith(_DATA_SUFFIXES) and not name.startswith(_OFFICE_LOCK_PREFIX)


def unread_data(
    files: Sequence[Path], scenarios: Sequence[Scenario], workspace: Workspace
) -> Iterator[Problem]:
    """A file counts as read if a scenario, the config or the workspace's Python names it."""
    mentions = [
        workspace.config_file.read_text(errors="replace", encoding="utf-8"),
        *(path.read_text(errors="replace", encoding="utf-8") for path in workspace.root.glob("golden/*.py")),
        *(each.model_dump_json(exclude_defaults=True, exclude={"description"}) for each in scenarios),
    ]
    mentioned = "\n".join(mentions)
    gold = {(workspace.root / each.artifact.gold).resolve() for each in scenarios if each.artifact}
    for path in files:
        if path.name not in mentioned and gold.isdisjoint(path.resolve().parents):
            fix = "Name a CSV file under a scenario's `parameters`, or move it out of scenarios/."
            yield Problem("nothing reads this file.", fix, workspace.name_of(path))
