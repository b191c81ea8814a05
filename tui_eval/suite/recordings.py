"""Makes one case for each conversation that a scenario's `recording` names."""

from collections.abc import Iterator
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.model.text import one_line
from tui_eval.scenario.model import Scenario
from tui_eval.targets.recording_files import conversations_in, is_glob, matching_files
from tui_eval.traces.conversations import key_for

_LONGEST_ID = 200


def for_each_conversation(scenario: Scenario, root: Path) -> Iterator[Scenario]:
    """A scenario that names one conversation, or no recording, is given back as it is."""
    given = scenario.input
    if not given.recording:
        yield scenario
        return
    has_many_files = is_glob(given.recording, root)
    for file in matching_files(given.recording, root):
        stem = f"{scenario.id}:{file}" if has_many_files else scenario.id
        keys = [] if given.conversation else _keys_in(root, file)
        if len(keys) > 1:
            yield from (_narrowed(scenario, f"{stem}#{key}", file, key) for key in keys)
        elif has_many_files:
            yield _narrowed(scenario, stem, file, given.conversation)
        else:
            yield scenario


def _keys_in(root: Path, file: str) -> list[str]:
    try:
        return list(conversations_in(root / file, file))
    except UsageError:
        return []  # Its one case will report that, and the other files are still checked.


def _narrowed(scenario: Scenario, name: str, file: str, conversation: str | None) -> Scenario:
    if len(name) > _LONGEST_ID or not name.isprintable():
        key = key_for(ascii(name))
        name = f"{one_line(scenario.id, _LONGEST_ID - len(key) - 2)}#{key}"
    given = scenario.input.model_copy(update={"recording": file, "conversation": conversation})
    return scenario.model_copy(update={"id": name, "input": given})
