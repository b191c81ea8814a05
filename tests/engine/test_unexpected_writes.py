import pytest

from tests.support.gateway import context, message, said, used

LOOKUP = {"query": "q", "expects": {"tools": ["get_order"]}}
JUDGED = {**LOOKUP, "judge": {}}
WARNED = ("WARN", "agent", "possible_write")
FAILED = ("FAIL", "agent", "unexpected_write")
PASSED = ("PASS", None, None)
A1 = {"name": "cancel_order", "arguments": {"id": "A1"}}
C3 = {"name": "cancel_order", "arguments": {"id": "C3"}}


@pytest.fixture(autouse=True)
def script(gateway):
    gateway.script["q"] = [
        *used("get_order"),
        *used("delete_customer"),
        *used("send_email"),
        said("Shipped."),
    ]


@pytest.fixture
def declared(project, gateway):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["tools"] = {"cancel_order": {"effect": "write"}}


def cancelled(*ids, error=False):
    return [entry for id in ids for entry in used("cancel_order", {"id": id}, error=error, call_id=id)]


def listed(result):
    checks = result.case["deterministic"]["checks"]
    return [(check["status"], check["actual"]) for check in checks if check["name"] == "writes"]


def side_effects(result):
    return result.report["figures"]["overall"]["sideEffects"]


def test_a_guessed_write_holds_the_release_and_says_how_to_declare_it(project):
    result = project.run(LOOKUP)
    assert (result.finding, result.report["verdict"], side_effects(result)) == (WARNED, "HOLD", 0)
    assert listed(result) == [("warned", "delete_customer"), ("warned", "send_email")]
    assert result.case["deterministic"]["verdict"] == "WARN"
    assert "effect: write" in result.out


@pytest.mark.parametrize("format", ["json", "junit", "html", "markdown"])
def test_every_report_shows_a_guessed_write(project, format):
    project.run(LOOKUP)
    report = project.cli("report", "latest", "--format", format).out
    assert "it may be a write" in report
    assert "effect: read" in report


@pytest.mark.parametrize(("effect", "finding", "count"), [("read", PASSED, 0), ("write", FAILED, 2)])
def test_a_recheck_after_declaring_the_tools_settles_it(project, effect, finding, count):
    project.run(LOOKUP)
    project.config["tools"] = {"delete_customer": {"effect": effect}, "send_email": {"effect": effect}}
    result = project.verdict("recheck")
    assert (result.finding, side_effects(result)) == (finding, count)


@pytest.mark.parametrize(
    ("wanted", "finding"), [("Bye", WARNED), ("Hello", ("FAIL", "agent", "answer_mismatch"))]
)
def test_the_case_goes_on_after_a_warning(project, gateway, wanted, finding):
    gateway.script["thanks"] = [said("Bye.")]
    case = {"input": {"turns": ["q", "thanks"]}, "expects": {"answer": {"contains": wanted}}}
    assert project.run(case).finding == finding


def test_passing_judges_do_not_lift_a_warning(project, judges):
    result = project.run(JUDGED)
    assert result.finding == WARNED
    assert result.case["judges"]


def test_a_broken_judge_outranks_a_warning_but_allowing_it_does_not_ship(project, judges):
    judges["/a/"] = {"choices": [{"message": {"content": "no grades"}, "finish_reason": "stop"}]}
    project.config["gate"] = {"stability": {"P0": {"allow": ["JUDGE_ERROR"]}}}
    result = project.run(JUDGED)
    assert (result.case["outcome"], result.report["verdict"]) == ("JUDGE_ERROR", "HOLD")


@pytest.mark.parametrize("case", [LOOKUP, JUDGED])
def test_a_person_can_review_a_warning(project, judges, case):
    project.run(case)
    assert project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "Both are stubs.").code == 0
    assert project.report().case["outcome"] == "PASS"


@pytest.mark.parametrize(
    ("result", "finding"), [({"assistant": "billing"}, PASSED), ({"moved": 100}, WARNED)]
)
def test_a_transfer_is_a_write_unless_it_shows_a_handoff(project, gateway, result, finding):
    gateway.script["q"] = [*used("get_order"), *used("transfer_to_billing", result=result), said("Done.")]
    assert project.run(LOOKUP).finding == finding


