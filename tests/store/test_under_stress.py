"""Clocks that jump, files that go away, pruning that is cut short, and long histories."""

import os
import shutil
import sqlite3
import time

import pytest

from tests.support.transcripts import reply
from tests.verdict.test_outcome import FINDINGS
from tui_eval.model.result import Attempt
from tui_eval.operations.prune import prune
from tui_eval.store import cases, deletion, runners, runs
from tui_eval.store.compression import Compressor
from tui_eval.store.read_back import require_readable
from tui_eval.verdict import repeats


@pytest.fixture
def database(project, agent):
    agent["q"] = reply("Fine.")
    assert project.run({"query": "q"}).code == 0
    return project.root / "data" / "results.db"


def shift(monkeypatch, clock, seconds):
    now = getattr(time, clock)
    monkeypatch.setattr(time, clock, lambda: now() + seconds)


@pytest.mark.parametrize(("wall", "steady", "alive"), [(600, 0, True), (-600, 0, True), (600, 600, False)])
def test_only_real_silence_makes_a_runner_dead(project, database, monkeypatch, wall, steady, alive):
    with project.store() as store:
        runner = runners.register(store, 1)
        shift(monkeypatch, "time", wall)
        shift(monkeypatch, "monotonic", steady)
        runners.retire_dead(store, 1)
        assert runners.beat(store, runner) is alive


@pytest.mark.parametrize("name", ["results.db", "results.db-wal"])
def test_writing_to_a_deleted_file_is_an_error(project, database, name):
    with project.store() as store:
        database.with_name(name).unlink()
        with pytest.raises(sqlite3.DatabaseError, match="deleted or replaced"):
            runs.settle(store, 1)


def test_a_run_is_not_confirmed_once_an_older_copy_is_written_over_it(project, database):
    older = shutil.copy(database, project.root / "older.db")
    with project.store() as store:
        run = runs.create(store, runs.get(store, 1).spec, [])
        require_readable(store, run.key)
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        shutil.copyfile(older, database)
        runs.settle(store, run.key)
        with pytest.raises(sqlite3.DatabaseError):
            require_readable(store, run.key)


def test_read_only_results_can_be_read_and_not_changed(project, database, monkeypatch):
    # A stand-in for a read-only mount, which needs privileges.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with project.store() as store:
        assert runs.summary(store, runs.get(store, 1)).verdict == "SHIP"
        assert not database.with_name("results.db-wal").exists()
    refused = project.run()
    assert (refused.code, "read-only" in refused.err) == (2, True)


def test_the_next_prune_finishes_one_that_was_cut_short(project, database):
    project.run()
    with project.store() as store:
        deletion.delete_run(store, 1)
        assert [run.key for run in runs.recent(store)] == [2]
        assert prune(store, 20, 30, dry_run=False) == []
        assert store.execute("SELECT run FROM cases").fetchall() == [(2,)]


def passing(number):
    return Attempt(number=number, repeat=number, at=0, finding=FINDINGS["PASS"])


def test_adding_an_attempt_takes_the_same_work_however_many_came_before(project, database, monkeypatch):
    calls = []
    for owner, name in ((Compressor, "decompress"), (repeats, "contenders_of")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real: calls.append(real) or real(*given))
    work = {}
    with project.store() as store, store.writing():
        run = runs.get(store, 1)
        for number in range(2, 101):
            calls.clear()
            cases.append(store, run, 1, passing(number))
            work[number] = len(calls)
    assert work[100] == work[20] > 0


def test_a_long_history_has_what_others_stored_and_not_what_was_undone(project, database):
    failing = Attempt(number=50, repeat=50, at=0, finding=FINDINGS["FAIL"])
    with project.store() as store, project.store() as other:
        run = runs.get(store, 1)
        for number in range(2, 12):
            cases.append(store, run, 1, passing(number))
        with pytest.raises(InterruptedError), store.writing():
            cases.append(store, run, 1, failing)
            raise InterruptedError
        assert cases.append(store, run, 1, passing(12)).finding.outcome == "PASS"
        cases.append(other, run, 1, failing)
        assert cases.append(store, run, 1, passing(13)).finding.outcome == "FAIL"
