"""A file as people save it gives the clean file's result, or a message that names the cause."""

import json
import os
import unicodedata

import pytest

from tests.support.tasks import line
from tests.traces import writers
from tui_eval.suite.scenarios import load_cases, scenario_files
from tui_eval.suite.workspace import Workspace

SCENARIO = "id: a\nquery: 焦炭还有多少？\nexpects:\n  answer: {contains: 吨}\n"
TASKS = [{"datasetVersion": "v1", **line(), "id": name} for name in ("退款", "b")]
LINES = "".join(json.dumps(task, ensure_ascii=False) + "\n" for task in TASKS)
SAVED = {
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
}
every_saving = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@pytest.fixture
def load(project):
    def load(name, content):
        path = project.write(f"scenarios/{name}", content)
        checked = project.cli("check")
        assert checked.code == 0, checked.err
        workspace = Workspace(project.root / "tui-eval.yaml")
        scenarios = [case.scenario for case in load_cases(workspace, scenario_files(workspace))]
        path.unlink()
        assert scenarios
        return scenarios

    return load


@pytest.fixture
def refusal(project):
    def refusal(name, content):
        project.write(name, content)
        result = project.cli("check")
        assert result.code == 2
        return result.err

    return refusal


@every_saving
@pytest.mark.parametrize(("name", "text"), [("a.yaml", SCENARIO), ("a.jsonl", LINES)], ids=["yaml", "jsonl"])
def test_encodings_and_line_ends(load, name, text, save):
    assert load(name, save(text)) == load(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", json.dumps(TASKS, indent=2)),
        ("a.jsonl", "\n".join(json.dumps(task, indent=2) for task in TASKS)),
        ("a.json", json.dumps(TASKS)),
        ("a.json", LINES),
        ("A.JSONL", LINES),
        ("a.ndjson", LINES),
        ("a.jsonl.txt", LINES),
    ],
    ids=["array", "indented", "json-array", "json-lines", "upper-case", "ndjson", "notepad"],
)
def test_a_golden_set_in_another_shape(load, name, text):
    assert load(name, text) == load("clean.jsonl", LINES)


@pytest.mark.parametrize("name", ["A.YML", "a.yaml.txt", "a.json"])
def test_a_scenario_under_another_suffix(load, name):
    assert load(name, json.dumps({"id": "a", "query": "q", "judge": {}}, indent="\t")) == load(
        "b.yaml", "id: a\nquery:\tq\njudge: {}"
    )


def test_a_linked_folder_is_read_once(project, load):
    project.write("elsewhere/b.yaml", "{id: b, query: q, judge: {}}")
    (project.root / "scenarios").mkdir()
    (project.root / "scenarios/linked").symlink_to(project.root / "elsewhere")
    (project.root / "scenarios/loop").symlink_to(project.root / "scenarios")
    assert [each.id for each in load("a.yaml", SCENARIO)] == ["a", "b"]


def test_other_spellings_of_true_and_null(load):
    text = """
        {id: a, query: q, must_refuse: yes, judge: {},
         expects: {arguments: {a: True, b: FALSE, c: ~, d: no, e: 'True'}}}
    """
    (case,) = load("a.yaml", text)
    assert (case.must_refuse, list(case.expects.arguments.values())) == (
        True,
        [True, False, None, "no", "True"],
    )


