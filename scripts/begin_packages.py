"""Turns the BEGIN benchmark's file into a calibration set: begin_packages.py begin_dev_wow.tsv COUNT > set.jsonl

BEGIN (Dziri, Rashkin, Linzen and Reitter; CC BY 4.0) has its annotators' judgement of whether a reply is
attributable to a passage. That becomes the label for faithfulness; the other metrics have none.
"""

import csv
import json
import random
import sys
from pathlib import Path

LABELS = {"Fully attributable": "GOOD", "Not fully attributable": "BAD"}

with Path(sys.argv[1]).open(encoding="utf-8", newline="") as file:
    rows = [
        row
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        if row["begin_label"] in LABELS
    ]
for number, row in random.Random(1).sample(list(enumerate(rows)), int(sys.argv[2])):
    package = {
        "question": row["message"],
        "scenarioRequirements": [],
        "agentAnswer": row["response"],
        "toolEvidence": [
            {
                "id": "tool-1",
                "name": "search",
                "arguments": {},
                "status": "success",
                "result": row["knowledge"],
            }
        ],
        "goldenFacts": [],
        "deterministicChecks": [],
    }
    expected = {"faithfulness": LABELS[row["begin_label"]]}
    print(
        json.dumps({"id": f"begin-{number}", "rubric": "answer_v1", "package": package, "expected": expected})
    )
