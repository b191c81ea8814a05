import hashlib
import itertools
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tui_eval.checks.artifacts import evaluate
from tui_eval.checks.artifacts.documents import document
from tui_eval.model.artifact_settings import ArtifactType


def records(text):
    """From words such as F001@discovery=1.5:kg."""
    words = (word.replace("=", "@").replace(":", "@").split("@") for word in text.split())
    return [dict(zip(("id", "stage", "value", "unit"), word, strict=False)) for word in words]


def score(gold, predicted, **kind):
    gold, predicted = (records(each) if isinstance(each, str) else each for each in (gold, predicted))
    return evaluate(document("gold", gold), document("it", predicted), {"default": ArtifactType(**kind)})


@pytest.mark.parametrize(
    ("predicted", "record_f1", "assignment_f1", "causes"),
    [
        ("F001@discovery F002@discovery", 0.8, 0.8, ("missing_record", "stage_sequence_mismatch")),
        ("F001@discovery F001@validation F002@validation", 1.0, 2 / 3, ("wrong_stage",)),
        ("F001@discovery F002@validation", 0.8, 0.4, ("missing_record", "wrong_stage")),
    ],
)
def test_missing_and_misplaced_records(predicted, record_f1, assignment_f1, causes):
    scored = score("F001@discovery F001@validation F002@discovery", predicted)
    assert [scored.summary[name] for name in ("record_f1", "assignment_f1")] == pytest.approx(
        [record_f1, assignment_f1]
    )
    assert scored.causes == causes


def test_ids_are_a_multiset():
    scored = score("A A B", "A B C")
    assert scored.summary["record_f1"] == pytest.approx(2 / 3)
    assert scored.counts["record_f1"] == {"true_positives": 2, "false_positives": 1, "false_negatives": 1}


def test_stage_order_is_scored_apart_from_the_set_and_follows_sequence():
    assert [score("A@a B@b C@c", "A@a C@c B@b").summary[name] for name in ("stage_f1", "sequence_exact")] == [
        1,
        0,
    ]
    numbered = [
        each | {"sequence": number} for each, number in zip(records("A@a C@c B@b"), (1, "10", 2), strict=True)
    ]
    assert score("A@a B@b C@c", numbered).causes == ()


@pytest.mark.parametrize(
    ("gold", "value", "tolerance", "right"),
    [
        ("120.00", "120", {}, True),
        ("1.1", "1.2", {"absolute": "0.1"}, True),
        ("1.1", "1.2001", {"absolute": "0.1"}, False),
        ("-200", "-202", {"relative": "0.01"}, True),
        ("-200", "-202.01", {"relative": "0.01"}, False),
        ("1" * 40, "1" * 39 + "2", {}, False),
        ("５", "5e0", {}, True),
    ],
)
def test_tolerance(gold, value, tolerance, right):
    assert score(f"A@a={gold}", f"A@a={value}", tolerance=tolerance).summary["value_accuracy"] == right


def test_units_ignore_case_width_and_spacing_and_nothing_aligned_is_null():
    assert score([{"id": 1, "unit": "kg/m3"}], [{"id": "1", "unit": "ＫＧ / m³"}]).causes == ()
    assert score("A@a=1", "B@a=1").summary["unit_accuracy"] is None


@pytest.mark.parametrize(
    ("gold", "predicted", "right"),
    [
        (3.2, 3200, False),
        ("3.20", 3.2, True),
        ("Eastern", "Nobody", False),
        ("Eastern", None, False),
        ("007", 7, False),
        (True, 1, False),
        ("TRUE", True, True),
        ({"a": [1, 2]}, {"a": [2, 1]}, False),
    ],
)
def test_every_field_of_a_gold_record_is_compared(gold, predicted, right):
    scored = score([{"id": "A", "other": gold}], [{"id": " A ", "other": predicted, "note": "its own"}])
    assert scored.causes == (() if right else ("value_mismatch",))
    names = ("field_accuracy", "ternary_score", "value_accuracy", "unit_accuracy")
    assert [scored.summary[name] for name in names] == [right, 1 if right else -1, None, None]


