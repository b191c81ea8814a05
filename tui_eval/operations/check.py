"""Validates a workspace, and on request tries everything that it connects to."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from dataclasses import dataclass

from tui_eval import targets
from tui_eval.engine.attempt import idempotency_key
from tui_eval.engine.services import open_database, open_panel
from tui_eval.model.errors import FaultError, Problem, UsageError
from tui_eval.model.grades import Package
from tui_eval.model.text import counted, duration
from tui_eval.model.values import shown
from tui_eval.presentation.judges import blind_spots
from tui_eval.scenario.model import Scenario
from tui_eval.suite.scenarios import LoadedCase, load_cases, scenario_files
from tui_eval.suite.validation import Problems
from tui_eval.suite.workspace import Workspace
from tui_eval.targets.base import CaseContext, Target

GREETING = "Hello"
_SAMPLE = {
    "question": "What is 2 + 3?",
    "scenarioRequirements": ["Give the sum."],
    "agentAnswer": "2 + 3 is 5.",
    "toolEvidence": [
        {"id": "tool-1", "name": "add", "arguments": {"a": 2, "b": 3}, "status": "success", "result": 5}
    ],
    "goldenFacts": [{"id": "fact-1", "field": "sum", "value": 5}],
    "deterministicChecks": [],
}


@dataclass(frozen=True)
class Checked:
    cases: list[LoadedCase]
    warnings: list[Problem]


@dataclass(frozen=True)
class Probe:
    subject: str
    ok: bool
    lines: list[str]


def validate(workspace: Workspace) -> Checked:
    problems = Problems()
    cases = []
    with problems:
        workspace.check_sections()
    with problems:
        _ = workspace.extensions
    for rubric in workspace.rubric_files:
        with problems:
            workspace.rubric(rubric)
    with problems:
        cases = load_cases(workspace, scenario_files(workspace))
    problems.raise_any()
    return Checked(cases, [*workspace.unset_variables(), *_warnings(workspace, cases)])


def _warnings(workspace: Workspace, cases: list[LoadedCase]) -> Iterator[Problem]:
    kinds = {workspace.target_kind(name) for name in workspace.config.targets}
    for kind, case in {case.scenario.kind: case for case in reversed(cases)}.items():
        if kind not in (*kinds, "artifact"):
            yield case.place.problem(f"no target can run a {kind}.", "Add one under `targets`.")
    judged = next((case for case in cases if case.scenario.rubrics), None)
    if judged and not workspace.config.judges:
        yield judged.place.problem("asks for judges, but none is configured.", "Add one under `judges`.")
    models = [str(judge.get("model")) for judge in workspace.config.judges.values()]
    for warning in blind_spots(models):
        yield Problem(f"{warning}.", "Use two different models.")
    ids = {case.scenario.id for case in cases}
    for waiver in workspace.config.gate.waivers:
        if waiver.case not in ids:
            yield Problem(f"the waiver for {waiver.case} names no case.", "Correct or remove it.")
    for case in cases:
        if not _checks_something(case.scenario):
            yield case.place.problem(
                "checks nothing, so any answer passes.", "Add `expects`, or a required `judge`."
            )
        for name in case.variables:
            if not workspace.variable(name):
                yield case.place.problem(f"{name} is not set.", "A run of this case will stop.")


def _checks_something(scenario: Scenario) -> bool:
    return any(
        (part.judge and part.judge.required)
        or (part.golden and part.golden.compare)
        or (
            part.expects
            and any(
                value not in ({}, False) for value in part.expects.model_dump(exclude_defaults=True).values()
            )
        )
        for part in scenario.parts
    )


async def probe(workspace: Workspace, cases: list[LoadedCase]) -> AsyncIterator[Probe]:
    probes = [(f"target {name}", _probe_target(workspace, name, cases)) for name in workspace.config.targets]
    probes += [(f"database {name}", _probe_database(workspace, name)) for name in workspace.config.databases]
    for subject, lines in probes:
        found: list[str] = []
        try:
            async for line in lines:
                found.append(workspace.masker.message(line))
            yield Probe(subject, True, found)
        except (FaultError, UsageError) as error:
            yield Probe(subject, False, [*found, workspace.masker.message(str(error), 1000)])
    if workspace.config.judges:
        async for each in _probe_judges(workspace):
            yield each


async def _probe_target(workspace: Workspace, name: str, cases: list[LoadedCase]) -> AsyncIterator[str]:
    """Sends a greeting of its own, never a scenario's text, which might write."""
    async with aclosing(targets.connect(workspace.target(name), workspace.root, workspace.masker)) as target:
        if target.options.version:
            yield f"version: {await target.version()}"
        if login := await target.login():
            yield f"logged in: tenant {login.tenant_id}, user {login.user_id}"
        if catalog := await target.catalog():
            for tool, entry in catalog.tools.items():
                yield f"tool: {tool} ({entry.effect or 'no hint, so a direct call counts as a write'})"
            yield f"catalog: {counted(len(catalog.tools), 'tool')}, hash {catalog.hash}"
            return
        if target.options.runs == "conversation":
            scenario = Scenario.model_validate({"id": "check", "input": {"turns": [{"user": GREETING}]}})
        elif target.options.runs == "task":
            scenario = Scenario.model_validate({"id": "check", "input": {"task": {"objective": GREETING}}})
        elif sample := next((case for case in cases if case.scenario.kind == target.options.runs), None):
            scenario = sample.scenario
        else:
            yield "no case uses it"
            return
        async for line in _probe_turn(workspace, target, scenario):
            yield line


