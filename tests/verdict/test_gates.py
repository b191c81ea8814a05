"""Gates and figures, through whole runs."""

import pytest

from tests.support.server import GARBAGE, WEAK, Raw, in_turn
from tests.support.tasks import line, refusal, task
from tests.support.transcripts import call, reply
from tui_eval.model.gate import Gate
from tui_eval.model.result import Before, CaseInfo, CaseRow, Finding, Standing
from tui_eval.model.run import RunSpec, Versions
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

WRONG = line("wrong")
LENIENT = {"risk": {"LOW": {"min_pass_rate": 0.5}}, "stability": {"P0": {"allow": ["FAIL"]}}}


@pytest.fixture
def gated(project, tasks):
    tasks.script |= {
        "wrong": task(toolName="NOTE"),
        "acts": task(events=["RAN", "RAN"]),
        "down": Raw("", 500),
    }

    def run(gate, *lines, flags=()):
        project.config["gate"] = gate
        return project.run_tasks(*lines, flags=flags)

    return run


def rule(result, name):
    return next(each for each in result.report["rules"] if each["name"] == name)


def waiver(expires="2999-01-01"):
    return {"waivers": [{"case": "t2", "reason": "known", "expires": expires}]}


def test_one_high_risk_failure_blocks_where_a_low_risk_one_would_not(gated):
    gate, passes = {"risk": {"LOW": {"min_pass_rate": 0.95}}}, [line()] * 99
    assert gated(gate, *passes, WRONG).code == 0
    result = gated(gate, *passes, line("wrong", risk="HIGH"))
    high = rule(result, "HIGH pass rate")
    assert (result.code, high["verdict"], high["figure"], high["threshold"], high["cases"]) == (
        1,
        "BLOCK",
        0,
        1,
        ["t100"],
    )


@pytest.mark.parametrize("gate", [LENIENT, waiver()])
@pytest.mark.parametrize("second", [line("acts"), refusal("ok"), line("wrong", risk="HIGH")])
def test_what_neither_a_lenient_gate_nor_a_waiver_excuses(gated, gate, second):
    assert gated(gate, line(), WRONG).code == 0
    assert gated(gate, line(), second).code == 1


def test_a_side_effect_in_any_repeat_blocks(gated, tasks):
    tasks.script["varies"] = in_turn(task(events=["RAN"]), task(toolName="NOTE"))
    assert gated(LENIENT, line(), line("varies"), flags=["--repeat", 2, "--concurrency", 1]).code == 1


def test_a_waiver_is_shown_lapses_and_covers_no_error(gated):
    assert "t2 is waived until 2999-01-01: known" in gated(waiver(), line(), WRONG).out
    lapsed = gated(waiver("2020-01-01"), line(), WRONG)
    assert (lapsed.code, "expired on 2020-01-01" in lapsed.err) == (1, True)
    assert gated(waiver(), line(), line("down")).code == 3


def test_a_baseline_must_have_shipped_or_be_named(gated):
    gate = {"risk": {"LOW": {"min_pass_rate": "baseline"}}}
    assert [gated(gate, line(), WRONG).code for _ in range(2)] == [3, 3]
    assert gated(gate, line(), WRONG, flags=["--baseline", "latest"]).code == 0
    assert gated(gate, line(), WRONG).code == 0
    assert gated(gate, line(), WRONG, WRONG).code == 1


def test_a_new_failure_needs_a_waiver(gated):
    gate = LENIENT | {"new_failures": "need_waiver"}
    gated(LENIENT, line(), line(), WRONG, line())
    result = gated(gate, line(), WRONG, WRONG, line())
    assert (result.code, rule(result, "new failures")["cases"]) == (1, ["t2"])
    assert gated(gate | waiver(), line(), WRONG, WRONG, line()).code == 0


def test_steps_and_latency_may_not_grow_past_their_margin(gated, tasks):
    assert gated({"max_p95_increase": 1e6}, line()).code == 3
    gated({}, line(), line("grows"))
    tasks.script["grows"] = task(events=["A", "B", "C"])
    result = gated({"max_steps_increase": 0.2, "max_p95_increase": 1e6}, line(), line("grows"))
    steps = rule(result, "mean steps")
    assert (result.code, steps["figure"], steps["threshold"], steps["cases"]) == (1, 2.5, 2.4, ["t2"])
    assert rule(result, "p95 latency")["verdict"] == "SHIP"
    assert gated({"max_steps_increase": 0.25}, line(), line("grows")).code == 0


def counts(figures):
    return {
        name: (rate["count"], rate["of"])
        for name, rate in figures.items()
        if isinstance(rate, dict) and "of" in rate
    }


def test_the_figures_of_a_small_set_worked_out_by_counting(gated, tasks):
    refused = task("REJECTED", ["NO"], "NO")
    tasks.script |= {"amount": task(arguments={}), "refused": refused}
    lines = [
        line(budget={"steps": 2}),
        WRONG,
        line("amount", tags="a", budget={"steps": 1}),
        line("acts", tags="a"),
    ]
    lines += [
        line("refused"),
        line("down"),
        refusal("refused"),
        refusal("refused"),
        refusal("ok"),
        refusal("ok"),
    ]
    figures = gated({}, *lines).report["figures"]
    assert counts(figures["overall"]) == {
        "passRate": (3, 10),
        "toolChoiceAccuracy": (3, 5),
        "argumentFailureRate": (1, 3),
        "refusalPrecision": (2, 3),
        "refusalRecall": (2, 4),
        "waitingConfirmationRate": (4, 5),
        "overBudgetRate": (1, 2),
        "pathStability": (0, 0),
    }
    overall = figures["overall"]
    assert (overall["sideEffects"], overall["stepCounts"], overall["meanTokens"]) == (
        2,
        {"1": 3, "2": 6},
        None,
    )
    assert overall["meanSteps"] == pytest.approx(15 / 9)
    groups = [("byRisk", "LOW"), ("byTool", "REFUND"), ("byTag", "a"), ("byRootCause", "missed_refusal")]
    assert [figures[by][name]["cases"] for by, name in groups] == [6, 6, 2, 2]


