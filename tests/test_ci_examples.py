"""The CI examples. `kubectl` is a stand-in that gives a Job's conditions in the order that Kubernetes sets them."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
WORKFLOW = (ROOT / "examples" / "github-actions.yml").read_text(encoding="utf-8")
FIRST_ON_NODE_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "download-artifact": 7}
KUBECTL = """#!/bin/sh
echo "$*" >>calls
[ "$1" = get ] || exit 0
job=${2#job/tui-eval-}
[ -s "$job" ] || exit 1
head -n 1 "$job"
tail -n +2 "$job" >rest && mv rest "$job"
"""
COMPLETES = "\nSuccessCriteriaMet\nSuccessCriteriaMet Complete\n"
FAILS = "\nFailureTarget\nFailureTarget Failed\n"


@pytest.mark.parametrize(
    ("shards", "verdict", "code", "merged"),
    [
        pytest.param(COMPLETES, COMPLETES, 0, True, id="ships"),
        pytest.param(COMPLETES, FAILS, 1, True, id="blocked"),
        pytest.param(FAILS, FAILS, 1, True, id="lost-shard"),
        pytest.param("", COMPLETES, 1, False, id="kubectl-fails"),
    ],
)
def test_the_kubernetes_script_ends_when_its_jobs_do(tmp_path, shards, verdict, code, merged):
    for name, text in {
        "kubectl": KUBECTL,
        "sleep": "#!/bin/sh\n",
        "shards": shards,
        "verdict": verdict,
    }.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.defpath}"}
    script = ROOT / "examples" / "kubernetes-run.sh"
    assert subprocess.run(["sh", script], cwd=tmp_path, env=environment, timeout=60).returncode == code
    calls = (tmp_path / "calls").read_text()
    assert ("step=verdict" in calls) == ("logs job/tui-eval-verdict" in calls) == merged
    assert (tmp_path / "shards").read_text() == ""


def test_the_workflow_uses_no_action_that_runs_on_node_20():
    used = re.findall(r"uses: actions/(\S+)@v(\d+)", WORKFLOW)
    assert {name for name, _ in used} == set(FIRST_ON_NODE_24)
    assert [name for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []


def test_the_workflow_can_be_a_required_check():
    assert "pull_request" in yaml.load(WORKFLOW, yaml.BaseLoader)["on"]


def test_our_own_revision_is_not_given_as_the_agents_commit():
    manual = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
    assert "TUI_EVAL_COMMIT" not in manual + WORKFLOW
