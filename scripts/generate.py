"""Rewrites the files that are derived from the code. Tests fail when they are out of date."""

import json
from pathlib import Path

from scripts.reference import commands, keys, limits
from tui_eval.model.causes import CAUSES
from tui_eval.reports import json_report
from tui_eval.suite import json_schemas

ROOT = Path(__file__).resolve().parent.parent


def root_causes() -> str:
    lines = [
        "# Root causes",
        "",
        "Every outcome but PASS has one or more of these codes, the likeliest first. The codes are stable.",
    ]
    for outcome in dict.fromkeys(cause.outcome for cause in CAUSES.values()):
        lines += ["", f"## {outcome}", "", "| Code | Blame | Means | Next step |", "|---|---|---|---|"]
        lines += [
            f"| `{code}` | {cause.blame} | {cause.label} | {cause.next_step} |"
            for code, cause in CAUSES.items()
            if cause.outcome == outcome
        ]
    return "\n".join(lines) + "\n"


def generated() -> dict[str, str]:
    schemas = {
        "report": json_report.schema(),
        "config": json_schemas.config(),
        "scenario": json_schemas.scenario(),
        "rubric": json_schemas.rubric(),
        "release": json_schemas.release(),
    }
    files = {
        f"tui_eval/schemas/{name}.json": json.dumps(schema, indent=1) + "\n"
        for name, schema in schemas.items()
    }
    return files | {
        "docs/root-causes.md": root_causes(),
        "docs/commands.md": commands.page(),
        "docs/keys.md": keys.page(),
        "docs/limits.md": limits.with_current_limits((ROOT / "docs/limits.md").read_text("utf-8")),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
