"""What each kind of step does. A step that does not pass raises StepEndedError."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import IO

import anyio
from msgspec.structs import replace

from tui_eval.model.pipeline import Accept, Health
from tui_eval.model.release import StepResult, StepState
from tui_eval.model.run import Run, Summary, is_version
from tui_eval.operations import amend
from tui_eval.operations.release.plan import ReleasePlan
from tui_eval.operations.run import plan, start
from tui_eval.operations.work import Child
from tui_eval.reports import plain, problem_lines
from tui_eval.store import cases, jobs, retries, runs
from tui_eval.store.database import Store

POLL_SECONDS = 0.05
HEALTH_EVERY = 1.0
_GRACE_SECONDS = 5
_LONGEST_LINE = 20_000
# The guard ends a command's process group if the guard's input closes before a line arrives.
# That happens when this process is killed.
_GUARD = ("/bin/sh", "-c", 'read -r said || kill -s TERM -- "-$0"')


class StepEndedError(Exception):
    """The state in which a step ended, and why."""

    def __init__(self, state: StepState, detail: str = "") -> None:
        super().__init__(detail)
        self.state = state
        self.detail = detail


@dataclass
class StepContext:
    """What a running step needs from its release, and how it reports back."""

    plan: ReleasePlan
    store: Store
    stopping: threading.Event
    say: Callable[[str], None]
    note: Callable[..., None]
    """Changes fields of the step's result, and stores it."""
    await_review: bool
    note_start: Callable[[], None]
    """Stores that the step has begun its work, and so may have changed something."""

    def pause(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise StepEndedError("interrupted")


def run_command(context: StepContext, arguments: Sequence[str], timeout: float) -> str:
    # Output goes to a file. A server that the command leaves running would hold a pipe open, or die with it.
    with tempfile.NamedTemporaryFile("ab") as sink, open(sink.name, "rb") as output:  # noqa: PTH123
        try:
            process = subprocess.Popen(
                context.plan.fill(list(arguments)),
                cwd=context.plan.folder,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise StepEndedError(
                "failed", f"{arguments[0]} cannot be run: {getattr(error, 'strerror', error)}"
            ) from None
        deadline = time.monotonic() + timeout
        guard = subprocess.Popen([*_GUARD, str(process.pid)], stdin=subprocess.PIPE, start_new_session=True)
        try:
            context.note_start()
            while process.poll() is None:
                for line in _new_lines(output, deadline):
                    context.say(line)
                if time.monotonic() > deadline:
                    raise StepEndedError("failed", f"timed out after {timeout:g}s")
                context.pause(POLL_SECONDS)
        finally:
            if process.poll() is None:
                _end_process_group(process)
            guard.communicate(b"done\n")
            for line in _new_lines(output, time.monotonic() + _GRACE_SECONDS, whole=False):
                context.say(line)
    if process.returncode > 0:
        raise StepEndedError("failed", f"exit code {process.returncode}")
    if process.returncode < 0:
        raise StepEndedError("failed", f"ended by signal {-process.returncode}")
    return ""


def _new_lines(output: IO[bytes], deadline: float, *, whole: bool = True) -> Iterator[str]:
    """Half a line waits for its end, since half a secret would not be masked."""
    while time.monotonic() < deadline and (data := output.readline(_LONGEST_LINE)):
        if whole and not data.endswith(b"\n") and len(data) < _LONGEST_LINE:
            output.seek(-len(data), os.SEEK_CUR)
            return
        yield data.decode(errors="replace").rstrip().rpartition("\r")[2]


def _end_process_group(process: "subprocess.Popen[bytes]") -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)
    process.wait()


def await_health(context: StepContext, health: Health) -> str:
    from tui_eval.http import Http, HttpError, Request, read_text

    request = Request("GET", context.plan.fill(health.url), context.plan.fill(health.headers))
    deadline = time.monotonic() + health.timeout
    said = ""

    async def ask() -> None:
        async with aclosing(Http()) as http:
            seconds = round(min(10, max(deadline - time.monotonic(), 0.1)), 1)
            # Any body is a sign of life, even one that is not text.
            await http.exchange(request, seconds, None, lambda _, response: read_text(response))

    while True:
        try:
            anyio.run(ask)
            return f"{request.title} is up"
        except HttpError as error:
            if str(error) != said:
                said = str(error)
                context.say(said)
        if time.monotonic() >= deadline:
            raise StepEndedError("failed", f"not up after {health.timeout:g}s: {said}")
        context.pause(min(HEALTH_EVERY, deadline - time.monotonic()))


def accept(context: StepContext, wanted: Accept, earlier: StepResult) -> str:
    store = context.store
    location = context.plan.location
    request = context.plan.request(wanted)
    planned = plan(location, request)
    run = runs.by_id(store, earlier.run_id) if earlier.suite == planned.suite else None
    if run and _is_of_one_build(run):
        context.say(f"Going on with run {run.id}: only what has no verdict is tried again.")
        _queue_cases_without_verdict(store, run)
    else:
        work = start(location, request, planned)
        run = work.run
        for warning in work.warnings:
            context.say(f"warning: {warning}")
    context.note(run_id=run.id, suite=planned.suite)
    context.say(plain.opening(store, run))
    _finish_run(context, run)
    *lines, _ = plain.closing(store, runs.get(store, run.key))
    for line in filter(None, lines):
        context.say(line)
    summary = _await_verdict(context, run)
    if summary.verdict == "BLOCK":
        raise StepEndedError("failed", plain.verdict_line(run, summary))
    for case_id, failure in retries.later_failures(store, runs.get(store, run.key)).items():
        what = f"{case_id} has since failed on the same build, in run {failure.run}"
        raise StepEndedError("held", f"{what}; look at that, and then release with --restart")
    return plain.verdict_line(run, summary)


def _finish_run(context: StepContext, run: Run) -> None:
    """An expected version is read again even if no case is left, since the target may have changed meanwhile."""
    store = context.store
    if run.spec.expect_version:
        runs.set_versions(store, run.key, replace(runs.get(store, run.key).versions, confirmed_at_end=False))
    if jobs.remain(store, run.key) or run.spec.expect_version:
        _follow(context, run, Child(store, context.plan.location, run))


def _await_verdict(context: StepContext, run: Run) -> Summary:
    """Waits while the run is on HOLD, if somebody is there to review it."""
    has_waited = False
    while True:
        summary = runs.summary(context.store, runs.get(context.store, run.key))
        if summary.verdict == "HOLD":
            verdict = plain.verdict_line(run, summary)
            context.note(state="held", detail=verdict)
            if not context.await_review or context.stopping.wait(0.3):
                raise StepEndedError("held", verdict)
            has_waited = True
        elif has_waited and summary.verdict == "SHIP":
            _finish_run(context, run)
            has_waited = False
        else:
            return summary


def _is_of_one_build(run: Run) -> bool:
    expected = run.spec.expect_version or run.version or ""
    return all(is_version(expected, seen) for seen in run.versions.seen)


def _queue_cases_without_verdict(store: Store, run: Run) -> None:
    if runs.summary(store, run).verdict == "HOLD":
        rows = cases.rows(store, run.key)
        errors = [
            row.key for row in rows if row.outcome == "ERROR" and not amend.may_have_written(store, row.key)
        ]
        amend.queue_rerun(store, run, errors)
        amend.queue_rejudge(store, run, [row.key for row in rows if row.outcome == "JUDGE_ERROR"])


def _follow(context: StepContext, run: Run, child: Child) -> None:
    try:
        workspace = context.plan.location.config.parent
        for line in problem_lines.follow(context.store, run, workspace, lambda: child.running, context.pause):
            context.say(line)
    finally:
        child.stop()
        child.wait()
    if failure := child.failure:
        context.say(f"The runner stopped: {failure}")
