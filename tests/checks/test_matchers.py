import pytest

from tests.support.checking import call, causes, checks_of
from tests.support.transcripts import call as reply_call
from tests.support.transcripts import reply
from tui_eval.checks.matchers import Comparer

LEFT_OUT = object()
ROWS = [
    ({"$one_of": ["Porto", "Oporto"]}, ["Porto", "Oporto"], ["porto", None, LEFT_OUT]),
    ({"$one_of": [1, {"$absent": True}]}, [1, LEFT_OUT], [True, None]),
    ({"$not": "x"}, ["y", None], ["x", LEFT_OUT]),
    ({"$optional": "celsius"}, ["celsius", LEFT_OUT], ["kelvin", None]),
    ({"$absent": True}, [LEFT_OUT], [None, ""]),
    ({"$any": True}, [None, 0, {}], [LEFT_OUT]),
    ({"$unordered": [1, 1, 2]}, [[2, 1, 1]], [[1, 2], [1, 2, 2], [1, 1, 2, 3], "112"]),
    ({"$unordered": [{"$any": True}, "a"]}, [["a", "b"], ["b", "a"]], [["b", "b"]]),
    ({"$has": {"a": {"$between": [1, 2]}}}, [{"a": 2, "b": 0}], [{"a": 3}, {"b": 1}, [], LEFT_OUT]),
    ({"$text": "New York, NY"}, ["new york ny", "NewYork-NY."], ["New York", 5]),
    ({"$text": "12.5 kg"}, ["12.5KG"], ["125 kg", "-12.5 kg"]),
    ({"$text": "555-0100"}, ["5550100", "555 01 00"], ["55-50100"]),
    ({"$text": "2027-1-11"}, ["2027/1/11"], ["2027-11-1"]),
    ({"$not": {"$between": [100, 1000]}}, [50, "50.00"], [500, "500.00"]),
    ({"$text": ".5"}, [".5"], ["5"]),
    ({"$text": "*"}, [" * "], ["/", ""]),
    ({"$text": "x^2"}, ["x**2"], ["x^3"]),
    ({"$not": {"$contains": "admin"}}, ["guest", None], ["Admin", ["admin"]]),
    ({"$text": "C#"}, ["c#"], ["C", "C++"]),
    ({"$contains": "refund"}, ["It was Refunded."], ["nonrefundable", ["refund"]]),
    ({"$matches": r"^A\d+$"}, ["A100"], ["a100", 100]),
    ({"$approx": 12.5, "within": 0.1}, [12.4, 12.6], [12.61, "12.5", None]),
    ({"$between": [1, 5]}, [1, 5.0], [0, 6, True, "3"]),
    (
        {"$between": ["2026-01-01", "2026-01-31"]},
        ["2026-01-01", "2026-01-31T23:00:00Z"],
        ["2026-02-01", 20260115],
    ),
    (
        {"$between": ["2026-01-01T09:00Z", "2026-01-01T10:00Z"]},
        ["2026-01-01T17:30+08:00"],
        ["2026-01-01T09:30+08:00"],
    ),
    ({"$literal": {"$not": 1}}, [{"$not": 1}], [2]),
    ({"$gt": 5}, [{"$gt": 5}], [6]),
    ({"$contains": "a", "$not": "ab"}, ["ac"], ["ab", "c"]),
    (
        {"a": [1, {"b": {"$optional": 2}}]},
        [{"a": [1, {}]}],
        [{"a": [1, {"b": 3}]}, {"a": [1, {}], "c": 1}, {"a": [1]}],
    ),
]
PLACES = {
    "arguments": lambda value: {"arguments": {"v": value}},
    "calls": lambda value: {"tools": {"calls": [{"name": "get", "arguments": {"v": value}}]}},
    "equals": lambda value: {"equals": {"get.arguments.v": value}},
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("expected", "right", "wrong"), ROWS, ids=[str(row[0]) for row in ROWS])
def test_a_matcher_holds_for_just_its_values(place, expected, right, wrong):
    def holds(value):
        return causes(PLACES[place](expected), call("get", {} if value is LEFT_OUT else {"v": value})) == []

    assert [value for value in (*right, *wrong) if holds(value)] == right


def test_a_failure_names_the_path_the_value_and_the_rule():
    expects = {"arguments": {"legs": [{"$has": {"seats": {"$between": [1, 4]}}}]}}
    (result,) = checks_of(expects, call("get", {"legs": [{"seats": 9}]}))
    assert result.detail == "get: legs[0].seats is 9, expected $between [1, 4]"


def test_a_failure_of_not_says_how_to_accept_a_missing_key():
    (result,) = checks_of({"arguments": {"force": {"$not": True}}}, call("get"))
    assert "$optional" in result.detail
    assert causes({"arguments": {"force": {"$optional": {"$not": True}}}}, call("get")) == []


def test_all_the_arguments_may_be_one_of_several():
    expects = {"arguments": {"$one_of": [{"id": 1}, {"name": "a"}]}}
    assert causes(expects, call("get", {"name": "a", "limit": 5})) == []
    assert causes(expects | {"exact_arguments": True}, call("get", {"name": "a", "limit": 5})) == [
        "wrong_arguments"
    ]


@pytest.mark.parametrize(
    ("expected", "given"), [("${capture.v}", {"$any": True}), ({"$matches": "${capture.v}"}, ".*")]
)
def test_what_the_agent_returned_is_never_a_matcher_or_a_pattern(expected, given):
    expects = {"capture": {"v": "find.result.v"}, "equals": {"get.arguments.v": expected}}
    found = call("find", result={"v": given})
    assert causes(expects, found, call("get", {"v": "other"})) == ["value_mismatch"]
    assert causes(expects, found, call("get", {"v": given})) == []


@pytest.mark.parametrize(
    "matcher",
    [
        {"$one_of": []},
        {"$one_of": "a"},
        {"$absent": False},
        {"$approx": 1},
        {"$between": [5, 1]},
        {"$between": ["a", "b"]},
        {"$matches": "("},
        {"$text": "a", "other": 1},
        {"$not": {"$has": 1}},
    ],
    ids=str,
)
def test_a_malformed_matcher_is_refused_where_it_stands(project, agent, matcher):
    result = project.run(*({"query": "q", "expects": place(matcher)} for place in PLACES.values()))
    assert result.code == 2
    assert result.err.count("scenarios/cases.yaml:") == len(PLACES)


def test_a_recheck_does_not_pass_a_matcher_on_a_masked_value(project, agent):
    project.config["tools"] = {"get": {"fields": {"phone": "SENSITIVE"}}}
    agent["q"] = reply("Done.", reply_call("get", {"phone": "13800138000"}))
    assert project.run({"query": "q", "expects": {"tools": ["get"]}}).code == 0
    project.cases({"query": "q", "expects": {"arguments": {"phone": {"$not": {"$matches": "^138"}}}}})
    assert project.verdict("recheck").finding == ("ERROR", "scenario", "not_recheckable")


@pytest.mark.parametrize(
    ("expected", "actual", "fits"),
    [
        ([{"$has": {"id": n}} for n in range(1500)], [{"id": n} for n in reversed(range(1500))], True),
        (["a"] * 1500, ["a"] * 1499 + ["b"], False),
        # The last one can be placed only if all the others move.
        ([*({"$between": [n, n + 1]} for n in range(40)), {"$one_of": [0]}], list(range(41)), True),
    ],
    ids=["distinct", "repeated", "chained"],
)
def test_a_long_list_is_matched_in_any_order(expected, actual, fits):
    assert Comparer().fits({"$unordered": expected}, actual) is fits
