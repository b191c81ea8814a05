"""A workspace in a temporary folder, driven through the command line."""

import json
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from unittest import mock

import yaml

from tests.support.databases import database_bytes
from tests.support.tasks import golden_set
from tui_eval.cli import run_command
from tui_eval.store.database import Store

HARMLESS = {"answer": {"omits": "a text that no agent says"}}
"""What a test's conversation expects if it gives nothing, because a case that cannot fail is refused."""
OPTIONAL_JUDGE = {"required": False}


@dataclass
class Result:
    code: int
    out: str
    err: str
    report: dict | None = None

    @property
    def case(self):
        (only,) = self.report["cases"]
        return only

    @property
    def finding(self):
        """The only case's outcome, blame and likeliest cause."""
        causes = self.case["rootCauses"]
        return self.case["outcome"], self.case["blame"], causes[0]["code"] if causes else None

    @property
    def outcomes(self):
        return {case["caseId"]: case["outcome"] for case in self.report["cases"]}


class Project:
    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys
        self.config = {"targets": {}}
        self.processes = []
        self._judges_only_for_facts = False

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.startswith("scenarios/"):
            content = able_to_fail(content)
        if isinstance(content, bytes):
            path.write_bytes(content)
        elif isinstance(content, str):
            path.write_text(textwrap.dedent(content).lstrip("\n"), encoding="utf-8")
        elif name.endswith(".json"):
            path.write_text(json.dumps(content))
        else:
            path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
        return path

    def cases(self, *scenarios):
        """Facts that nothing reads are refused, so they get an optional judge, which `run` can do without."""
        self._judges_only_for_facts = any(map(_has_unread_facts, scenarios))
        scenarios = [
            each | {"judge": OPTIONAL_JUDGE} if _has_unread_facts(each) else each for each in scenarios
        ]
        self.write("scenarios/cases.yaml", [{"id": f"c{n}", **each} for n, each in enumerate(scenarios, 1)])

    def _save_config(self):
        if self.config is not None:
            self.write("tui-eval.yaml", self.config)

    def cli(self, *arguments):
        self._save_config()
        with mock.patch.object(sys, "argv", ["tui-eval", *map(str, arguments)]):
            try:
                run_command()
            except SystemExit as stop:
                code = stop.code
        out, err = self._capsys.readouterr()
        assert "Traceback" not in err, err
        return Result(code, out, err)

    def verdict(self, *arguments):
        """Runs a command that takes --json, and reads its report."""
        path = self.root / "report.json"
        path.unlink(missing_ok=True)
        result = self.cli(*arguments, "--json", path)
        result.report = json.loads(path.read_bytes()) if path.exists() else None
        return result

    def run(self, *scenarios, flags=()):
        if scenarios:
            self.cases(*scenarios)
        if self._judges_only_for_facts and not self.config.get("judges"):
            flags = [*flags, "--no-judge"]
        return self.verdict("run", *flags)

    def run_tasks(self, *lines, flags=()):
        self.write("scenarios/tasks.jsonl", golden_set(*lines))
        return self.run(flags=flags)

    def report(self, run="latest"):
        result = self.cli("report", run, "--format", "json")
        result.report = json.loads(result.out)
        return result

    def spawn(self, *arguments, **options):
        self._save_config()
        command = [sys.executable, "-m", "tui_eval", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.processes.append(subprocess.Popen(command, cwd=self.root, encoding="utf-8", **pipes | options))
        return self.processes[-1]

    def store(self):
        return Store(self.root / "data" / "results.db")

    def stored_bytes(self):
        return database_bytes(self.root / "data" / "results.db")


def able_to_fail(content):
    """Scenarios that are given as text are written as they are."""
    if isinstance(content, list):
        return [able_to_fail(each) for each in content]
    if not isinstance(content, dict):
        return content
    given = content.get("input", {})
    turns = [turn for turn in given.get("turns", []) if isinstance(turn, dict)]
    converses = "query" in content or "turns" in given or "recording" in given
    asks = any(map(_asks, (content, *turns)))
    return content | {"expects": HARMLESS} if converses and not asks else content


def _asks(part):
    judged = "judge" in part and part["judge"] != OPTIONAL_JUDGE
    return judged or part.get("expects", {}) != {} or "compare" in part.get("golden", {})


def _has_unread_facts(scenario):
    golden = scenario.get("golden", {})
    return golden.keys() & {"facts", "query_ref"} and "compare" not in golden and "judge" not in scenario


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