async def _probe_turn(workspace: Workspace, target: Target, scenario: Scenario) -> AsyncIterator[str]:
    import secrets

    key = idempotency_key(secrets.token_hex(8), scenario.id, None, 1)
    conversation = await target.begin(CaseContext(scenario, {}, target.options.timeout, key))
    trace = await conversation.advance(GREETING)
    data = [trace.answer_text, *([call.arguments, call.result] for call in trace.tool_executions)]
    trace = workspace.masker.learning(workspace.sensitive_keys, data).mask(trace)
    turn = trace.turns[-1]
    yield f"{'read' if scenario.input.recording else 'sent'}: {scenario.input.recording or GREETING}"
    if trace.task:
        yield f"task {trace.task.id}: {trace.task.state}, {counted(len(trace.task.audit), 'audit event')}"
        return
    if not turn.finished:
        raise FaultError("turn_unfinished", f"the turn did not finish ({turn.error or turn.ending})")
    yield f"answer: {shown(turn.answer, 200)}" + (f" in {duration(turn.seconds)}" if turn.seconds else "")
    for call in trace.tool_executions:
        status = f" ({call.status})" if call.status in ("error", "incomplete") else ""
        yield f"call: {call.name} {shown(call.arguments)} -> {shown(call.result)}{status}"
    if not trace.tool_executions:
        yield (
            "calls: none"
            if turn.calls_observed
            else "calls: not shown, so tool checks will be ERROR; add `transcript`"
        )
    if context := trace.caller_context:
        yield f"caller: tenant {context.tenant_id}, user {context.user_id}"
    if usage := trace.usage:
        yield f"usage: {counted(usage.total_tokens, 'token')}"


async def _probe_database(workspace: Workspace, name: str) -> AsyncIterator[str]:
    database = open_database(workspace, name)
    try:
        with database.session(None, tenant_free=True) as db:
            db.rows("SELECT 1")
    except Exception as error:  # Each driver has errors of its own.
        raise FaultError("golden_failed", str(getattr(error, "orig", None) or error)) from None
    finally:
        database.close()
    yield "connected, read-only"


async def _probe_judges(workspace: Workspace) -> AsyncIterator[Probe]:
    import msgspec

    try:
        panel = open_panel(workspace)
    except UsageError as error:
        yield Probe("judges", False, str(error).splitlines())
        return
    async with aclosing(panel):
        package = Package(rubric="answer_v1", content=_SAMPLE)
        for judge in panel.judges:
            call = await judge.grade(
                panel.prompt(package.rubric), package, msgspec.json.encode(_SAMPLE).decode(), 1
            )
            graded = f"{call.model} graded a correct sample {call.verdict} ({call.total}) in {duration(call.seconds)}"
            yield Probe(f"judge {call.title}", call.error is None, [call.error or graded])