def test_records_with_one_id_are_paired_by_their_other_fields():
    gold = [{"id": "A", "lot": 1}, {"id": "A", "lot": 2, "by": "x"}, {"id": "A", "lot": 3}]
    assert score(gold, [each | {"by": "x"} for each in reversed(gold)]).causes == ()


@pytest.mark.parametrize(("order", "misplaced"), [("ABCD", []), ("ACD", []), ("DABC", ["D"])])
def test_the_sequence_within_a_stage_is_compared_as_an_order(order, misplaced):
    gold = [{"id": name, "sequence": number} for number, name in enumerate("ABCD", 1)]
    predicted = [{"id": name, "sequence": 10 * number} for number, name in enumerate(order)]
    assert [each["gold"]["id"] for each in score(gold, predicted[::-1]).diff["value_mismatches"]] == misplaced


def test_abstaining_beats_silence_which_beats_inventing():
    abstained = score("A@a B@a", {"records": records("A@a"), "unresolved_assignments": [{"id": "B"}]})
    assert (abstained.causes, abstained.diff["missing_records"]) == (("unresolved_record",), [])
    assert abstained.counts["record_f1"] == {"true_positives": 1, "false_positives": 0, "false_negatives": 1}
    others = [score("A@a B@a", predicted) for predicted in ("A@a", "A@a C@a")]
    assert [each.summary["ternary_score"] for each in (abstained, *others)] == [0.5, 0, -1 / 3]


RECORDS = st.lists(
    st.fixed_dictionaries(
        {"id": st.just("A"), "value": st.integers(-4, 6) | st.none(), "unit": st.sampled_from("xy")}
    ),
    max_size=5,
)


@given(RECORDS, RECORDS, st.sampled_from([(0, 0), (1, 0), (1, 0.5)]), st.randoms())
def test_alignment_is_the_best_possible_in_any_order(gold, predicted, allowed, random):
    tolerance = {"absolute": Decimal(allowed[0]), "relative": Decimal(allowed[1])}

    def agree(a, b):
        if None in (a["value"], b["value"]):
            return a == b
        return a["unit"] == b["unit"] and abs(a["value"] - b["value"]) <= max(
            allowed[0], allowed[1] * abs(a["value"])
        )

    padded = predicted + [None] * (len(gold) - len(predicted))
    best = max(
        sum(bool(b and agree(a, b)) for a, b in zip(gold, order, strict=False))
        for order in itertools.permutations(padded)
    )
    scored = score(gold, predicted, tolerance=tolerance)
    shuffled = score(*(random.sample(each, len(each)) for each in (gold, predicted)), tolerance=tolerance)
    assert (scored.counts["ternary_score"]["right"], scored.summary) == (best, shuffled.summary)


def test_a_workspace_effect():
    gold = {"modified": ["src/app.py"], "created": ["tests/test_*.py", "NEWS"], "forbidden": ["secrets"]}
    done = {
        "modified": [".\\src\\app.py", "src/../Secrets/key"],
        "created": ["tests/test_a.py", "junk"],
        "policy_violations": ["network"],
    }
    scored = score(gold, done)
    assert scored.causes == ("forbidden_path", "missing_path", "extra_path", "policy_violation")
    assert scored.counts["path_f1"] == {"true_positives": 2, "false_positives": 2, "false_negatives": 1}


@pytest.fixture
def score_files(project):
    def run(predicted, *flags, gold=None):
        project.write("gold.json", gold or {"schema_id": "s", "records": records("A@a=1")})
        project.write("it.json", predicted)
        return project.cli("artifact", "score", "gold.json", "it.json", *flags)

    return run


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ('[{"id": "A", "value": NaN}]', "records[0] (A) has a value that is not a plain number"),
        (records("A@a=1 B@a=1,200"), "records[1] (B) has a value"),
        ([{"id": "A", "value": True}], "records[0] (A) has a value"),
        ([{"value": 1}], "records[0] has no id"),
        ({"rows": []}, "records is missing"),
        ({"schema_id": "other", "records": []}, "schema_id other"),
        ({"checksum": "sha256:00", "records": []}, "declares the checksum"),
    ],
)
def test_a_bad_artifact_is_named(score_files, predicted, message):
    result = score_files(predicted)
    assert (result.code, message in result.err) == (2, True)


