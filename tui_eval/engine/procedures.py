"""What is done for each kind of case, from setup through its checks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from tui_eval.engine.dialogue import UserFor, converse
from tui_eval.engine.examination import Examination
from tui_eval.engine.stalls import owning_stalls
from tui_eval.engine.supervision import Supervisor
from tui_eval.model.config import Catalog, Config
from tui_eval.model.result import Finding
from tui_eval.model.substitution import substitute
from tui_eval.model.trace import Identity, LiveStep, TurnCall
from tui_eval.redaction import Masker
from tui_eval.targets.base import CaseContext, Connection, Target, TaskTarget


@dataclass
class Visit:
    """One attempt's dealings with its target, and what the target said about itself."""

    target: Connection
    read_config: Callable[[], Awaitable[tuple[Config, Catalog | None]]]
    """Gives the config, completed by the catalog of the target's tools if it has one."""
    supervisor: Supervisor
    masker: Masker
    idempotency_key: str = ""
    login: Identity | None = None
    catalog: Catalog | None = None

    async def carry_out(self, exam: Examination, user_for: UserFor) -> Finding | None:
        """Returns what went wrong, if anything did."""
        timeout = exam.scenario.timeout or self.target.options.timeout
        on_step = partial(self._show, exam)
        case = CaseContext(exam.scenario, exam.checker.setup.names, timeout, self.idempotency_key, on_step)
        self.target = self.target.for_case(case)
        await self._set_up(exam, case)
        if exam.scenario.kind == "task":
            assert isinstance(self.target, TaskTarget)
            return await self._submit(exam, self.target, case)
        assert isinstance(self.target, Target)
        return await converse(exam, self.target, case, self.supervisor, user_for)

    async def _set_up(self, exam: Examination, case: CaseContext) -> None:
        setup = exam.checker.setup
        with exam.stages.enter("setup"), owning_stalls(self.target.options.timeout):
            self.login = await self.target.login()
            config, self.catalog = await self.read_config()
        setup.config = config.for_target(self.target.options.type)
        tenant = substitute(self.target.options.tenant, case.parameters, str)
        stated = Identity(tenant_id=tenant) if tenant else None
        setup.caller = self.login or stated
        setup.logged_in = self.login is not None

    async def _submit(self, exam: Examination, target: TaskTarget, case: CaseContext) -> Finding | None:
        await exam.take_facts(None)
        self.supervisor.checkpoint()
        note = f"waiting for agent (limit {case.timeout:g}s)"
        with exam.stages.enter("agent_runtime", note), owning_stalls(case.timeout):
            trace = await target.submit(case)
        await exam.take_trace(trace)
        await exam.read_back(None)
        return await exam.check(lambda: exam.checker.after_task(exam.trace, exam.snapshots))

    def _show(self, exam: Examination, live: LiveStep) -> None:
        """Only a tool's name is stored as progress: what is SENSITIVE is not known until the case ends."""
        if exam.running:
            exam.running.take(live)
        if isinstance(live.step, TurnCall):
            verb = "calling" if live.step.call.status == "incomplete" else "called"
            tool = self.masker.message(live.step.call.name, 60)
            self.supervisor.report(
                "agent_runtime", f"waiting for agent (turn {live.turn + 1}, {verb} {tool})"
            )


async def score_file(exam: Examination) -> Finding | None:
    """An artifact that is already written has no agent to ask."""
    await exam.take_facts(None)
    await exam.read_back(None)
    with exam.stages.enter("deterministic_assertion"):
        scoring = await exam.scorer.score(exam.trace)
    return await exam.check(lambda: exam.checker.after_scoring(exam.snapshots, scoring))
