import json
import subprocess
import sys

import pytest
import yaml


@pytest.fixture
def run_scenario(tmp_path):
    """Runs one scenario through the real command line. Gives the finished process and the reported case."""

    def run(config, scenario):
        (tmp_path / "scenarios").mkdir()
        for name, content in {"tui-eval.yaml": config, "scenarios/case.yaml": scenario}.items():
            (tmp_path / name).write_text(yaml.safe_dump(content), encoding="utf-8")
        report = tmp_path / "report.json"
        process = subprocess.run(
            [sys.executable, "-m", "tui_eval", "run", "--no-tui", "--json", report],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=900,
        )
        assert report.exists(), process.stdout
        [case] = json.loads(report.read_bytes())["cases"]
        return process, case

    return run