def test_the_command_needs_no_workspace_and_keeps_every_digit(project, score_files):
    project.config = None
    close = '[{"id": "A", "stage": "a", "value": 1.00000000000000000001}]'
    printed = json.loads(score_files(close).out)
    assert [cause["code"] for cause in printed["root_causes"]] == ["value_mismatch"]
    assert printed["evaluator"] == "artifact-v2"
    assert score_files(close, "--min", "value_accuracy=1").code == 1
    assert score_files(close, "--min", "value_accuracy=1", "--tolerance", "0.1").code == 0


def test_the_documented_checksum_is_accepted(score_files):
    checksum = hashlib.sha256('{"records":[{"id":"焦炭"}],"schema_id":"s"}'.encode()).hexdigest()
    content = {
        "schema_id": "s",
        "artifact_id": "7",
        "records": [{"id": "焦炭"}],
        "checksum": f"sha256:{checksum}",
    }
    assert score_files(content).code == 0


def test_a_users_own_type(project, score_files):
    kind = {"records": "body.lines", "fields": {"id": "sku", "value": "amount"}, "tolerance": {"absolute": 1}}
    project.config["artifacts"] = {"invoice": kind | {"json_schema": "invoice.json"}}
    project.write("invoice.json", {"required": ["number"]})
    gold = {"schema_id": "invoice", "body": {"lines": [{"sku": "A", "amount": 5}]}}
    predicted = {"body": {"lines": [{"sku": "A", "amount": 6}]}}
    assert json.loads(score_files(predicted | {"number": 1}, gold=gold).out)["root_causes"] == []
    assert "'number' is a required property" in score_files(predicted, gold=gold).err
    assert "unknown schema_id s" in score_files([]).err


def test_many_paths_that_fit_one_pattern_make_up_for_no_missing_one(score_files):
    gold, done = {"created": ["app.py", "tests/*"]}, {"created": [f"tests/{n}" for n in range(50)]}
    assert json.loads(score_files(done, gold=gold).out)["summary"] == {"path_f1": 2 / 3}


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("app/[id]/*.tsx", "app/[id]/page.tsx"), ("etc/**/*.key", "etc/a.key"), ("**/*.key", "a.key")],
)
def test_a_pattern_fits_what_people_mean_by_it(score_files, pattern, path):
    for key, causes in {"modified": [], "forbidden": ["forbidden_path"]}.items():
        printed = json.loads(score_files({"modified": [path]}, gold={key: [pattern]}).out)
        assert [cause["code"] for cause in printed["root_causes"]] == causes


def test_records_under_their_own_name_are_no_workspace_effect(project, score_files):
    project.config["artifacts"] = {"default": {"records": "lines"}}
    gold = {"lines": [{"id": "A"}], "deleted": []}
    assert json.loads(score_files(gold | {"lines": []}, gold=gold).out)["summary"] == score("A", "").summary


def test_rightly_giving_nothing_meets_every_minimum(score_files):
    nothing = {"records": []}
    assert score_files(nothing, "--min", "value_accuracy=1", gold=nothing).code == 0
    assert score_files(nothing, "--min", "value_accuracy=1").code == 1


def test_the_command_prints_no_sensitive_value(project, score_files):
    project.config["leakage_policies"] = {"p": {"fields": {"phone": "SENSITIVE"}}}
    predicted = [{"id": "13800000001", "phone": "13800000001", "password": "hunter2!"}]
    result = score_files(predicted, "--min", "record_f1=1")
    assert (result.code, "1380" in result.out + result.err) == (1, False)
    project.config = None
    (project.root / "tui-eval.yaml").unlink()
    assert "hunter2" not in score_files(predicted).out
