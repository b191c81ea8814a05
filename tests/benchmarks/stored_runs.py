"""Large stored runs, made by copying the cases of a real run of the example workspace."""

import subprocess
import sys
from contextlib import contextmanager

from msgspec.structs import replace

from tui_eval.operations.location import Location
from tui_eval.store import cases, runs

_WITH_EVIDENCE = 200
"""Only the first cases of a copy can be opened in full; lists never read evidence."""
_RESULT = "standing, outcome, blame, root_cause, agent_cost"
_HISTORY = {"events": "type, body", "evidence": "attempt, packages, body", "judge_calls": "body"}


@contextmanager
def practice_workspace(folder, release="good"):
    """Yields its location, with the practice system served by another process."""
    command = [sys.executable, "-m", "tui_eval", "demo", folder, "--serve", "--release", release]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith(b"Serving")
            yield Location.of(folder)
        finally:
            server.terminate()


def real_run(folder):
    """Of the faulty release, so that it has every kind of problem."""
    with practice_workspace(folder, "faulty") as location:
        subprocess.run([sys.executable, "-m", "tui_eval", "run"], cwd=folder, stdout=subprocess.DEVNULL)
        with location.store() as store:
            return runs.resolve(store, "latest")


def case_id(position):
    return f"case-{position:06}"


def copy_run(store, original, size, *, unfinished=0, baseline=None):
    """Repeats the cases that write nothing. The last `unfinished` are left for `resume` to run."""
    models = [row for row in cases.rows(store, original.key) if not row.info.writes]
    scenarios = [cases.scenario_text(store, row.key) for row in models]
    spec = replace(original.spec, case_count=size, suite_count=size, baseline=baseline and baseline.id)
    new_cases = [
        runs.NewCase(replace(models[at % len(models)].info, id=case_id(at)), scenarios[at % len(models)])
        for at in range(size)
    ]
    with store.writing():
        # Without the policy that it was masked under, every reader would mask the copy again.
        run = runs.create(store, spec, new_cases, runs.setup(store, original.key))
        first = cases.find(store, run.key, case_id(0)).key
        done = [(first + at, at % len(models)) for at in range(size - unfinished)]
        store.connection.executemany(
            f"UPDATE cases SET ({_RESULT}) = (SELECT {_RESULT} FROM cases WHERE key = ?) WHERE key = ?",
            ((models[model].key, key) for key, model in done),
        )
        for table, columns in _HISTORY.items():
            store.connection.executemany(
                f"INSERT INTO {table} (case_key, {columns}) SELECT ?, {columns} FROM {table} WHERE case_key = ?",
                ((key, models[model].key) for key, model in done[:_WITH_EVIDENCE]),
            )
        store.execute("DELETE FROM jobs WHERE run = ? AND case_key < ?", run.key, first + len(done))
        runs.settle(store, run.key)
        return runs.get(store, run.key)
