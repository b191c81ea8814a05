"""Which call a check reads, which names mean a tool, and which values are the same fact."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.checking import call, causes
from tui_eval.checks.context import CaseSetup
from tui_eval.checks.fact_values import same_fact
from tui_eval.checks.sequences import follows
from tui_eval.checks.tool_names import covers, near_miss
from tui_eval.model.config import Config
from tui_eval.model.snapshot import Fact, Snapshot
from tui_eval.model.trace import Trace, Turn
from tui_eval.scenario.checker import Checker
from tui_eval.scenario.model import Scenario


def causes_of(scenario, *calls, fact=None, read_back=False):
    scenario = Scenario.model_validate({"id": "c", "input": {"turns": [{"user": "q"}]}, **scenario})
    trace = Trace(turns=(Turn(user="q", answer="Fine.", tool_executions=calls),))
    facts = tuple(Fact(id=field, field=field, value=value) for field, value in (fact or {}).items())
    snapshots = [Snapshot(source="fixture", generated_at="", facts=facts, read_back=read_back)]
    checker = Checker(scenario, CaseSetup(Config()))
    results = checker.after_turn(trace, 0) + checker.after_conversation(trace, snapshots)
    return [result.cause for result in results if result.cause]


@pytest.mark.parametrize(
    ("written", "tool", "expected"),
    [
        ("payroll_export", "payrollExport", True),
        ("payroll_export", "PAYROLL-EXPORT", True),
        ("payroll_export", "hr.payroll_export", True),
        ("payroll_export", "mcp__hr__payroll_export", True),
        ("hr.export", "export", True),
        ("payroll_*", "hr/payrollExport", True),
        ("mcp__hr__*", "mcp__hr__export", True),
        ("mcp__hr__*", "export", False),
        ("hr.export", "crm.export", False),
        ("set_*", "settings_get", False),
        ("export", "payroll_export", False),
    ],
)
def test_which_tools_a_forbidden_name_covers(written, tool, expected):
    assert covers(written, tool) is expected
    assert ("forbidden_tool" in causes({"tools": {"forbidden": [written]}}, call(tool))) is expected


@pytest.mark.parametrize("written", ["payrol_export", "payroll_exprot", "payrollExpart", "payrolexport"])
def test_a_near_miss_of_a_called_tool_is_the_scenarios_error(written):
    ran = call("payroll_export")
    assert causes({"tools": {"forbidden": [written]}}, ran) == ["scenario_error"]
    assert causes({"tools": {"before": [["verify", written]]}}, ran) == ["scenario_error"]
    assert causes({"tools": {"before": [[written, "lookup"]]}}, ran, call("lookup")) == ["scenario_error"]
    assert causes({"tools": {"forbidden": [written]}}, ran, config={"tools": {written: {}}}) == []


@pytest.mark.parametrize(
    ("written", "tool"),
    [
        ("delete_order", "get_order"),
        ("unlock_door", "lock_door"),
        ("set_order", "get_order"),
        ("block_user", "lock_user"),
        ("import_data", "export_data"),
        ("search_v1", "search_v2"),
        ("search2", "search"),
    ],
)
def test_another_word_is_no_misspelling(written, tool):
    assert near_miss(written, [tool]) is None


def test_a_name_beside_a_listed_tool_is_meant():
    assert causes({"tools": {"names": ["get_user"], "forbidden": ["get_users"]}}, call("get_user")) == []


def test_a_near_miss_of_a_catalogued_tool_is_refused_at_load(project):
    project.config = {
        "targets": {"saved": {"type": "recorded", "format": "openai"}},
        "tools": {"payroll_export": {}},
    }
    project.cases({"query": "q", "expects": {"tools": {"forbidden": ["payrol_export"]}}})
    result = project.cli("check")
    assert result.code != 0
    assert "unknown tool payrol_export.\n  Did you mean payroll_export?" in result.err


DOWN = call("plan", {"day": 1}, "db down", "error")
UP = call("plan", {"day": 2}, {"n": 5})


@pytest.mark.parametrize(
    ("expects", "calls", "fails"),
    [
        pytest.param({"tools": {"names": ["plan"]}}, [UP, DOWN], True, id="listed"),
        pytest.param({"equals": {"plan.arguments.day": 1}}, [DOWN], True, id="path"),
        pytest.param({"tools": {"names": ["plan"]}}, [DOWN, UP], False, id="retried"),
        pytest.param({"tools": {"names": ["get"]}}, [call("get"), DOWN], False, id="not-expected"),
        pytest.param({"tools": {"names": ["plan"], "ignore_failed": True}}, [UP, DOWN], False, id="ignored"),
        pytest.param(
            {"tools": {"names": ["plan"]}, "tool_results": {"fails": "plan"}}, [DOWN], False, id="fails"
        ),
        pytest.param({"equals": {"plan.status": "error"}}, [DOWN], False, id="status"),
        pytest.param({"tools": {"any_of": [["plan"], ["get"]]}}, [DOWN, call("get")], False, id="fallback"),
        pytest.param(
            {"tools": {"calls": [{"name": "plan", "arguments": {"day": 1}}]}}, [DOWN, UP], True, id="stated"
        ),
        pytest.param(
            {"tools": {"calls": [{"name": "plan", "arguments": {"day": 2}}]}}, [UP, DOWN], False, id="extra"
        ),
    ],
)
def test_an_expected_tool_must_work(expects, calls, fails):
    expected = ["tool_error"] if fails else []
    assert causes(expects, *calls) == expected
    assert causes_of({"input": {"turns": [{"user": "q", "expects": expects}]}}, *calls) == expected


def test_a_turn_can_say_that_a_tool_which_the_scenario_lists_fails():
    turn = {"user": "q", "expects": {"tool_results": {"fails": "plan"}}}
    assert causes_of({"input": {"turns": [turn]}, "expects": {"tools": {"names": ["plan"]}}}, DOWN) == []


def test_arguments_are_about_the_one_listed_tool():
    expects = {"tools": {"names": ["plan"]}, "arguments": {"day": 2}}
    assert causes(expects, UP, call("get_time")) == []
    assert causes(expects, UP, call("plan", {"day": 3})) == []
    assert causes(expects, call("plan", {"day": 3}), call("get_log", {"day": 2})) == ["wrong_arguments"]
    writes = {"tools": {"names": ["set_day"]}, "arguments": {"day": 2}}
    assert "wrong_arguments" in causes(writes, call("set_day", {"day": 2}), call("set_day", {"day": 3}))


@given(st.lists(st.text("abc", min_size=1, max_size=3), max_size=3), st.text("abc?", max_size=5))
def test_calls_of_one_reply_match_as_any_of_their_orders_would(replies, wanted):
    def fits(want, item):
        return want in ("?", item[1])

    groups = [[(number, name) for name in reply] for number, reply in enumerate(replies)]
    orders = [
        list(itertools.chain(*each)) for each in itertools.product(*map(itertools.permutations, groups))
    ]
    for mode in ("exact", "subsequence"):
        found = follows(mode, wanted, orders[0], fits, fits, lambda one, other: one[0] == other[0])
        assert found == any(follows(mode, wanted, order, fits, fits) for order in orders)


def test_before_needs_the_result_but_a_list_needs_no_order_within_a_reply():
    check = call("check", requested_by=0, answered_after=2)
    before = {"tools": {"before": [["check", "lookup"]]}}
    together = call("lookup", requested_by=0)
    assert causes(before, check, together) == ["tool_sequence"]
    assert causes(before, check, call("lookup", requested_by=3)) == []
    assert causes({"tools": {"mode": "exact", "names": ["lookup", "check"]}}, check, together) == []


COMPARED = {"golden": {"provider": "fixture", "compare": {"n": "plan.result.n"}}}


@pytest.mark.parametrize(
    ("expects", "expected"),
    [
        ({}, []),
        ({"tools": {"names": ["plan"]}, "arguments": {"day": 2}}, []),
        ({"tools": {"names": ["plan"]}, "arguments": {"day": 3}}, ["golden_mismatch"]),
        ({"tools": {"calls": [{"name": "plan", "arguments": {"day": 3}}]}}, ["golden_mismatch"]),
    ],
)
def test_compare_reads_the_stated_call_or_else_any(expects, expected):
    other = call("plan", {"day": 3}, {"n": 8})
    assert causes_of(COMPARED | {"expects": expects}, UP, other, fact={"n": 5}) == expected


def test_a_missing_value_is_not_a_null_fact():
    assert causes_of(COMPARED, call("plan", result={"n": None}), fact={"n": None}) == []
    for result in ({}, "timeout", None):
        assert causes_of(COMPARED, call("plan", result=result), fact={"n": None}) == ["golden_mismatch"]


def test_read_back_compares_by_value_and_needs_a_row():
    scenario = {"expects": {"read_back": {"query_ref": "q", "facts": {"open": True, "closed": None}}}}
    assert causes_of(scenario, fact={"open": 1, "closed": None}, read_back=True) == []
    assert causes_of(scenario, read_back=True) == ["read_back_mismatch"] * 2


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (0.1 + 0.2, 0.3, True),
        (0.1 + 0.2 - 0.3, 0, True),
        (0.10000000149011612, 0.1, True),
        (12.5, "12.50", True),
        (1, True, True),
        ("2026-08-18 06:00:00", "2026-08-18T06:00:00Z", True),
        ("2026-08-18T14:00:00+08:00", "2026-08-18T06:00:00Z", True),
        ("2026-08-18 06:00:00.123456", "2026-08-18T06:00:00.123Z", True),
        ("2026-08-18", "2026-08-18T00:00:00", True),
        ("06:00", "06:00:00", True),
        ('{"a": [1]}', {"a": [True]}, True),
        (10**18, 10**18 + 1, False),
        (90_000_000_000.01, 90_000_000_000.02, False),
        (1234567.5, 1234567.51, False),
        (7, "007", False),
        ("1.10", "1.1", False),
        (2, True, False),
        (0, None, False),
        ("", False, False),
        (float("nan"), 1, False),
        ("2026-08-18", "2026-08-18T06:00:00", False),
        ("2026-08-18T06:00:00+08:00", "2026-08-18T06:00:00Z", False),
        ("2026-13-40", "2026-13-41", False),
    ],
)
def test_which_values_are_the_same_fact(one, other, same):
    assert same_fact(one, other) is same
    assert same_fact(other, one) is same


def test_the_writes_of_two_legal_paths_together_are_not_legal():
    def cancel(order):
        return {"name": "cancel_order", "arguments": {"id": order}}

    expects = {"tools": {"any_of": [[cancel("A1")], [cancel("B2")]]}}
    config = {"tools": {"cancel_order": {"effect": "write"}}}
    first, second = (call("cancel_order", {"id": order}) for order in ("A1", "B2"))
    assert causes(expects, second, config=config) == []
    assert causes(expects, first, second, config=config) == ["unexpected_write"]


def test_arguments_beside_several_tools_pass_over_a_tool_that_is_not_listed():
    expects = {"tools": {"names": ["find", "plan"]}, "arguments": {"day": 2}}
    assert causes(expects, call("find"), UP, call("get_time")) == []
    assert causes(expects, call("find"), call("plan"), call("get_time", {"day": 2})) == ["wrong_arguments"]


def test_an_unasked_shell_or_click_may_have_written():
    assert causes({}, call("Bash"), call("browser_click"), call("read_terminal")) == ["possible_write"] * 2


def test_the_call_that_arguments_are_about_is_the_one_that_must_work():
    stated = {"tools": {"names": ["get"]}, "arguments": {"id": 1}}
    assert causes(stated, call("get", {"id": 1}), call("get", {"id": 2}, status="error")) == []
    assert causes(stated, call("get", {"id": 1}, status="error")) == ["tool_error"]
    assert causes({"arguments": {"id": 1}}, call("get", {"id": 1}, status="error")) == ["tool_error"]


def test_a_schema_for_items_wants_a_list():
    expects = {"schemas": {"get.result": {"items": {"required": ["id"]}}}}
    assert causes(expects, call("get", result="Try later")) == ["schema_violation"]
    assert causes(expects, call("get", result=[{"id": 1}])) == []
