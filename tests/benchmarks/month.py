"""A month of a monitor: 200 cases every five minutes, on a simulated clock.

The first and last rounds are played in full. Those between are stored as copies of a played round, and are thinned
by the monitor's own code. `--played 4320` plays them all.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from msgspec.structs import replace

from tests.benchmarks.workload import SCENARIO, serving, stats, write_workspace
from tui_eval.model.monitor import Incident
from tui_eval.operations.location import Location
from tui_eval.operations.monitor.watch import MonitorRequest, Watch
from tui_eval.operations.run import RunRequest
from tui_eval.store import cases, monitors, runs, thinning

CASES = 200
EVERY = 300
ROUNDS_A_DAY = 86_400 // EVERY
_RESULT = "standing, outcome, blame, root_cause, agent_cost"
_HISTORY = {"events": "type, body", "evidence": "attempt, packages, body", "judge_calls": "body"}
_PAIRS = "cases AS copy JOIN cases AS model ON model.id = copy.id AND model.run = ?2"


class Month:
    """A monitor with its store and its clock."""

    def __init__(self, location, store):
        self.store = store
        self.now = time.time()
        self.watch = Watch(location, store, MonitorRequest(RunRequest(), EVERY), clock=lambda: self.now)
        self.key = self.watch.monitor.key

    def play(self, count):
        seconds = []
        memory = []
        for _ in range(count):
            self.now += EVERY
            started = time.process_time()
            self.watch.play_round()
            seconds.append(time.process_time() - started)
            memory.append(psutil.Process().memory_info().rss / 1e6)
        last = monitors.last_round(self.store, self.key)
        assert last.verdict == "SHIP", last.reasons
        later = count // 2
        print(
            f"to round {last.number:,}: {median(seconds[later:]):.2f} s of CPU a round in the later half;"
            f" memory {memory[later]:.1f} MB halfway, {memory[-1]:.1f} MB at the end; {self.size()}",
            flush=True,
        )

    def copy(self, count):
        """One round of each day is named by an incident, so that its evidence stays."""
        store = self.store
        last = monitors.last_round(store, self.key)
        run = runs.by_id(store, last.run_id)
        made_with = runs.setup(store, run.key)
        rows = cases.rows(store, run.key)
        new_cases = [runs.NewCase(row.info, cases.scenario_text(store, row.key)) for row in rows]
        for number in range(last.number + 1, last.number + count + 1):
            self.now += EVERY
            with store.writing():
                run = self._copy_run(run, new_cases, made_with, number)
                finished = replace(
                    last, number=number, run_id=run.id, started_at=self.now, finished_at=self.now
                )
                monitors.add_round(store, self.key, finished)
                if number % ROUNDS_A_DAY == ROUNDS_A_DAY // 2:
                    incident = Incident(opened_at=self.now, round=number, run_id=run.id, cases=())
                    closed = replace(incident, closed_at=self.now, alerted=True, recovery_alerted=True)
                    monitors.save_incident(store, self.key, closed)
            thinning.thin(store, self.key)
            if number % (5 * ROUNDS_A_DAY) == 0:
                print(f"to round {number:,}: {self.size()}", flush=True)

    def _copy_run(self, model, new_cases, made_with, number):
        store = self.store
        spec = replace(model.spec, origin=replace(model.spec.origin, round=number))
        run = runs.create(store, replace(spec, repeat=0), new_cases, made_with)
        store.execute(
            f"""UPDATE cases SET ({_RESULT}) = (
                SELECT {_RESULT} FROM cases AS model WHERE model.run = ?2 AND model.id = cases.id) WHERE run = ?1""",
            run.key,
            model.key,
        )
        for table, columns in _HISTORY.items():
            store.execute(
                f"""INSERT INTO {table} (case_key, {columns}) SELECT copy.key, {columns}
                FROM {_PAIRS} JOIN {table} ON case_key = model.key WHERE copy.run = ?1 ORDER BY {table}.key""",
                run.key,
                model.key,
            )
        runs.set_spec(store, run.key, spec)
        store.execute(
            "UPDATE runs SET summary = (SELECT summary FROM runs WHERE key = ?2) WHERE key = ?1",
            run.key,
            model.key,
        )
        return replace(run, spec=spec)

    def size(self):
        files = self.store.path.parent.glob(f"{self.store.path.name}*")
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        return f"{megabytes:.1f} MB on disk with {self.store.value('SELECT count(*) FROM runs')} runs"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30 * ROUNDS_A_DAY)
    parser.add_argument("--played", type=int, default=50, help="How many rounds are played at each end.")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, serving(agent_ms=0, judge_ms=0) as url:
        folder = Path(name)
        write_workspace(folder, url, 0)
        # The stand-in agent fails a case whose number ends in 9.
        scenarios = (SCENARIO.format(number=10 * number) for number in range(CASES))
        (folder / "scenarios" / "cases.yaml").write_text("".join(scenarios))
        location = Location.of(folder)
        with location.store(create=True) as store:
            month = Month(location, store)
            month.play(asked.played)
            month.copy(asked.rounds - 2 * asked.played)
            month.play(asked.played)
        counts = stats(url)
        print(f"{counts['agent']:,} requests to the agent, {counts['judge']:,} to the judges")


if __name__ == "__main__":
    main()
