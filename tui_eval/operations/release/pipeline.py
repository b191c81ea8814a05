"""Takes a release through its steps, from where it last stopped."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
from msgspec.structs import replace

from tui_eval.engine import webhook
from tui_eval.engine.notices import release_notice, worst_cases
from tui_eval.model.errors import UsageError
from tui_eval.model.notice import Notice
from tui_eval.model.pipeline import Merge, ReleaseStep
from tui_eval.model.record import fingerprint
from tui_eval.model.release import Release, StepResult
from tui_eval.model.run import Verdict
from tui_eval.model.substitution import substitute_some
from tui_eval.model.text import printable
from tui_eval.operations.release import steps
from tui_eval.operations.release.plan import ReleasePlan
from tui_eval.operations.release.repository import GitError
from tui_eval.operations.release.steps import StepContext, StepEndedError
from tui_eval.store import cases, releases, runs
from tui_eval.store.database import Store

LINES_KEPT = 300


def _tips(plan: ReleasePlan) -> str:
    """Fingerprint the commits being released: HEAD, and the source of each merge."""
    sources = (step.merge.source for step in plan.pipeline.steps if step.merge)
    return fingerprint([plan.repository.commit(), *map(plan.repository.source, sources)])


def _definition(plan: ReleasePlan, step: ReleaseStep) -> str:
    """Fingerprint a step as it is written, so that a step that was edited runs again."""
    variables = {name: value for name, value in plan.names.items() if name.startswith("env.")}
    return fingerprint(plan.masker.mask(substitute_some(step.model_dump(exclude_unset=True), variables)))


def _verdict(store: Store, step: StepResult) -> Verdict | None:
    run = runs.by_id(store, step.run_id)
    return runs.summary(store, run).verdict if run else None


def _still_passes(store: Store, step: StepResult) -> bool:
    """A review or a re-judging can overturn an acceptance while later steps run."""
    return step.state == "passed" and (step.run_id is None or _verdict(store, step) == "SHIP")


def take_up(plan: ReleasePlan, store: Store | None, *, restart: bool) -> tuple[Release, str]:
    """The release to work on, and why it starts where it does."""
    file = plan.file.relative_to(plan.folder) if plan.file.is_relative_to(plan.folder) else plan.file
    fresh = Release(
        id=secrets.token_hex(5),
        file=str(file),
        version=plan.names["version"],
        commit=plan.names["commit"],
        tips=_tips(plan),
        steps=tuple(
            StepResult(name=step.name, kind=step.kind, definition=_definition(plan, step))
            for step in plan.pipeline.steps
        ),
    )
    last = releases.latest(store, fresh.file) if store and not restart else None
    if store is None or last is None or last.verdict == "SHIP":
        return fresh, ""
    for branch, commits in last.smuggled.items():
        if any(plan.repository.holds(branch, commit) for commit in commits):
            what = f"{branch} still holds the forbidden merge that the last release stopped on."
            raise UsageError(what, "Undo it. If a person has decided to keep it, start again with --restart.")
    # A merge into the branch that is checked out moves HEAD, and is no change to the release.
    if last.tips != fresh.tips or (last.version != fresh.version and fresh.version != fresh.commit):
        return fresh, "Starting over: the commit or version has changed."
    if last.rollback:
        return fresh, "Starting over: the last try was rolled back."
    kept = []
    for old, new in zip(last.steps, fresh.steps, strict=False):
        if old.definition != new.definition:
            break
        if not _still_passes(store, old):
            # A step that ended in BLOCK needs a new run. If a review blocked the run only after the step
            # had ended, the step keeps that run, so that the release still reports the BLOCK.
            goes_on = old.state in ("passed", "held") or _verdict(store, old) != "BLOCK"
            kept.append(replace(new, run_id=old.run_id, suite=old.suite) if goes_on else new)
            break
        kept.append(old)
    plan.names |= {"version": last.version, "commit": last.commit}
    going_on = replace(last, steps=(*kept, *fresh.steps[len(kept) :]), smuggled={})
    return going_on, f"Going on from {going_on.at.name}." if going_on.at else ""


class ReleaseRunner:
    """Runs a release's steps on a thread of its own. Other threads may read `release` and `output`."""

    def __init__(
        self, plan: ReleasePlan, release: Release, on_line: Callable[[str], None], *, await_review: bool
    ) -> None:
        self.release = release
        self._plan = plan
        self.output = deque[str](maxlen=LINES_KEPT)
        """The last lines that the current step printed."""
        self.stopping = threading.Event()
        self._on_line = on_line
        self._await_review = await_review
        self._outset = plan.repository.outset()

    def run(self) -> None:
        plan = self._plan
        with plan.location.store() as self._store:
            while (index := self._next_step()) is not None:
                self._run_step(
                    index, partial(self._perform, plan.pipeline.steps[index], self.release.steps[index])
                )
                if self.release.steps[index].state != "passed":
                    break
            undo = plan.pipeline.on_failure
            if undo and self.release.verdict == "BLOCK" and self.release.has_started(undo.after):
                self.release = replace(self.release, rollback=StepResult(name="on failure", kind="run"))
                self._run_step(None, lambda context: self._command(context, undo.run, undo.timeout))
            releases.save(self._store, self.release)
            if plan.location.config.is_file():
                self._announce(release_notice(self.release, self._worst_cases()))

    def _next_step(self) -> int | None:
        return next(
            (at for at, step in enumerate(self.release.steps) if not _still_passes(self._store, step)), None
        )

    def _run_step(self, index: int | None, work: Callable[[StepContext], str]) -> None:
        """Do a step's work and store how it ended. `index` is None for the rollback."""

        def note(**changes: Any) -> None:
            before = self.release
            results = list(self.release.steps)
            if index is not None:
                results[index] = replace(results[index], **changes)
            rollback = replace(before.rollback, **changes) if before.rollback else None
            self.release = replace(before, steps=tuple(results), rollback=rollback)
            if self.release != before:
                releases.save(self._store, self.release)

        name = "on failure" if index is None else self.release.steps[index].name

        def note_start() -> None:
            if index is not None and name not in self.release.started:
                self.release = replace(self.release, started=(*self.release.started, name))
                releases.save(self._store, self.release)

        started = time.time()
        self.output.clear()
        self._on_line(printable(f"> {name}"))
        note(state="running", started_at=started)
        context = StepContext(
            self._plan, self._store, self.stopping, self._say, note, self._await_review, note_start
        )
        try:
            context.pause(0)
            ended = StepEndedError("passed", work(context))
        except StepEndedError as error:
            ended = error
        except GitError as error:
            ended = StepEndedError("failed", str(error))
        except UsageError as error:
            ended = StepEndedError("held", str(error))
        detail = self._plan.masker.message(ended.detail, 1000)
        note(
            state=ended.state,
            detail=detail,
            seconds=round(time.time() - started, 2),
            output=tuple(self.output),
        )
        self._on_line(f"  {ended.state}{': ' if detail else ''}{detail}")

    def _say(self, line: str) -> None:
        self.output.append(printable(self._plan.masker.mask(line))[:1000])
        self._on_line(f"  {self.output[-1]}")

    def _perform(self, step: ReleaseStep, earlier: StepResult, context: StepContext) -> str:
        if step.health or step.accept:
            context.note_start()
        if step.health:
            return steps.await_health(context, step.health)
        if step.accept:
            return steps.accept(context, step.accept, earlier)
        if _tips(self._plan) != self.release.tips:
            raise StepEndedError(
                "held", "there is a new commit, which earlier steps did not see; release again"
            )
        if step.merge:
            said = self._merge(step.merge)
            # A merge that fails changes nothing.
            context.note_start()
        else:
            said = self._command(context, step.run or [], step.timeout)
        tips = _tips(self._plan)
        if tips != self.release.tips:
            self.release = replace(self.release, tips=tips)
            return said or "the commit changed while it ran"
        return said

    def _command(self, context: StepContext, arguments: list[str], timeout: float) -> str:
        repository = self._plan.repository
        rules = self._plan.pipeline.branches.never_merge
        before = repository.watch(rules)
        try:
            return steps.run_command(context, arguments, timeout)
        finally:
            for rule in rules:
                if commits := repository.merged_since(before, rule):
                    self.release = replace(self.release, smuggled={rule.into: commits})
                    what = f"it merged {rule.source} into {rule.into} (commit {commits[0][:10]}), against never_merge"
                    raise StepEndedError("failed", f"{what}; undo that merge")
                if copies := repository.copied_since(before, rule, self._outset):
                    self.release = replace(self.release, smuggled={rule.into: copies})
                    what = f"it copied changes of {rule.source} into {rule.into} (commit {copies[0][:10]})"
                    raise StepEndedError("failed", f"{what}, against never_merge; remove that commit")

    def _merge(self, merge: Merge) -> str:
        pipeline = self._plan.pipeline
        repository = self._plan.repository
        rules = pipeline.branches.never_merge
        # The rules are checked again, because an earlier step may have moved a branch.
        merges = [step.merge for step in pipeline.steps if step.merge]
        for breach, why in repository.breaches(merges, rules, self._outset):
            if breach is merge:
                raise GitError(why)
        # Fast-forwarded, a feature's commits would count as the guarded branch's own.
        guarded = any(rule.source == merge.into and rule.into != merge.source for rule in rules)
        return f"{merge.into} is at {repository.merge(merge, fast_forward=not guarded)[:10]}"

    def _worst_cases(self) -> list[str]:
        """Those of the acceptance that the release stopped at."""
        step = self.release.at
        run = runs.by_id(self._store, step.run_id) if step else None
        return worst_cases(run, cases.rows(self._store, run.key)) if run else []

    def _announce(self, notice: Notice) -> None:
        if error := anyio.run(webhook.send, self._plan.location.workspace(), notice):
            self._on_line(f"The webhook failed: {error}")
