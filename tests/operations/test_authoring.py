import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from scripts.generate import ROOT, generated
from tests.support.transcripts import call, reply
from tui_eval.schemas import schema_text
from tui_eval.suite.yaml_reader import YamlFile


def test_a_promoted_case_is_redacted_valid_and_fails_as_the_original_did(project, agent):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    agent["Who has 138-0013-8000?"] = reply("No idea.\n# id: x", call("lookup", {"phone": "138-0013-8000"}))
    project.run(
        {"query": "Who has 138-0013-8000?", "expects": {"answer": {"contains": "1e3", "omits": "“a”"}}}
    )
    for _ in range(2):
        assert project.cli("promote", "latest", "c1").code == 0
    first, second = sorted((project.root / "scenarios" / "regressions").iterdir(), reverse=True)
    assert (first.name, second.name) == ("c1-regression.yaml", "c1-regression-2.yaml")
    assert "0013" not in first.read_text()
    assert "It called: lookup" in first.read_text()
    result = project.verdict("run", first)
    assert (result.case["tags"], result.case["reason"]) == (["regression"], 'answer does not contain "1e3"')
    assert project.cli("promote", "previous", "c1", "--output", first).code == 2


def test_a_promoted_recording_asks_the_live_agent(project, agent):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "openai"}
    project.write(
        "prod.json", [{"role": "user", "content": "Pay ${x}"}, {"role": "assistant", "content": "No."}]
    )
    project.run({"input": {"recording": "prod.json"}, "expects": {"answer": {"contains": "Fine"}}})
    project.cli("promote", "latest", "c1")
    case = project.run(flags=["--tag", "regression"]).case
    assert (case["outcome"], case["trace"]["turns"][0]["user"]) == ("PASS", "Pay ${x}")


def test_generated_files_are_current():
    assert [name for name, text in generated().items() if (ROOT / name).read_text("utf-8") != text] == []


def errors(kind, document):
    return [error.message for error in Draft7Validator(json.loads(schema_text(kind))).iter_errors(document)]


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [("config", "tui-eval.yaml"), ("scenario", "scenarios/*.yaml"), ("rubric", "rubrics/*.yaml")],
)
def test_the_example_workspace_fits_the_schemas(kind, pattern):
    documents = [each for path in Path(ROOT).glob(pattern) for each in YamlFile(path, path.name).documents]
    assert documents
    assert [error for each in documents for error in errors(kind, each)] == []


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("config", {"targets": {"a": {"type": "http", "url": "x", "anwser": "a"}}}),
        ("config", {"judges": {"a": {"type": "anthropic"}}}),
        ("scenario", {"id": "a", "query": "q", "expects": {"tools": {"mode": "ordered"}}}),
        ("rubric", {"version": 1}),
    ],
)
def test_the_schemas_catch_mistakes(kind, document):
    assert errors(kind, document)
