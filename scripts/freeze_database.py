"""Writes the fixture of today's database format, which every later version must open whole. Run it once a format."""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tui_eval import practice
from tui_eval.store.schema import FORMAT

STEM = Path(__file__).resolve().parent.parent / "tests" / "data" / "databases" / f"format-{FORMAT}"
SOME = [
    f"--case={glob}"
    for glob in ("plan-today-furnace-3", "stock-iron-ore", "purchase-*", "refund-03", "artifact-*")
]


def tui_eval(*arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "tui_eval", *arguments], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode != 2, done.stderr
    return done.stdout


if STEM.with_suffix(".db.gz").exists():
    sys.exit(f"{STEM.name} is already frozen.")
with tempfile.TemporaryDirectory() as scratch, practice.serve(folder := Path(scratch)) as system:
    practice.write_workspace(folder, system.port)
    sheet = "data/artifacts/charge-sheet"
    tui_eval("artifact", "submit", f"{sheet}.json", "--gold", f"{sheet}.gold.json", "--diagnose")
    tui_eval("worker", "--drain")
    tui_eval("run", *SOME, "--max-cost", "0")
    tui_eval("run", *SOME)
    system.deploy("faulty")
    tui_eval("run", *SOME, "--prompt-change", "Round quantities", "--why", "Shorter answers")
    tui_eval("rejudge", "--outcome", "WARN")
    tui_eval(
        "review",
        "latest",
        "stock-iron-ore",
        "--verdict=fail",
        "--reason=Rounded",
        "--author=reviewer",
        "--grade=correctness=BAD",
    )
    tui_eval("calibrate", "data/calibration/starter.jsonl")
    ids = [line.split()[0] for line in tui_eval("runs").splitlines()[1:]]
    reports = {run_id: json.loads(tui_eval("report", run_id)) for run_id in ids}
    STEM.parent.mkdir(exist_ok=True)
    STEM.with_suffix(".db.gz").write_bytes(gzip.compress((folder / "data" / "results.db").read_bytes()))
    STEM.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(reports).encode()))
