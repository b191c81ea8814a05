import asyncio
import gc
import json
import os
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
import typer.main

import tui_eval
from tests.support.transcripts import reply
from tui_eval.api.options import Options
from tui_eval.cli.app import app

FINE = {"query": "q", "expects": {"answer": {"contains": "Fine"}}}
WRONG = {"query": "q", "expects": {"answer": {"contains": "42"}}}


@pytest.fixture
def workspace(project, agent):
    project.cases(FINE | {"tags": ["smoke"]}, WRONG)
    project.write("tui-eval.yaml", project.config)
    return project.root


def use_python_agent(project, body):
    project.write(
        "agent.py", f"import os, sys\ndef answer(*args, **kwargs):\n    {body}\n    return 'Fine.'\n"
    )
    project.write("tui-eval.yaml", {"targets": {"agent": {"type": "python", "function": "agent.py:answer"}}})
    project.cases(FINE)


def test_the_report_is_the_one_that_is_stored(project, workspace):
    report = tui_eval.run(workspace, json=workspace / "out.json", model="m-1")
    assert isinstance(report, tui_eval.RunReport)
    assert report.verdict == "BLOCK"
    assert {case.case_id: case.outcome for case in report.cases} == {"c1": "PASS", "c2": "FAIL"}
    written = json.loads((workspace / "out.json").read_bytes())
    assert json.loads(msgspec.json.encode(report)) == written == project.report().report
    assert "m-1" in json.dumps(written["manifest"])


def test_options_select_cases_and_an_idle_filter_warns(workspace, server):
    with pytest.warns(tui_eval.RunWarning, match="smoek matches no case"):
        report = tui_eval.run(tag=["smoke", "smoek"], paths=workspace / "scenarios", repeat=2)
    assert (report.verdict, len(report.cases), len(server.seen)) == ("SHIP", 1, 2)


def test_every_option_of_the_command_is_a_keyword(project):
    project.cli("--help")
    params = typer.main.get_command(app).commands["run"].params
    names = {max(each.opts, key=len).lstrip("-").replace("-", "_") for each in params} - {"config", "no_tui"}
    assert names == set(tui_eval.RunOptions.__annotations__) == set(Options.__struct_fields__)


@pytest.mark.parametrize(("options", "said"), [({"repeat": 0}, "repeat"), ({"case": []}, "case")])
def test_a_wrong_option_runs_nothing(workspace, server, options, said):
    with pytest.raises(tui_eval.RunError, match=said):
        tui_eval.run(workspace, **options)
    assert server.seen == []


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="tags is not an option"):
        tui_eval.run(tags="smoke")


def test_a_broken_scenario_is_raised_with_its_place(project, workspace):
    project.write("scenarios/cases.yaml", "id: a\nquery: q\nexpectz: {}\n")
    with pytest.raises(tui_eval.RunError, match="expectz") as raised:
        tui_eval.run(workspace)
    assert [(each.file, each.line) for each in raised.value.problems] == [("scenarios/cases.yaml", 3)]


def host_state():
    return [
        (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)],
        (os._exit, sys.getswitchinterval(), resource.getrlimit(resource.RLIMIT_NOFILE)),
        (os.getcwd(), sys.stdin, sys.stdout, sys.stderr, list(sys.path), dict(os.environ)),  # noqa: PTH109
    ]


def test_the_host_is_left_alone_even_by_a_python_agent(project, capsys):
    use_python_agent(project, "print('noise'); os.chdir('/'); sys.stdout = None; os.environ['LEFT'] = '1'")
    before = host_state()
    assert tui_eval.run().verdict == "SHIP"
    assert host_state() == before
    assert capsys.readouterr() == ("", "")


def test_workspace_code_cannot_end_the_host(project):
    use_python_agent(project, "os._exit(0)")
    with pytest.raises(tui_eval.RunError, match=r"called os\._exit"):
        tui_eval.run()


def test_a_script_that_is_its_own_agent_does_not_start_runs_without_end(project):
    use_python_agent(project, "pass")
    project.write("agent.py", "import tui_eval\ntui_eval.run()\n")
    with pytest.raises(tui_eval.RunError, match="A run cannot start another"):
        tui_eval.run()


def test_a_python_agent_imports_from_the_hosts_path(project, monkeypatch):
    monkeypatch.syspath_prepend(project.write("src/only_on_the_path.py", "").parent)
    use_python_agent(project, "import only_on_the_path")
    assert tui_eval.run().verdict == "SHIP"


def test_runs_overlap_in_a_loop_and_a_thread(workspace, agent):
    everybody = threading.Barrier(4, timeout=60)
    agent["q"] = lambda request: (everybody.wait(), reply("Fine."))[1]

    async def host(pool):
        in_thread = pool.submit(tui_eval.run, case="c1")
        tasks = [asyncio.create_task(tui_eval.arun(case=case)) for case in ("c1", "c2")]
        await asyncio.sleep(0)
        in_loop = tui_eval.run(case="c2")
        return [in_thread.result(), *await asyncio.gather(*tasks), in_loop]

    with ThreadPoolExecutor() as pool:
        reports = asyncio.run(host(pool))
    assert [each.verdict for each in reports] == ["SHIP", "SHIP", "BLOCK", "BLOCK"]
    assert len({each.run_id for each in reports}) == 4


def test_a_cancelled_run_can_be_resumed(project, workspace, agent):
    asked = threading.Event()
    released = threading.Event()

    def slowly(request):
        asked.set()
        released.wait(60)
        return reply("Fine.")

    async def host():
        task = asyncio.create_task(tui_eval.arun(concurrency=1))
        await asyncio.to_thread(asked.wait, 60)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    agent["q"] = slowly
    asyncio.run(host())
    released.set()
    assert project.report().report["state"] == "stopped"
    assert project.verdict("resume").outcomes == {"c1": "PASS", "c2": "FAIL"}


def test_importing_the_package_is_light():
    program = "import sys, tui_eval; print([name for name in sys.modules if name.startswith('tui_eval.')])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_registered_functions_can_still_be_called():
    @tui_eval.check
    def says(trace, word):
        return word in trace.answer_text or f"{word} is missing"

    @tui_eval.golden_query(tenant_free=True)
    def stock(db, material):
        return {"tons": db[material]}

    trace = tui_eval.Trace(turns=(tui_eval.Turn(user="q", answer="Fine."),))
    assert (says(trace, word="Fine"), says(trace, "42")) == (True, "42 is missing")
    assert stock({"lime": 310}, material="lime") == {"tons": 310}
