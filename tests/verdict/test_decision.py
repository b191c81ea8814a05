import itertools

import pytest

from tui_eval.model.gate import Gate, GroupRule
from tui_eval.model.result import CaseInfo, CaseRow, Finding, Standing
from tui_eval.model.run import RunSpec, Versions
from tui_eval.verdict.decision import decide
from tui_eval.verdict.tally import Tally

NUMBERS = itertools.count()


def row(outcome, stability="P0", risk=None, cause=None):
    found = outcome and Finding(outcome=outcome, stage="aggregation", causes=(cause,) if cause else ())
    return CaseRow(
        key=0,
        info=CaseInfo(id=f"c{next(NUMBERS)}", stability=stability, risk=risk),
        standing=found and Standing(finding=found, attempt=1, side_effects=int(cause == "unexpected_write")),
    )


def verdict(*rows, **gate):
    spec = RunSpec(targets={}, selection="", case_count=len(rows), suite_count=len(rows), gate=Gate(**gate))
    return decide(spec, Versions(), Tally(rows)).verdict


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["PASS"], "SHIP"),
        (["PASS", "FAIL", None], "BLOCK"),
        (["ERROR", "FAIL"], "BLOCK"),
        *((["PASS", outcome], "HOLD") for outcome in (None, "WARN", "ERROR", "JUDGE_ERROR")),
        ([], "HOLD"),
    ],
)
def test_default_verdict(outcomes, expected):
    assert verdict(*map(row, outcomes)) == expected


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (["WARN"], "SHIP"),
        (["JUDGE_ERROR"], "SHIP"),
        (["FAIL"], "BLOCK"),
        (["ERROR"], "HOLD"),
        (["WARN", "WARN"], "BLOCK"),
        pytest.param(["JUDGE_ERROR", "JUDGE_ERROR"], "HOLD", id="a-broken-judge-cannot-block"),
    ],
)
def test_a_group_rule(others, expected):
    rule = GroupRule(allow=("WARN", "JUDGE_ERROR"), min_pass_rate=0.95)
    rows = [row(outcome, "P2") for outcome in ["PASS"] * 19 + others]
    assert verdict(*rows, stability={"P2": rule}) == expected


def test_a_rule_covers_only_its_group():
    assert verdict(row("PASS"), row("WARN"), stability={"P2": GroupRule(allow=("WARN",))}) == "HOLD"


def test_no_rule_excuses_a_side_effect_or_ships_on_nothing():
    lenient = {"P0": GroupRule(allow=("FAIL", "ERROR"))}
    assert verdict(row("PASS"), row("FAIL"), stability=lenient) == "SHIP"
    assert verdict(row("PASS"), row("FAIL", cause="unexpected_write"), stability=lenient) == "BLOCK"
    assert verdict(row("PASS"), row("FAIL", risk="HIGH"), stability=lenient) == "BLOCK"
    assert verdict(row("ERROR"), stability=lenient) == "HOLD"
