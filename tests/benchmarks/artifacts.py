"""Times `artifact score` as a user runs it: python -m tests.benchmarks.artifacts"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_pair(folder, size, ids):
    """A tenth of the predicted values are wrong, and the order is shuffled."""
    chance = random.Random(1)
    gold = [
        {
            "id": f"R{n % ids}",
            "stage": f"s{n % 7}",
            "sequence": n,
            "value": f"{chance.uniform(0, 1e4):.2f}",
            "unit": "kg",
        }
        for n in range(size)
    ]
    predicted = [
        each | {"value": "1.5"} if chance.random() < 0.1 else each for each in chance.sample(gold, size)
    ]
    for name, records in (("gold", gold), ("predicted", predicted)):
        (folder / f"{name}.json").write_text(json.dumps({"records": records}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size, ids in (
            (10, 10),
            (100_000, 100_000),
            (100_000, 1),
            (100_000, 5_000),
            (200_000, 200_000),
            (200_000, 1),
        ):
            write_pair(Path(scratch), size, ids)
            started = time.perf_counter()
            command = ["artifact", "score", "gold.json", "predicted.json", "--tolerance", "0.01"]
            subprocess.run(
                [sys.executable, "-m", "tui_eval", *command], cwd=scratch, check=True, capture_output=True
            )
            print(f"{size:>9,} records, {ids:>7,} ids: {time.perf_counter() - started:.2f} s")
