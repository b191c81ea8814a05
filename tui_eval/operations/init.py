"""Writes a first workspace."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

from tui_eval.model.errors import UsageError
from tui_eval.model.settings import valid_url
from tui_eval.operations.location import CONFIG_NAME
from tui_eval.operations.recognition import Recognised, recognise
from tui_eval.redaction import Masker
from tui_eval.schemas import schema_text
from tui_eval.targets.endpoint_options import EndpointOptions
from tui_eval.targets.http import HttpTarget

_PLAIN_TARGET = """\
    type: http
    url: {url}
    body:
      message: ${{message}}
      session_id: ${{session}}   # ties a case's turns together; use the key that your agent reads
    answer: answer   # where the reply has the answer, as a JMESPath
    # transcript: {{path: messages, format: openai}}   # where it has the tool calls; tool checks need it"""

_CONFIG = """\
# yaml-language-server: $schema=.schemas/config.json
# timezone: Europe/Lisbon   # your agent's; it lets a case expect ${{today}}

targets:
  agent:
{target}
    # headers:
    #   Authorization: Bearer ${{env.AGENT_TOKEN}}
    {sandbox}   # only where confirmed writes do no harm

# Judges grade what code cannot. Use two different models; one works too.
# judges:
#   first:
#     type: openai_chat   # or openai_responses, anthropic
#     base_url: https://llm.example.com/v1
#     model: MODEL_ID
#     api_key: ${{env.JUDGE_API_KEY}}
"""

_SCENARIO = """\
# yaml-language-server: $schema=../.schemas/scenario.json
id: first-001
query: Hello, what can you do?
expects:
  answer:
    matches: '\\w'
    omits: [sorry, apologize, apologise, unable to process, went wrong, error occurred, server error, "error:",
      try again, traceback, "[object Object]"]
    # contains: orders            # what a right answer says; add this first
  # tools: [search, get_detail]   # tools that must be called
  # no_leak: [internalId]         # words that must not be in the answer

# With judges configured:
# golden:
#   note: Says what it can help with, and claims nothing else.
# judge:
#   rubric: answer_v1
"""


def recognise_address(url: str) -> Recognised | None:
    _require_url(url)
    options = EndpointOptions(type="http", url=url, answer="answer")

    async def ask() -> Recognised | None:
        async with aclosing(HttpTarget(options, Path(), Masker())) as target:
            return await recognise(target)

    return asyncio.run(ask())


def _require_url(url: str) -> None:
    try:
        valid_url(url)
    except ValueError:
        raise UsageError(f"{url} is not a URL.", "Start it with http:// or https://.") from None


def write_workspace(
    folder: Path, url: str, recognised: Recognised | None = None, *, sandbox: bool = False
) -> list[tuple[Path, bool]]:
    """Each file, and whether it was written. One that is already there is left alone."""
    _require_url(url)
    if recognised:
        target = "\n".join(f"    {line}" for line in recognised.lines())
    else:
        target = _PLAIN_TARGET.format(url=json.dumps(url, ensure_ascii=False))
    files = {
        CONFIG_NAME: _CONFIG.format(target=target, sandbox="sandbox: true" if sandbox else "# sandbox: true"),
        "scenarios/first.yaml": _SCENARIO,
        "data/.gitignore": "results.db*\n",
        **{f".schemas/{name}.json": schema_text(name) for name in ("config", "scenario", "rubric")},
    }
    written = []
    try:
        for name in ("scenarios", "golden", "rubrics", "data", ".schemas"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            path = folder / name
            is_new = not path.exists()
            if is_new:
                path.write_text(text, encoding="utf-8")
            written.append((path, is_new))
    except OSError as error:
        raise UsageError(
            f"{error.filename} cannot be written: {error.strerror}.", "Choose another folder."
        ) from None
    return written