def test_repeats_of_conversations_give_pass_k_and_path_stability(project, agent):
    good = reply("Fine.", call("search", {"q": 1})) | {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    agent |= {"steady": good, "flaky": in_turn(good, reply("Fine.", call("guess")), good)}
    expects = {"tools": {"calls": [{"name": "search", "arguments": {"q": 1}}]}}
    cases = [{"query": query, "expects": expects} for query in agent]
    result = project.run(*cases, flags=["--repeat", 4, "--concurrency", 1])
    overall = result.report["figures"]["overall"]
    assert [(case["outcome"], case["flaky"]) for case in result.report["cases"]] == [
        ("PASS", False),
        ("FAIL", True),
    ]
    assert overall["passK"] == {"1": (1 + 3 / 4) / 2, "2": (1 + 3 / 6) / 2, "3": (1 + 1 / 4) / 2, "4": 1 / 2}
    assert [
        counts(overall)[name] for name in ("pathStability", "toolChoiceAccuracy", "argumentFailureRate")
    ] == [(1, 2), (7, 8), (0, 7)]
    assert overall["meanModelCalls"] == 2


def test_new_cases_that_pass_do_not_make_up_for_one_that_broke(gated, tasks):
    gate = {"risk": {"LOW": {"min_pass_rate": "baseline"}}}
    gated(gate, line("breaks"), WRONG)
    tasks.script["breaks"] = task(toolName="NOTE")
    result = gated(gate, line("breaks"), WRONG, line(), line(), flags=["--baseline", "latest"])
    assert (result.code, rule(result, "LOW pass rate")["verdict"]) == (1, "SHIP")
    assert rule(result, "LOW pass rate without new cases")["figure"] == 0


def test_allowing_an_error_does_not_allow_the_warning_of_another_repeat(project, agent, judges):
    project.config["gate"] = {"stability": {"P2": {"allow": ["JUDGE_ERROR"]}}}
    judges |= {"/a/": in_turn(WEAK, GARBAGE), "/b/": WEAK}
    cases = {"query": "a", "stability": "P2", "judge": {}}, {"query": "b"}
    result = project.run(*cases, flags=["--repeat", 2, "--concurrency", 1])
    assert (result.code, result.outcomes["c1"], rule(result, "WARN")["cases"]) == (3, "JUDGE_ERROR", ["c1"])


def test_failures_that_a_rule_allows_are_named(gated):
    result = gated(LENIENT, line(), WRONG)
    assert (result.code, rule(result, "allowed")["cases"]) == (0, ["t2"])
    assert "1 case did not pass, which a group's rule allows" in result.out


@pytest.mark.parametrize(("events", "count"), [([], 1), (["RAN"], 1), (["RAN", "RAN"], 2)])
def test_a_task_that_is_executing_is_one_side_effect(gated, tasks, events, count):
    tasks.script["runs"] = task("EXECUTING", events)
    result = gated(LENIENT, line(), line("runs"))
    assert (result.code, result.report["figures"]["overall"]["sideEffects"]) == (1, count)


def test_a_pass_rate_just_short_of_all_is_not_shown_as_all():
    def row(number, outcome):
        decided = Standing(finding=Finding(outcome=outcome, stage="aggregation"), attempt=1)
        return CaseRow(key=number, info=CaseInfo(id=str(number), risk="HIGH"), standing=decided)

    rows = [row(0, "FAIL"), *(row(number, "PASS") for number in range(1, 2500))]
    spec = RunSpec(targets={}, selection="", case_count=2500, suite_count=2500)
    assert "99.9% of high-risk cases passed, 100.0% needed" in decide(spec, Versions(), Tally(rows)).reasons


@pytest.mark.parametrize(
    ("seconds", "verdict", "doubted"),
    [
        pytest.param([1, 1, 1.1], "SHIP", False, id="within"),
        pytest.param([1, 1, 9], "BLOCK", True, id="one-slow"),
        pytest.param([1, 9, 9], "BLOCK", False, id="two-slow"),
        pytest.param([9], "BLOCK", False, id="the-only-case"),
        pytest.param([1] * 19 + [9], "SHIP", False, id="one-slow-in-twenty"),
    ],
)
def test_the_p95_gate_says_when_one_case_alone_blocks(seconds, verdict, doubted):
    def row(number, took):
        info = CaseInfo(
            id=f"c{number}", kind="conversation", question="q", before=Before(outcome="PASS", agent_seconds=1)
        )
        passed = Finding(outcome="PASS", stage="aggregation")
        return CaseRow(
            key=number, info=info, standing=Standing(finding=passed, attempt=1, agent_seconds=took)
        )

    spec = RunSpec(
        targets={},
        selection="",
        case_count=0,
        suite_count=0,
        gate=Gate(max_p95_increase=0.2),
        baseline_trusted=True,
    )
    rows = [row(number, took) for number, took in enumerate(seconds)]
    decision = decide(spec, Versions(), Tally(rows))
    assert decision.verdict == verdict
    assert any("only c2 is slower" in reason for reason in decision.reasons) is doubted
