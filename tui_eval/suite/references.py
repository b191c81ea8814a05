"""Checks that everything a scenario names exists, before any request is sent."""

from collections.abc import Iterable, Iterator, Sequence

from tui_eval.checks.captures import Captures
from tui_eval.checks.mistakes import Mistake, unknown
from tui_eval.checks.tasks import LONGEST_TASK_ID
from tui_eval.files import is_file
from tui_eval.model.errors import Problem
from tui_eval.model.substitution import KeyPath, names_a_day
from tui_eval.model.text import one_line
from tui_eval.scenario.approvals import approval_mistakes, decision_location, mistake_outside_reply
from tui_eval.scenario.data import is_data
from tui_eval.scenario.gaps import PROMOTED_TAG, gaps
from tui_eval.scenario.model import Part, Scenario
from tui_eval.scenario.writes import untied_writes
from tui_eval.suite.validation import Place, suggest
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.recording_files import is_glob, matching_files

Placeholders = Sequence[tuple[KeyPath, str]]
"""Each `${...}` in a scenario, and where it is."""
_TYPES_THAT_TAKE_NO_MESSAGE = ("mcp", "recorded", "task_api")
_TYPES_THAT_TAKE_DECISIONS = ("ag_ui", "langgraph", "adk", "ai_sdk")


def reference_problems(
    scenario: Scenario, names: Placeholders, place: Place, workspace: Workspace
) -> Iterator[Problem]:
    for index, part in enumerate(scenario.parts):
        at = place if part is scenario else place.at("input", "turns", index)
        yield from _part_problems(part, at, workspace)
    for location, name in names:
        yield from _located(_name_mistakes(scenario, location, name, workspace), place)
    yield from _located(approval_mistakes(scenario), place)
    yield from _located(_undeliverable_decisions(scenario, workspace), place)
    yield from _located(_approvals_outside_reply(scenario, workspace), place)
    for tool in untied_writes(scenario, workspace.config.tools):
        what = f"expects the write tool {tool} but not in which turn."
        fix = "Expect it in the turn that writes, or mark that turn `writes: true`."
        yield place.at("expects", "tools").problem(what, fix)
    if scenario.input.task and len(scenario.id) > LONGEST_TASK_ID:
        what = f"the id has more than the {LONGEST_TASK_ID} characters that a task service accepts."
        yield place.at("id").problem(what, "Shorten it.")
    for key in ("recording", "artifact"):
        file = getattr(scenario.input, key)
        if file and key == "recording" and is_glob(file, workspace.root):
            if not matching_files(file, workspace.root):
                fix = "Give the glob from the workspace folder. Only ** looks into subfolders."
                yield place.at("input", key).problem(f"no file matches {one_line(file, 200)}.", fix)
        elif file and not is_file(workspace.root / file):
            fix = "Give its path from the workspace folder."
            if not file.isprintable():
                fix = 'Write it with /: inside "double quotes" a \\ starts an escape.'
            yield place.at("input", key).problem(f"there is no file {one_line(file, 200)}.", fix)


def gap_problems(scenario: Scenario, place: Place) -> Iterator[Problem]:
    if PROMOTED_TAG not in scenario.tags:
        yield from _located(gaps(scenario), place)


def _undeliverable_decisions(scenario: Scenario, workspace: Workspace) -> Iterator[Mistake]:
    decisions = [index for index, turn in enumerate(scenario.input.turns) if turn.decision]
    if not decisions or scenario.input.recording or scenario.skip:
        return
    targets = workspace.config.targets.values()
    if not any(each.get("type") in _TYPES_THAT_TAKE_DECISIONS or each.get("approval") for each in targets):
        fix = f"Give an http target an `approval` request, or use one of: {', '.join(_TYPES_THAT_TAKE_DECISIONS)}."
        yield Mistake(decision_location(scenario, decisions[0]), "no target can be sent this decision.", fix)


def _approvals_outside_reply(scenario: Scenario, workspace: Workspace) -> Iterator[Mistake]:
    """The mistake of a scenario about approval, unless some target could run it."""
    mistake = None
    for target in workspace.config.targets.values():
        if target.get("type") in _TYPES_THAT_TAKE_NO_MESSAGE:
            continue
        transcript = target.get("transcript")
        if not (isinstance(transcript, dict) and (transcript.get("request") or transcript.get("listen"))):
            return
        mistake = mistake_outside_reply(scenario, transcript.get("format"))
        if mistake is None:
            return
    if mistake and not (scenario.input.recording or scenario.skip):
        yield mistake


def _part_problems(part: Part, place: Place, workspace: Workspace) -> Iterator[Problem]:
    for check in part.checks:
        section = "golden" if check is part.golden else "expects"
        yield from _located(check.mistakes(workspace), place, section)
    if part.judge:
        mistakes = unknown(("rubric",), "rubric", part.judge.rubric, workspace.rubric_files)
        yield from _located(mistakes, place, "judge")


def _located(mistakes: Iterable[Mistake], place: Place, *section: str) -> Iterator[Problem]:
    for mistake in mistakes:
        fix = mistake.fix
        if mistake.misspelt is not None:
            fix = suggest(mistake.misspelt, mistake.choices, fix)
        yield place.at(*section, *mistake.at).problem(mistake.what, fix)


def _name_mistakes(scenario: Scenario, at: KeyPath, name: str, workspace: Workspace) -> Iterator[Mistake]:
    if at[0] == "description" or "schemas" in at[:5]:
        return
    written = f"${{{name}}}"
    source, _, rest = name.partition(".")
    if name.startswith("params."):
        yield Mistake(at, f"unknown name {written}.", f"Give {rest} in every set under parameters.")
    elif at[0] in ("tags", "skip") or not is_data(at):
        yield Mistake(at, f"{written} cannot be used here.", "Only ${params.NAME} can.")
    elif names_a_day(name):
        if not workspace.config.timezone:
            fix = "Add one to the config, such as `timezone: Asia/Shanghai`."
            yield Mistake(at, f"{written} needs a timezone.", fix)
    elif source == "capture" and rest:
        if rest not in (known := _captured_before(scenario, at)):
            fix = "Capture it in an earlier turn, under expects.capture."
            yield Mistake(at, f"{written} is not captured before it is used.", fix, rest, known)
    elif not name.startswith("env."):
        fix = "Use today, today-7d, env.NAME, params.NAME or capture.NAME; write $${ for a literal ${."
        yield Mistake(at, f"unknown name {written}.", fix)


def _captured_before(scenario: Scenario, location: KeyPath) -> list[str]:
    """`expects` is looked at after its turn; a message and golden facts come before it."""
    if location[0] == "target_parameters":
        return []
    parts = scenario.parts
    if location[:2] == ("input", "turns"):
        parts = parts[: int(location[2]) + (location[3] == "expects")]
    elif location[0] != "expects":
        parts = parts[:-2]
    return [name for part in parts if (captures := part.find(Captures)) for name in captures.capture]
