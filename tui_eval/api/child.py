"""The child process that carries out a program's request. Its argument is the folder that holds the request."""

import pickle
import sqlite3
import sys
from pathlib import Path

from msgspec.structs import replace

from tui_eval.api.messages import REPLY_FILE, REQUEST_FILE, ListedCase, Reply, Request, RunError
from tui_eval.api.options import Options, read_options
from tui_eval.engine.process import run_to_end
from tui_eval.engine.runner import Runner
from tui_eval.exiting import exit_if_stuck, replace_abrupt_exit_code
from tui_eval.model.errors import StoreError, UsageError
from tui_eval.model.run import EXIT_CODES
from tui_eval.model.text import one_line, printable
from tui_eval.operations.location import Location
from tui_eval.operations.report import prepare_output, write_report
from tui_eval.operations.run import start
from tui_eval.reports.building import case_reports, run_report
from tui_eval.startup import tune_process
from tui_eval.store import runners, runs


def _run(location: Location, options: Options) -> Reply:
    # A Python agent may change the current folder.
    json_file = Path(options.json).absolute() if options.json else None
    prepare_output(json_file)
    work = start(location, options.run_request())
    with location.store() as store:
        runner = runners.register(store, work.run.key)
        run_to_end(lambda: Runner(store, work.run, runner, work.services), follow_stdin=True)
        with store.reading():
            run = runs.get(store, work.run.key)
            report = replace(run_report(store, run), cases=list(case_reports(store, run)))
            if json_file:
                write_report(store, run.key, "json", json_file)
    return Reply(report=report, warnings=[one_line(each) for each in work.warnings])


def _list(location: Location, options: Options) -> Reply:
    selected = options.selection().apply(location.workspace())
    scenarios = (case.scenario for case in selected.cases)
    listed = [ListedCase(each.id, (each.layer, *each.tags)) for each in scenarios]
    listed += [ListedCase(case_id, skip=reason) for case_id, reason in selected.skipped.items()]
    return Reply(listed=listed)


def _answer(request: Request) -> Reply:
    try:
        options = read_options(request.options)
        database = Path(options.db).absolute() if options.db else None
        location = Location.of(Path(request.workspace).absolute(), database)
        act = _run if request.action == "run" else _list
        return act(location, options)
    except UsageError as error:
        return Reply(error=RunError(printable(str(error)), error.problems))
    except (StoreError, sqlite3.Error) as error:
        fix = "If the file is intact, fix the cause and run `tui-eval resume`."
        return Reply(error=RunError(f"The results database failed: {error}.\n  {fix}"))


def main(folder: Path) -> None:
    tune_process()
    replace_abrupt_exit_code(EXIT_CODES["HOLD"])
    request: Request = pickle.loads((folder / REQUEST_FILE).read_bytes())
    # An empty entry is the current folder, which a Python agent may leave.
    sys.path += [str(Path(entry).absolute()) for entry in request.import_path if entry not in sys.path]
    draft = folder / f"{REPLY_FILE}.draft"
    draft.write_bytes(pickle.dumps(_answer(request)))
    draft.replace(folder / REPLY_FILE)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    finally:
        exit_if_stuck(0)  # The caller goes by the reply, and not by this code.
