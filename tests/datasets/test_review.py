import json

import pytest

from tui_eval.datasets import locked_answer

CONFLICT = "description,answer\nTap weight?,120\ntap weight,118\nOther,1\n"
PLAN = {"records": [{"id": "石灰", "stage": "ladle", "value": "4.20", "unit": "t"}]}
LEAKY = [{"description": "Plan heat 7.", "answer": PLAN}, {"description": "Is it ready?", "answer": "yes"}]


@pytest.mark.parametrize(
    ("first", "second", "counts"),
    [
        ("Plan heat 7", " ＰＬＡＮ　 heat ７！", [2]),
        ("查询温度，压力。", "查询 温度, 压力", [2]),
        ("Plan heat 7", "Schedule heat 7", [1, 1]),
        ("Add 1.5 t", "Add 15 t", [1, 1]),
        ("Heats 1,5", "Heats 1, 5", [1, 1]),
    ],
)
def test_only_equal_descriptions_merge(gold, first, second, counts):
    gold.build([{"description": text, "answer": "x"} for text in (first, second)])
    assert [case["historical_variant_count"] for case in gold.cases()] == counts


def test_a_conflict_locks_nothing_until_it_is_decided(gold):
    assert [gold.build(CONFLICT).code for _ in range(2)] == [3, 3]
    assert [path.name for path in gold.files()] == ["review.json"]
    (question,) = json.loads((gold.folder / "review.json").read_bytes())["questions"]
    assert question["options"][1] == {"number": 2, "answer": "120", "places": ["source.csv:2"]}
    gold.decide(2)
    assert gold.build(CONFLICT).code == 0
    assert locked_answer(gold.folder, "tap weight")[0] == "120"


def test_a_decision_holds_only_for_the_answers_it_was_about(gold):
    gold.build(CONFLICT)
    gold.decide("Drop")
    assert gold.build(CONFLICT + "Tap weight,100\n").code == 3
    assert gold.build(CONFLICT).code == 0
    assert [case["description"] for case in gold.cases()] == ["Other"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"decision": ""', '"decision": "3"', "one of: 1, 2, drop"),
        ('"decision": ""', '"decision": drop', "review.json:7"),
        ('"decision": ""', '"decison": "1"', "decison"),
        ('"120"', '"121"', "were edited"),
    ],
)
def test_a_slip_in_the_review_is_named_and_not_overwritten(gold, old, new, message):
    gold.build(CONFLICT)
    gold.edit("review.json", old, new)
    before, result = gold.files(), gold.build(CONFLICT)
    assert (result.code, gold.files()) == (2, before)
    assert message in result.err


@pytest.mark.parametrize(
    ("prompt", "found"),
    [
        ("For example: PLAN\n heat ７", "description"),
        (json.dumps({"example": "Say\n" + json.dumps(PLAN, ensure_ascii=False)}), "answer"),
        ("| t | 4.20 | ladle | 石灰 |", "answer"),
        ("Plan heat 70. Say yes. 石灰 ladle 4.21 t", None),
    ],
)
def test_leakage(gold, project, prompt, found):
    project.write("prompts/deep/a.md", prompt)
    result = gold.build(LEAKY, "--prompts", "prompts")
    assert result.code == (3 if found else 0)
    assert (f"(the {found} is in deep/a.md)" in result.out) == bool(found)


@pytest.mark.parametrize(("decision", "cases"), [("keep", 2), ("drop", 1)])
def test_leakage_waits_for_a_decision_even_without_the_option(gold, project, decision, cases):
    project.write("a.md", "Plan heat 7")
    assert gold.build(LEAKY, "--prompts", "a.md").code == 3
    assert gold.build(LEAKY).code == 3
    gold.decide(decision)
    assert gold.build(LEAKY).code == 0
    assert len(gold.cases()) == cases


def test_mending_the_prompt_settles_leakage_and_the_dataset_is_not_its_own_leak(gold, project):
    project.write("a.md", "Plan heat 7")
    project.write("logo.png", b"\x89PNG\xff")
    assert gold.build(LEAKY, "--prompts", ".").code == 3
    project.write("a.md", "Plan well.")
    result = gold.build(LEAKY, "--prompts", ".")
    assert result.code == 0
    assert "logo.png: not checked" in result.err
    assert gold.build(LEAKY, "--prompts", "missing").code == 2