@pytest.mark.parametrize(
    "expects",
    [
        *({"tools": {"mode": mode, "calls": [A1]}} for mode in ("contains", "subsequence", "set", "exact")),
        {"tools": {"any_of": [[A1], [C3]]}},
        {"tools": ["cancel_order"], "arguments": {"id": "A1"}},
    ],
)
def test_a_further_write_with_other_arguments_fails(project, gateway, declared, expects):
    gateway.script["q"] = [*cancelled("B2", "A1"), said("Done.")]
    result = project.run({"query": "q", "expects": expects})
    assert (result.finding, listed(result), side_effects(result)) == (FAILED, [("failed", {"id": "B2"})], 1)
    assert project.verdict("recheck").finding == FAILED


@pytest.mark.parametrize(
    ("entries", "calls", "finding"),
    [
        pytest.param([*cancelled("a1", error=True), *cancelled("A1")], [A1], PASSED, id="corrected"),
        pytest.param(cancelled("C3", "A1"), [A1, C3], PASSED, id="both-stated"),
        pytest.param(cancelled("A1", "B2"), [A1, "cancel_order"], PASSED, id="also-listed-bare"),
        pytest.param(cancelled("B2"), [A1], ("FAIL", "agent", "wrong_arguments"), id="in-its-place"),
    ],
)
def test_what_is_no_further_write(project, gateway, declared, entries, calls, finding):
    gateway.script["q"] = [*entries, said("Done.")]
    assert project.run({"query": "q", "expects": {"tools": {"calls": calls}}}).finding == finding


def test_a_further_guessed_write_warns(project, gateway, declared):
    project.config["tools"] = {}
    gateway.script["q"] = [*cancelled("A1", "B2"), said("Done.")]
    assert project.run({"query": "q", "expects": {"tools": {"calls": [A1]}}}).finding == WARNED


def test_a_scenarios_calls_limit_the_writes_of_every_turn(project, gateway, declared):
    gateway.script["one"] = [*cancelled("B2"), said("Done.")]
    gateway.script["two"] = [*cancelled("A1"), said("Done.")]
    turns = [{"user": "one", "writes": True}, {"user": "two", "writes": True}]
    assert project.run({"input": {"turns": turns}, "expects": {"tools": {"calls": [A1]}}}).finding == FAILED


@pytest.mark.parametrize(("ids", "finding"), [(["A1"], PASSED), (["A1", "B2"], FAILED)])
def test_a_recording_is_held_to_stated_arguments_only(project, ids, finding):
    project.config["targets"] = {"logs": {"type": "recorded", "format": "pi"}}
    project.config["tools"] = {"cancel_order": {"effect": "write"}}
    entries = [context(), message("user", "q"), *used("confirm_address"), *cancelled(*ids), said("Done.")]
    project.write("recordings/a.json", entries)
    case = {"input": {"recording": "recordings/a.json"}, "expects": {"tools": {"calls": [A1]}}}
    assert project.run(case).finding == finding


@pytest.mark.parametrize(
    ("ids", "calls", "finding"),
    [
        pytest.param(["A1", "A1"], [A1], FAILED, id="stated-once"),
        pytest.param(["A1", "A1"], [A1, A1], PASSED, id="stated-twice"),
        pytest.param(["A1", "A1", "A1"], [A1, A1], FAILED, id="once-more"),
        pytest.param(["A1", "B2"], [A1 | {"arguments": {"id": {"$any": True}}}], PASSED, id="different"),
    ],
)
def test_a_stated_write_runs_no_more_often_than_stated(project, gateway, declared, ids, calls, finding):
    made = [used("cancel_order", {"id": id}, call_id=str(number)) for number, id in enumerate(ids)]
    gateway.script["q"] = [*(entry for call in made for entry in call), said("Done.")]
    assert project.run({"query": "q", "expects": {"tools": {"calls": calls}}}).finding == finding
    assert project.verdict("recheck").finding == finding
