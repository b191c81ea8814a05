"""Starts a new run like an earlier one."""

import glob
from collections.abc import Sequence
from dataclasses import replace

from tui_eval.model.artifact import NO_TARGET
from tui_eval.model.errors import UsageError
from tui_eval.model.origin import ShardOrigin
from tui_eval.model.run import Run
from tui_eval.operations.location import Location
from tui_eval.operations.run import RunRequest, start
from tui_eval.operations.selection import Selection
from tui_eval.operations.work import Work


def start_again(location: Location, earlier: Run, only: Sequence[str] = ()) -> Work:
    """The new run has the earlier one's target, filters and limits, and today's files. `only` has case ids."""
    spec = earlier.spec
    if spec.origin.takes_submissions or isinstance(spec.origin, ShardOrigin):
        what = f"Run {earlier.id} is a queue or a shard, so it cannot be started again from here."
        raise UsageError(what, "Use `tui-eval run`.")
    root = location.workspace().root
    names_one_target = len(spec.targets) == 1 and spec.target != NO_TARGET
    selection = replace(
        Selection.from_description(spec.selection),
        paths=[root / path for path in spec.paths],
        target=spec.target if names_one_target else None,
    )
    if only:
        selection = replace(selection, cases=list(map(glob.escape, only)), tags=(), layers=())
    request = RunRequest(
        selection=selection,
        concurrency=spec.concurrency,
        repeat=spec.repeat,
        no_judge=spec.no_judge,
        max_cost=spec.max_cost,
    )
    return start(location, request)
