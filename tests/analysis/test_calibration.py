import json

import pytest

from tests.support.server import FAILING, GARBAGE, METRICS, PASSING, WEAK, chat, grades

GOOD = dict.fromkeys(METRICS, "GOOD")


def labelled(*items):
    lines = (
        {"id": f"p{n}", "rubric": "answer_v1", "package": {"agentAnswer": answer}, "expected": expected}
        for n, (answer, expected) in enumerate(items, 1)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture
def calibrate(project, judges):
    """Judge a passes everything; b fails an answer that says "wrong"."""
    judges["/b/"] = lambda request: FAILING if "wrong" in request.body["messages"][1]["content"] else PASSING
    bad = {"faithfulness": "BAD"}
    project.write(
        "set.jsonl", labelled(("right", GOOD), ("wrong", bad), ("subtle", bad), ("looks wrong", GOOD))
    )
    return lambda *flags: project.verdict("calibrate", "set.jsonl", *flags)


def test_each_judge_and_the_pair(calibrate):
    result = calibrate()
    a, b, pair = *result.report["judges"].values(), result.report["pair"]
    assert [(each["falsePass"], each["falseBlock"], each["warned"]) for each in (a, b, pair)] == [
        (2, 0, 0),
        (1, 1, 0),
        (1, 0, 2),
    ]
    assert (b["agreement"]["faithfulness"], b["agreement"]["correctness"], b["kappa"]["faithfulness"]) == (
        0.5,
        1,
        0,
    )
    assert a["confusion"]["faithfulness"]["BAD"] == {"GOOD": 2, "PARTIAL": 0, "BAD": 0}
    assert result.code == 0


@pytest.mark.parametrize(
    ("limit", "met", "broken"),
    [
        ("--max-false-pass", 2, 1),
        ("--max-false-block", 1, 0),
        ("--min-agreement", 0.5, 0.6),
        ("--min-kappa", 0, 0.1),
    ],
)
def test_a_threshold_can_fail_ci(calibrate, limit, met, broken):
    assert [calibrate(limit, value).code for value in (met, broken)] == [0, 1]


def test_a_broken_judge_has_no_false_passes_and_is_no_success(calibrate, judges):
    judges |= {"/a/": GARBAGE, "/b/": GARBAGE}
    result = calibrate("--max-false-pass", 0)
    assert (result.code, result.report["judges"]["a"]["errors"]) == (3, 4)


def test_the_previous_calibration_is_shown_with_what_changed(project, calibrate, judges):
    calibrate()
    project.config["judges"]["a"]["model"], judges["/a/"] = "stricter", FAILING
    out = calibrate().out
    assert "Changed since: models." in out
    assert "a: false passes 0 (2) of 2, false blocks 2 (0) of 2" in out


def test_a_bad_line_is_named_before_any_call(project, server, calibrate):
    project.write("set.jsonl", labelled(("a", GOOD), ("b", {"corectness": "BAD"})))
    assert ("set.jsonl:2: answer_v1 has no metric corectness" in calibrate().err, server.seen) == (True, [])


def test_a_package_may_have_any_shape(project, calibrate, judges):
    judges["/a/"] = chat(grades(refs=["tool-1", "diff.extra"]))
    package = {"toolEvidence": None, "diff": []}
    project.write(
        "set.jsonl", json.dumps({"id": "p", "rubric": "answer_v1", "package": package, "expected": GOOD})
    )
    assert calibrate().code == 0


def test_graded_reviews_grow_a_set(project, agent, calibrate, judges):
    judges |= {"/a/": WEAK, "/b/": WEAK}
    project.run({"query": "q", "judge": {}})
    review = ["review", "latest", "c1", "--verdict", "fail", "--reason", "invented", "--grade"]
    assert [project.cli(*review, grade).code for grade in ("tone=BAD", "faithfulness=bad")] == [2, 1]
    assert [project.cli("calibrate", "set.jsonl", "--add-reviews", "latest").out[:7] for _ in range(2)] == [
        "Added 1",
        "Added 0",
    ]
    added = json.loads((project.root / "set.jsonl").read_text().splitlines()[-1])
    assert (added["expected"], added["package"]["agentAnswer"]) == ({"faithfulness": "BAD"}, "Fine.")
    assert calibrate().report["packages"] == 5


@pytest.mark.parametrize("evidence", ["text", ["a line"], {"count": 5}], ids=str)
def test_a_packages_evidence_may_have_any_shape(project, judges, evidence):
    judges |= dict.fromkeys(("/a/", "/b/"), chat(grades("GOOD", "BAD")))
    package = {"agentAnswer": "x", "toolEvidence": evidence, "goldenFacts": {"count": 1}}
    line = {"id": "a", "rubric": "answer_v1", "package": package, "expected": {"correctness": "BAD"}}
    project.write("set.jsonl", json.dumps(line))
    assert project.cli("calibrate", "set.jsonl", "--max-false-pass", 0).code == 0
