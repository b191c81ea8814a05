"""Times `recheck` of 10,000 judged cases, unchanged and then all edited: python -m tests.benchmarks.recheck"""

import tempfile
from operator import itemgetter
from pathlib import Path

from tests.benchmarks.commands import timed
from tests.benchmarks.workload import serving, stats, write_workspace

CASES = 10_000
OUTCOME = f"{CASES * 9 // 10:,} PASS"
REQUESTS = itemgetter("agent", "judge")


def main(folder):
    with serving(0, 0) as url:
        write_workspace(folder, url, CASES)
        timed("run", folder, "run", "--concurrency", 64, must_say=OUTCOME)
        requests = REQUESTS(stats(url))
        timed("check, which only loads the suite", folder, "check", must_say="OK")
        for _ in range(3):
            timed("recheck, unchanged", folder, "recheck", must_say=OUTCOME)
        file = folder / "scenarios" / "cases.yaml"
        file.write_text(file.read_text().replace("[planId]", "[planId, heatId]"))
        timed("recheck, every case edited", folder, "recheck", must_say=OUTCOME)
        if REQUESTS(stats(url)) != requests:
            raise SystemExit("A recheck asked the agent or a judge.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
