import gzip
import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from tests.support.project import wait_until
from tests.support.transcripts import reply
from tui_eval.store import database, migrations, schema

RELEASED = sorted((Path(__file__).parents[1] / "data" / "databases").glob("*.db.gz"))


def contains(now, then):
    """A later version may add fields, and must keep every one that there was."""
    if isinstance(then, dict):
        # A root cause is stored as its code. Its label and advice are in the words of today's version.
        reworded = ("label", "nextStep") if then.keys() >= {"code", "label"} else ()
        return isinstance(now, dict) and all(
            key in now and (key in reworded or contains(now[key], value)) for key, value in then.items()
        )
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(contains, now, then))
    return now == then


def test_every_format_has_a_fixture():
    assert {f"format-{n}.db.gz" for n in range(1, schema.FORMAT + 1)} == {path.name for path in RELEASED}


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def released(project, request):
    project.write("data/results.db", gzip.decompress(request.param.read_bytes()))
    return json.loads(
        gzip.decompress(request.param.with_name(request.param.name.replace(".db", ".json")).read_bytes())
    )


def test_a_released_database_opens_whole(project, released):
    assert len(released) >= 3
    for run_id, report in released.items():
        assert contains(project.report(run_id).report, report)
        assert [
            project.cli("report", run_id, "--format", each).code for each in ("markdown", "junit", "html")
        ] == [0] * 3
    assert [
        project.cli(command).code for command in ("runs", "cost", "changes", "disagreement", "compare")
    ] == [0] * 5


def test_a_migration_keeps_the_data_and_one_that_fails_changes_nothing(project, released, monkeypatch):
    def broken(db):
        db.execute("DELETE FROM runs")
        db.execute("not SQL")

    monkeypatch.setattr(database, "FORMAT", schema.FORMAT + 1)
    monkeypatch.setitem(migrations.STEPS_TO, schema.FORMAT + 1, [broken])
    assert project.cli("runs").code == 2
    monkeypatch.setitem(
        migrations.STEPS_TO, schema.FORMAT + 1, [lambda db: db["runs"].add_column("note", str)]
    )
    assert all(contains(project.report(run_id).report, report) for run_id, report in released.items())
    monkeypatch.undo()
    assert "newer tui-eval" in project.cli("runs", "--db", project.root / "data" / "results.db").err


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE mine (a)",
        f"CREATE TABLE runs (a); PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = 999",
        None,
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(project, agent, script):
    file = project.write("other/x.db", b"" if script else b"notes, and no database at all")
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script or "")
    before = file.read_bytes()
    project.cases({"query": "q"})
    commands = (
        ["run", "--db", file],
        ["watch", "--db", file],
        ["merge", file],
        ["prune", "--keep", 1, "--db", file],
    )
    assert [project.cli(*command).code for command in commands] == [2] * 4
    assert (file.read_bytes(), list(file.parent.iterdir())) == (before, [file])


def test_a_runner_a_worker_and_three_watchers_share_a_file_while_another_holds_the_lock(
    project, server, agent
):
    go = threading.Event()
    agent["q"] = lambda request: go.wait(60) and reply("Fine.")
    project.cases(*[{"query": "q"}] * 200)
    runner = project.spawn("run")
    wait_until(lambda: server.seen)
    watchers = [project.spawn("watch") for _ in range(3)]
    for watcher in watchers:
        watcher.stdout.readline()
    files = [project.write(f"a{n}.json", [{"id": n}]) for n in range(50)]
    project.cli("artifact", "submit", *files, "--gold", files[0])
    worker = project.spawn("worker", "--drain")
    with project.store() as store, store.writing():
        go.set()
        with pytest.raises(TimeoutExpired):
            runner.wait(3)
    for process in (runner, worker, *watchers):
        output = process.stdout.read()
        assert (process.wait(), "locked" in output, process is worker or "200 PASS" in output) == (
            0,
            False,
            True,
        )
