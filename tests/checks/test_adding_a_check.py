"""A new built-in check is one class and one registration. It does nothing about masking."""

import json
import subprocess
import sys

import pytest

from tests.support.transcripts import call, reply

PHONE, OTHER_PHONE = "13800138000", "13900139000"
WITH_A_NEW_CHECK = """
from tui_eval.checks.base import Check
from tui_eval.checks.outcomes import decided
from tui_eval.checks.registry import CHECKS
from tui_eval.model.record import Json
from tui_eval.model.settings import JsonPath, Pattern, Settings


class Contact(Settings):
    phone: str = ""
    row: dict[str, Json] = {}
    at: dict[JsonPath, Json] = {}
    like: Pattern = "."


class Dialled(Check):
    dialled: Contact

    def evaluate(self, context):
        given = self.dialled
        (wanted,) = filter(None, [given.phone, *given.row.values(), *given.at.values()])
        got = context.scope.calls[0].arguments["to"]
        detail = f"dialled {got}, expected {wanted}"
        yield decided("dialled", got == wanted, "wrong_arguments", detail, expected=wanted, actual=got)


CHECKS.append(Dialled)

from tui_eval.cli import main

main()
"""


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"phone": PHONE, "like": f"^{PHONE}$"}, id="a-key-named-after-the-field"),
        pytest.param({"row": {"phone": PHONE}}, id="free-form-data"),
        pytest.param({"at": {"dial.arguments.phone": PHONE}}, id="a-value-at-a-path"),
    ],
)
def test_its_settings_and_results_are_masked(project, agent, settings):
    project.config["leakage_policies"] = {"private": {"fields": {"phone": "SENSITIVE"}}}
    project.config["targets"]["agent"]["leakage_policy"] = "private"
    agent["right"] = reply("Done.", call("dial", {"to": PHONE}))
    agent["wrong"] = reply("Done.", call("dial", {"to": OTHER_PHONE}))
    project.cases(*({"query": query, "expects": {"dialled": settings}} for query in ("right", "wrong")))
    project.write("tui-eval.yaml", project.config)
    ran = subprocess.run(
        [sys.executable, "-c", WITH_A_NEW_CHECK, "run", "--json", "report.json"], capture_output=True
    )
    report = (project.root / "report.json").read_bytes()
    assert [case["outcome"] for case in json.loads(report)["cases"]] == ["PASS", "FAIL"]
    assert b"expected [masked:phone#1]" in report
    assert PHONE.encode() not in ran.stdout + ran.stderr + report + project.stored_bytes()