def test_what_only_resembles_a_slip_is_kept(load):
    text = 'id: a # 1st\nquery: 请查“焦炭”，谢谢 #note\nexpects:\n  answer: {omits: ["“a”", "甲，乙", "order #5"]}'
    (case,) = load("a.yaml", text)
    assert case.input.turns[0].user == "请查“焦炭”，谢谢"
    assert case.expects.answer.omits == ["“a”", "甲，乙", "order #5"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("expects:", "3: expects is empty"),
        ("expects:\n  tools:\n  max_tools: 3", "4: tools is empty"),
        ("expects:\n  tools:\n    only:\n    max: 1", "5: only is empty"),
        ("expects:\n  arguments: {item:coke}", "space after each colon"),
        ("expects:\n  arguments: {item：coke}", "full-width"),
        ("expects：\n  tools: [a]", "full-width"),
        ("expects:\n  answer：x", "full-width"),
        ("tags：a\nlayer: L2", "full-width"),
        ("expects:\n  tools: {forbidden: [a，b]}", "full-width comma"),
        (
            "expects:\n  tools:\n    forbidden: a, b",
            "5: case a: expects.tools.forbidden: a, b is read as one name",
        ),
        ("expects:\n  answer:\n    omits: “secret”", "straight quotes"),
        ("expects:\n  answer:\n    omits: secret\u00a0", "no-break"),
        ("expects:\n\u00a0\u00a0tools: [a]", "no-break"),
        ("layer:\u00a0L2\ntags: a", "no-break"),
        ("expects:\n  answer:\n    contains: 订单 #123", "5: the # after 订单 starts a comment"),
        ("expects:\n  answer: {contains: [True]}", "could be text or true"),
        ("layer: L2\n\ttags: a", "not tabs"),
        ("<<: {tags: a}\n<<: {layer: L2}", "<< is given twice"),
        ('input: {recording: "runs\\today.json"}', "starts an escape"),
        ("```", "Remove the ```"),
        ("expects:\n  tools: [{nam: a}]", "Did you mean name?"),
        (f"input: {{recording: {'x' * 300}}}", "there is no file"),
        (f"expects:\n  answer: {{matches: '{'(' * 600}'}}", "nested too deeply"),
    ],
    ids=lambda value: value[:25],
)
def test_a_slip_in_yaml_is_named(refusal, lines, words):
    assert words in refusal("scenarios/a.yaml", f"id: a\nquery: q\n{lines}\n")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (LINES.replace("\n", ",\n"), 1, "trailing comma"),
        (json.dumps(TASKS)[:-1] + ",]", 1, "trailing comma"),
        (LINES + '{"id": "c",}', 3, "trailing comma"),
        (LINES + "// later", 3, "comment"),
        (LINES + "{“id”: 1}", 3, "straight quotes"),
        (LINES + '{"id"：1}', 3, "full-width"),
        (LINES + '{"id":\u00a01}', 3, "no-break"),
        (LINES + "{'id': 1}", 3, "double quotes"),
        (LINES + '{"id": "C:\\data"}', 3, "backslash"),
        (LINES + '{"id": 1', 3, "ends early"),
        (LINES + '{"expectedTool": "A", "expectedTool": null}', 3, '"expectedTool" appears twice'),
        ("[\n" + LINES.replace("\n", ",\n") + '{"id": "c"}\n]', 4, "objective is missing"),
        ("```json\n" + LINES + "```", 1, "Remove the ```"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_slip_in_json_is_named(refusal, text, line, words):
    said = refusal("scenarios/a.jsonl", text)
    assert said.startswith(f"scenarios/a.jsonl:{line}: ")
    assert words in said


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.yaml", "", "is empty"),
        ("a.jsonl", "\n", "it is empty"),
        ("a.json", '[{"role": "user"}]', "outside scenarios/"),
        ("a.yaml", SCENARIO.encode("gbk"), ":2: is not UTF-8"),
    ],
    ids=["empty", "no-task", "recording", "gbk"],
)
def test_a_file_that_gives_no_case_is_not_passed_over(project, refusal, name, content, words):
    project.cases({"query": "q"})
    assert words in refusal(f"scenarios/{name}", content)


def test_only_a_whole_section_of_the_config_may_be_empty(project, refusal):
    project.config = None
    project.cases({"query": "q"})
    project.write("tui-eval.yaml", "judges:\n  # none yet\n")
    assert project.cli("check").code == 0
    assert "3: fields is empty" in refusal("tui-eval.yaml", "tools:\n  pay:\n    fields:\n")


def test_an_empty_key_does_not_switch_off_a_release_s_version_check(project):
    project.write("release.yaml", "steps:\n  - name: a\n    accept:\n      expect_version:\n")
    assert "4: expect_version is empty" in project.cli("release", "--dry-run").err


def test_a_misspelt_key_in_a_fixture(project, refusal):
    project.cases({"query": "q", "golden": {"ref": "plan"}})
    assert "Did you mean facts?" in refusal("golden/plan.yaml", "note: Be kind.\nfact: {count: 5}")


def test_a_rubric_with_an_upper_case_suffix_replaces_the_built_in_one(project):
    project.write("tui-eval.yaml", "")
    project.write(
        "rubrics/answer_v1.YAML", {"version": "mine", "metrics": {"m": {"weight": 1, "description": "d"}}}
    )
    assert Workspace(project.root / "tui-eval.yaml").rubric("answer_v1").version == "mine"


@every_saving
def test_a_recording_and_an_artifact_from_windows(project, save):
    project.config["targets"]["saved"] = {"type": "recorded", "format": "pi"}
    entries = writers.pi([writers.Exchange("q", [], "五吨")])
    project.write(
        "data/a.jsonl", save("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in entries))
    )
    records = json.dumps({"records": [{"id": "é", "stage": "ü", "value": 1}]}, ensure_ascii=False, indent=1)
    project.write("data/gold.json", save(records))
    project.write("data/made.json", save(unicodedata.normalize("NFD", records)))
    result = project.run(
        {"input": {"recording": "data\\a.jsonl"}, "expects": {"answer": {"contains": "五吨"}}},
        {"input": {"artifact": ".\\data\\made.json"}, "expects": {"artifact": {"gold": "data\\gold.json"}}},
    )
    assert result.outcomes == {"c1": "PASS", "c2": "PASS"}


def test_a_repeated_key_in_gold(project):
    project.write("gold.json", '{"records": [{"id": "a", "value": 1, "value": 2}]}')
    project.write("made.json", {"records": [{"id": "a", "value": 2}]})
    result = project.cli("artifact", "score", "gold.json", "made.json")
    assert (result.code, '"value" appears twice' in result.err) == (2, True)


def test_chinese_under_the_c_locale(project, agent, server):
    project.write("scenarios/库存.yaml", SCENARIO)
    process = project.spawn("run", env=os.environ | {"LC_ALL": "C"})
    assert "吨" in process.communicate()[0]
    assert (process.returncode, server.seen[0].body["message"]) == (1, "焦炭还有多少？")
