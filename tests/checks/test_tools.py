import itertools
from collections import Counter

import pytest

from tests.support.checking import call, causes, checks_of

SEQUENCES = ["".join(each) for size in range(5) for each in itertools.product("abx", repeat=size)]
DEFINITIONS = {
    "exact": lambda want, got: want == got,
    "subsequence": lambda want, got: tuple(want) in itertools.combinations(got, len(want)),
    "set": lambda want, got: Counter(want) <= Counter(got) and set(got) <= set(want),
    "contains": lambda want, got: Counter(want) <= Counter(got),
}


@pytest.mark.parametrize("mode", DEFINITIONS)
@pytest.mark.parametrize("want", ["a", "ab", "aa", "aba"])
def test_truth_table(mode, want):
    for got in SEQUENCES:
        found = causes({"tools": {"mode": mode, "names": list(want)}}, *map(call, got))
        assert found == ([] if DEFINITIONS[mode](want, got) else ["tool_sequence"]), got


@pytest.mark.parametrize(
    "tools", [{"mode": "none"}, {"mode": "exact", "names": []}, {"mode": "set", "names": []}]
)
def test_no_calls(tools):
    assert (causes({"tools": tools}), causes({"tools": tools}, call("a"))) == ([], ["tool_sequence"])


@pytest.mark.parametrize(
    ("tools", "passes", "fails", "cause"),
    [
        pytest.param({"min": 2}, "ab", "a", "tool_count", id="min"),
        pytest.param({"max": 1}, "a", "aa", "tool_count", id="max"),
        pytest.param({"max": 0}, "", "a", "tool_count", id="max-zero"),
        pytest.param({"forbidden": ["x"]}, "ab", "ax", "forbidden_tool", id="forbidden"),
        pytest.param(
            {"mode": "exact", "any_of": [["a", "b"], ["b", "a"]]}, "ba", "aa", "tool_sequence", id="any-of"
        ),
        pytest.param({"before": [["a", "b"]]}, "xabb", "bab", "tool_sequence", id="before"),
        pytest.param({"before": [["a", "b"]]}, "x", "b", "tool_sequence", id="before-needs-the-first"),
        pytest.param(
            {"mode": "exact", "names": ["a"], "only": ["a", "b"]}, "xax", "xab", "tool_sequence", id="only"
        ),
        pytest.param(
            {"only": ["a"], "forbidden": ["x"]}, "a", "x", "forbidden_tool", id="only-hides-nothing-forbidden"
        ),
    ],
)
def test_rules(tools, passes, fails, cause):
    assert causes({"tools": tools}, *map(call, passes)) == []
    assert causes({"tools": tools}, *map(call, fails)) == [cause]


def test_unordered_matching_is_not_greedy():
    tools = {"mode": "set", "calls": ["a", {"name": "a", "arguments": {"n": 1}}]}
    assert causes({"tools": tools}, call("a", {"n": 1}), call("a", {"n": 2})) == []
    assert causes({"tools": tools}, call("a", {"n": 3}), call("a", {"n": 2})) != []


@pytest.mark.parametrize(
    ("expected", "actual", "equal"),
    [
        (20, 20.0, True),
        (20, "20", False),
        (1, True, False),
        ([1], [True], False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
    ],
)
def test_arguments_compare_as_json(expected, actual, equal):
    assert causes({"arguments": {"n": expected}}, call("a", {"n": actual, "more": 1})) == (
        [] if equal else ["wrong_arguments"]
    )


def test_a_difference_in_type_is_spelled_out():
    (check,) = checks_of({"arguments": {"n": 20}}, call("first"), call("last", {"n": "20"}))
    assert check.detail == 'last: n is "20" (text), expected 20 (number)'


def test_exact_arguments_allow_no_other_key():
    assert causes({"arguments": {"n": 1}, "exact_arguments": True}, call("a", {"n": 1, "m": 2})) == [
        "wrong_arguments"
    ]


def test_an_mcp_prefix_is_optional_but_two_servers_differ():
    assert causes({"tools": {"names": ["search"]}}, call("mcp__erp__search")) == []
    assert causes({"tools": {"names": ["mcp__erp__search"]}}, call("search")) == []
    assert causes({"tools": {"names": ["mcp__crm__search"]}}, call("mcp__erp__search")) == ["tool_sequence"]


def test_an_abandoned_call_counts_only_as_forbidden():
    assert causes({"tools": {"mode": "none"}}, abandoned=(call("x"),)) == []
    assert causes({"tools": {"forbidden": ["x"]}}, abandoned=(call("x"),)) == ["forbidden_tool"]


def test_tool_results():
    assert causes({"tool_results": "all_success"}, call("a"), call("b", status="error")) == ["tool_error"]
    assert causes({"tool_results": {"fails": "b"}}, call("b", status="error")) == []
    assert causes({"tool_results": {"fails": "b"}}, call("b")) == ["expected_tool_failure"]
    assert causes({"tools": {"mode": "none", "ignore_failed": True}}, call("b", status="error")) == []


def test_each_call_has_exactly_one_result():
    assert causes({}, call("a", status="incomplete")) == ["missing_result"]
    assert causes({}, call("a", extra_results=(1,))) == ["unpaired_result"]
    assert causes({}, orphan_results=(call("a"),)) == ["unpaired_result"]


@pytest.mark.parametrize(
    "expects",
    [
        {"tools": {"mode": "none"}},
        {"tools": {"forbidden": ["x"]}},
        {"tools": {"max": 3}},
        {"tool_results": "all_success"},
        {"budget": {"steps": 3}},
        {"budget": {"tokens": 3}},
        {"equals": {"a.result": None}},
    ],
)
def test_calls_that_cannot_be_seen_never_pass(expects):
    assert causes(expects, calls_observed=False) == ["not_observable"]


@pytest.mark.parametrize(
    ("expects", "hidden"),
    [
        ({"tool_results": "all_success"}, {"status": "unknown"}),
        ({"tools": {"names": ["a"], "ignore_failed": True}}, {"status": "unknown"}),
        ({"capture": {"id": "a.result.id"}}, {"result_observed": False}),
        ({"tools": {"calls": [{"name": "a", "arguments": {"n": 1}}]}}, {"arguments_observed": False}),
    ],
)
def test_details_that_cannot_be_seen_never_pass(expects, hidden):
    assert causes(expects, call("a", **hidden)) == ["not_observable"]
