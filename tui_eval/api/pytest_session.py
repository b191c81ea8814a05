"""Shows a workspace's cases as pytest's tests. They are run together, before pytest turns to the first."""

import glob
import os
import pickle
import tempfile
import warnings
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from tui_eval.api.messages import ListedCase, RunError, RunOptions, RunWarning
from tui_eval.api.pytest_results import Result, case_result, gate_results
from tui_eval.api.running import list_cases, run
from tui_eval.files import forward_slashes
from tui_eval.model.text import one_line
from tui_eval.reports.model import RunReport

_NOT_RUN = Result("error", "The run did not cover this case.")
_RESULTS_KEY = "tui_eval_results"


class WorkspacePlugin:
    """One session's work on a workspace. Under xdist the controller runs it, and workers read the results."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.path = (config.invocation_params.dir / config.getoption("tui_eval")).resolve()
        inside = self.path.is_relative_to(config.rootpath) and self.path != config.rootpath
        self._node_id = forward_slashes(os.path.relpath(self.path, config.rootpath)) if inside else "tui-eval"
        self.options = RunOptions(
            target=config.getoption("tui_eval_target"), no_judge=config.getoption("tui_eval_no_judge")
        )
        self._begun = False
        self._report: RunReport | None = None
        self._warnings: list[str] = []
        self._is_worker = hasattr(config, "workerinput")
        if hasattr(config, "workerinput"):
            self._results_file = Path(config.workerinput[_RESULTS_KEY])
        else:
            folder = tempfile.TemporaryDirectory(prefix="tui-eval-")
            config.add_cleanup(folder.cleanup)
            self._results_file = Path(folder.name) / "results"

    @cached_property
    def results(self) -> dict[str, Result]:
        if not self._results_file.exists():
            return {}
        results: dict[str, Result] = pickle.loads(self._results_file.read_bytes())
        return results

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Session):
            cases = Cases.from_parent(collector, name=self._node_id, nodeid=self._node_id, path=self.path)
            cases.plugin = self
            report.result.append(cases)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        option = self._config.option
        gives_up = session.testsfailed and not option.continue_on_collection_errors
        if not (self._is_worker or gives_up or option.collectonly or option.setuponly):
            self._run([item.nodeid for item in session.items])
        ending = yield
        if self._report:
            for name, result in gate_results(self._report).items():
                session.testscollected += 1
                self._log_gate(name, result)
        return ending

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_RESULTS_KEY] = str(self._results_file)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._run(ids)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, Case) and report.when == "call":
            report.duration = item.result.seconds
        return report

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if report := self._report:
            scope = f"{report.scope.selected} of {report.scope.total} cases"
            terminalreporter.section(f"tui-eval: {report.verdict}, run {report.run_id}, {scope}")
            for line in (*report.reasons, *self._warnings):
                terminalreporter.line(one_line(line, 1000))

    def _run(self, node_ids: Sequence[str]) -> None:
        prefix = f"{self._node_id}::"
        chosen = {each.removeprefix(prefix) for each in node_ids if each.startswith(prefix)}
        if self._begun or not chosen:
            return
        self._begun = True
        try:
            results = self._results_of(chosen)
        except RunError as error:
            results = dict.fromkeys(chosen, Result("error", str(error)))
        self._results_file.write_bytes(pickle.dumps(results))

    def _results_of(self, chosen: set[str]) -> dict[str, Result]:
        runnable = {case.id for case in self.listed if case.skip is None}
        if runnable.isdisjoint(chosen):
            return {}
        options = self.options.copy()
        if not runnable <= chosen:
            options["case"] = sorted(map(glob.escape, chosen & runnable))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RunWarning)
            report = run(self.path, **options)
        self._warnings = [f"warning: {each.message}" for each in caught]
        self._report = report
        return {case.case_id: case_result(case, report.run_id) for case in report.cases}

    @cached_property
    def listed(self) -> Sequence[ListedCase]:
        return list_cases(self.path, **self.options)

    def _log_gate(self, name: str, result: Result) -> None:
        """A gate is not collected as a test, so that no filter can leave it out."""
        node_id = f"{self._node_id}::gate::{name}"
        location = (self._node_id, None, f"gate {name}")
        failure = pytest.TestReport(
            node_id, location, {}, "failed", result.message, "call" if result.kind == "failure" else "setup"
        )
        teardown = pytest.TestReport(node_id, location, {}, "passed", None, "teardown")
        self._config.hook.pytest_runtest_logstart(nodeid=node_id, location=location)
        for report in (failure, teardown):
            self._config.hook.pytest_runtest_logreport(report=report)
        self._config.hook.pytest_runtest_logfinish(nodeid=node_id, location=location)


class Cases(pytest.Collector):
    """A workspace's cases."""

    plugin: WorkspacePlugin

    def collect(self) -> Iterator["Case"]:
        try:
            listed = self.plugin.listed
        except RunError as error:
            raise self.CollectError(str(error)) from None
        for each in listed:
            case = Case.from_parent(self, name=each.id)
            case.plugin = self.plugin
            case.extra_keyword_matches.update(each.labels)
            if each.skip is not None:
                case.add_marker(pytest.mark.skip(reason=each.skip))
            yield case


class Case(pytest.Item):
    """One case. Pytest calls it an error when it fails in setup, and a failure when it fails in the test."""

    plugin: WorkspacePlugin

    @property
    def result(self) -> Result:
        return self.plugin.results.get(self.name, _NOT_RUN)

    def setup(self) -> None:
        if self.result.kind == "error" and not self.config.option.setuponly:
            pytest.fail(self.result.message, pytrace=False)

    def runtest(self) -> None:
        if self.result.kind != "passed":
            pytest.fail(self.result.message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
