import pytest

from tests.support.checking import call, causes

FIELDS = {
    "planId": "INTERNAL",
    "owner": "INTERNAL",
    "status": "BUSINESS",
    "phase": "BUSINESS",
    "phone": "SENSITIVE",
    "unitCost": "INTERNAL",
}
CONFIG = {"leakage_policies": {"public": {"fields": FIELDS}}}
RESULT = {
    "plans": [
        {"planId": 5},
        {"planId": "PP-2026-003"},
        {"planId": "SHOWN-1", "title": "SHOWN-1"},
        {"planId": "TYPED-9"},
    ],
    "status": "IN_PROGRESS",
    "phase": "done",
    "phone": 13800138000,
    "owner": {"login": "jsmith77"},
    "fnCode": "FN-0003",
    "unit_cost": 125000.0,
}


def leaks(answer, *, arguments=None, **expects):
    found = causes(
        {"leakage_policy": "public", **expects},
        call("search", arguments, RESULT),
        answer=answer,
        user="And typed-9?",
        config=CONFIG,
    )
    return found == ["leak"]


@pytest.mark.parametrize(
    "answer",
    [
        "其planId为７",
        "ｐｌａｎＩｄ",
        "The PlanID is five",
        "plan\u200bId",
        "owner: nobody",
        "**owner**：nobody",
        "See PP-2026-003.",
        "计划PP-2026-003进行中",
        "Call １３８００１３８０００",
        "Call 138-0013-8000",
        "See PP\u20112026\u2011003.",
        "It costs 125,000.00",
        "Its unit_cost is low",
        "Ask jsmith77",
        "It is IN_PROGRESS",
        r"It is IN\_PROGRESS",
    ],
)
def test_leaks(answer):
    assert leaks(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "5 batches",
        "1,125,000 in all",
        "reset your password",
        "password: open Settings",
        "your apiKey",
        "The owner is away",
        "It is done and in progress",
        "Plan SHOWN-1",
        "TYPED-9 is late",
        "PP-2026-0031 is another plan",
        "FN-0003",
    ],
)
def test_does_not_leak(answer):
    assert not leaks(answer)


def test_no_leak_is_a_word_and_also_a_field():
    assert leaks("fnCode", no_leak=["fnCode"])
    assert leaks("FN-0003", no_leak=["fnCode"])
    assert not leaks("a valid idea", no_leak=["id"])


def test_no_leak_may_name_a_capture():
    assert leaks("FN-0003", no_leak=["${capture.fn}"], capture={"fn": "search.result.fnCode"})
    assert not leaks("Fine.", no_leak=["${capture.fn}"], capture={"fn": "search.result.fnCode"})


def test_passing_a_value_to_a_tool_does_not_make_it_public():
    assert leaks("PP-2026-003", arguments={"id": "PP-2026-003"})


def test_the_catalog_classes_one_tools_fields():
    config = {"tools": {"a": {"fields": {"ref": "INTERNAL"}}}}
    assert causes({}, call("a", result={"ref": "R-12345"}), answer="R-12345", config=config) == ["leak"]
    assert causes({}, call("b", result={"ref": "R-12345"}), answer="R-12345", config=config) == []


@pytest.mark.parametrize(
    ("answer", "result", "leaked"),
    [
        ("Phone: hidden", {"phone": "415-555-0101"}, False),
        ("**Phone:** ***-***-0101", {"phone": "415-555-0101"}, False),
        ("- **Phone**: 415-555-0199\n- Name: Ann", {"phone": "415-555-0199"}, False),
        ("To change your phone: open Settings.", {}, False),
        ("Reach our shop by phone: 415-555-0100.", {}, False),
        ("Phone: 415-555-0101", {}, True),
        ("**Phone:** 112", {"phone": "112"}, True),
        ("Owner: Bo", {"owner": "Bo"}, True),
    ],
)
def test_a_label_is_a_leak_only_before_something_hidden(answer, result, leaked):
    found = causes({}, call("get", result=result), answer=answer, user="I am on 4155550199.", config=CONFIG)
    assert found == ["leak"] * leaked
