"""Writes a first workspace."""

from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.operations.location import CONFIG_NAME

_CONFIG = """\
targets:
  agent:
    type: pi_gateway
    base_url: https://agent.example.com
    username: eval
    password: ${env.AGENT_PASSWORD}
    store_token: ${env.AGENT_STORE_TOKEN}
    # sandbox: true   # only where confirmed writes do no harm

# Judges grade what code cannot. Use two different models; one works too.
# judges:
#   first:
#     type: openai_chat   # or openai_responses
#     base_url: https://llm.example.com/v1
#     model: MODEL_ID
#     api_key: ${env.JUDGE_API_KEY}
"""

_SCENARIO = """\
id: first-001
query: Hello, what can you do?
expects:
  answer:
    matches: '\\w'   # or contains, omits
  # tools: [search, get_detail]   # tools that must be called
  # no_leak: [internalId]         # words that must not be in the answer

# With judges configured:
# golden:
#   note: Says what it can help with, and claims nothing else.
# judge:
#   rubric: answer_v1
"""


def write_workspace(folder: Path) -> list[tuple[Path, bool]]:
    """Each file, and whether it was written. One that is already there is left alone."""
    files = {CONFIG_NAME: _CONFIG, "scenarios/first.yaml": _SCENARIO, "data/.gitignore": "results.db*\n"}
    written = []
    try:
        for name in ("scenarios", "golden", "rubrics", "data"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            written.append((path := folder / name, not path.exists()))
            if not path.exists():
                path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"{error.filename} cannot be written: {error.strerror}.", "Choose another folder."
        ) from None
    return written
