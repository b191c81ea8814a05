"""The manual's examples are run, in the example workspace."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer.main
import yaml

from tui_eval.cli.app import app
from tui_eval.practice import serve, write_workspace

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    """A line with [OPTIONS] or RUN is a pattern and no example; one with a pipe or a variable needs its shell."""
    lines = (
        line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("tui-eval ")
    )
    return [
        shlex.split(line, comments=True)[1:] for line in lines if not re.search(r"[\[|$]| RUN| DIR", line)
    ]


@pytest.fixture
def example(project, monkeypatch):
    project.config = None
    for name in re.findall(r"\$\{env\.(\w+)", "".join(page.read_text("utf-8") for page in PAGES)):
        monkeypatch.setenv(name, "sqlite://" if "DATABASE" in name else "https://example.com/a-value")
    return project


@pytest.mark.parametrize(
    "text", [pytest.param(text, id=page.name) for page in PAGES for text in blocks(page, "yaml")]
)
def test_a_yaml_example_is_valid(example, text):
    write_workspace(example.root, 1)
    for path in (example.root / "scenarios").glob("*.yaml"):
        path.unlink()
    for number, code in enumerate(blocks(ROOT / "docs" / "golden-facts.md", "python")):
        example.write(f"golden/example{number}.py", code)
    name = found[1] if (found := re.match(r"# (\S+\.yaml)", text)) else "scenarios/example.yaml"
    if name == "release.yaml":
        for command in (
            ["init"],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "."],
        ):
            subprocess.run(["git", *command], check=True, capture_output=True)
        example.cases({"query": "q", "layer": "L3"})
    elif name == "tui-eval.yaml":
        text = json.dumps(
            yaml.safe_load((example.root / name).read_text("utf-8")) | yaml.safe_load(text), default=str
        )
        text = text.replace(', "leakage_policy": "erp_public_answer"', "")
    elif "recording:" in text:
        example.write("tui-eval.yaml", {"targets": {"saved": {"type": "recorded", "format": "openai"}}})
        example.write("logs/monday.jsonl", "[]")
    elif "approve:" in text:
        target = {"type": "ag_ui", "url": "https://agent.example.com/"}
        example.write("tui-eval.yaml", {"targets": {"agent": target}})
    example.write(name, text)
    result = example.cli(*(["release", "--dry-run"] if name == "release.yaml" else ["check"]))
    assert (result.code, result.err if result.code else "") == (0, "")


@pytest.mark.parametrize(
    "code", [pytest.param(text, id=page.name) for page in PAGES for text in blocks(page, "python")]
)
def test_a_python_example_loads(example, code):
    write_workspace(example.root, 1)
    example.write("golden/example.py", code)
    assert example.cli("check").code == 0


@pytest.mark.parametrize("name", ["artifacts", "calibration", "comparing", "datasets", "sharing", "tasks"])
def test_a_pages_commands_run(example, name):
    root, lines = example.root, commands(ROOT / "docs" / f"{name}.md")
    with serve(root) as system:
        write_workspace(root, system.port)
        sheet = (root / "data/artifacts/charge-sheet.json").read_bytes()
        for file in ("gold.json", "predicted.json", "out/order-17.json", "gold/order-17.json"):
            example.write(file, sheet)
        example.write("golden.jsonl", (root / "scenarios/tickets/actions.jsonl").read_bytes())
        example.write("begin.jsonl", (root / "data/calibration/starter.jsonl").read_bytes())
        for path in (root / "scenarios").rglob("*.*"):
            path.unlink() if path.name != "small-talk.yaml" else None
        for index in (1, 2, 3) * (name == "sharing"):
            example.cli("run", "--shard", f"{index}/3")
            example.cli("export", "latest", f"shard-{index}.db")
        for _ in range(2):
            example.cli("run")
        example.cli(
            "review", "latest", "chat-hello", "--verdict=pass", "--reason=fine", "--grade=correctness=GOOD"
        )
        assert lines
        for line in lines:
            words = [word.replace("http://127.0.0.1:8082", system.url) for word in line]
            result = example.cli(*words, *["--drain"] * (words == ["worker"]))
            # The practice judges are rules, which miss some planted errors, and the thresholds say so.
            assert result.code == ("--max-false-pass" in words), (line, result.out, result.err)


def test_every_command_is_in_the_manual(project):
    project.cli("--help")
    listed = (ROOT / "docs" / "commands.md").read_text("utf-8")
    assert [name for name in typer.main.get_command(app).commands if f"`{name}" not in listed] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in (each.lower().replace(" ", "-") for each in headings), (file, anchor)
