"""The example workflow, read by the real actionlint and ShellCheck."""

import subprocess
from pathlib import Path

import pytest

from tests.real.components import installed

WORKFLOW = (Path(__file__).parents[2] / "examples" / "github-actions.yml").read_text(encoding="utf-8")


def lint(workflow):
    actionlint, shellcheck = (installed("actionlint", f"bin/{name}") for name in ("actionlint", "shellcheck"))
    command = [actionlint, "-shellcheck", shellcheck, "-"]
    return subprocess.run(command, input=workflow, capture_output=True, encoding="utf-8", timeout=120)


def test_the_example_workflow_is_clean():
    result = lint(WORKFLOW)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [("matrix.shard", "matrix.part", '"part" is not defined'), ('"$FILE"', "$FILE", "SC2086")],
)
def test_a_mistake_in_it_would_be_found(right, wrong, complaint):
    assert complaint in lint(WORKFLOW.replace(right, wrong)).stdout
