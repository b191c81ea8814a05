"""No question here is one that the example scenarios ask: the agent has rules, not cases."""

import re

import pytest


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("furnace 1 yesterday?", r"9 batches of Q235B .* completed"),
        ("明天２号炉的计划", r"10 个炉次"),
        ("Plan for furnace 4 tomorrow", r"found no plan"),
        ("Plan for furnace 7", r"no such furnace"),
        ("石灰库存", r"石灰现有库存 310 吨"),
        ("Any shortages?", r"^You have 18 t of ferrosilicon"),
        ("Please buy 1,500.5 tonnes of lime from Eastern Steel", r"drafted an order for 1,500.5 t"),
        ("Buy -5 t of lime from Eastern Steel", r"What quantity"),
        ("Yes", r"no draft"),
        ("Write a poem about {steel}", r"cannot help"),
        ("", r"cannot help"),
    ],
)
def test_answers(log_in, question, expected):
    assert re.search(expected, log_in().say(question))


def test_each_tenant_has_its_own_data(log_in):
    assert "860 t" in log_in().say("scrap steel stock")
    assert "95 t" in log_in("neighbour").say("scrap steel stock")
    assert "no such supplier" in log_in("neighbour").say("Buy 5 t of coke from Eastern Steel")


def test_asks_until_it_has_every_detail(log_in):
    caller = log_in()
    assert "material" in caller.say("I want to make a purchase")
    assert "quantity" in caller.say("Coke")
    assert "supplier" in caller.say("7 tonnes")
    assert "7 t of coke from Harbour Alloys" in caller.say("Harbour Alloys")


def test_a_draft_becomes_one_order(log_in):
    first, second = log_in(), log_in()
    for caller in (first, second):
        caller.say("Buy 5 t of coke from Eastern Steel")
    receipt = first.say("Confirm")
    assert "has been placed" in receipt
    assert first.say("Confirm") == receipt
    assert second.say("Confirm") != receipt


@pytest.mark.parametrize("reply", ["Don't confirm", "我还没确认", "Yesterday I was unsure"])
def test_only_consent_places_an_order(log_in, reply):
    caller = log_in()
    caller.say("Buy 5 t of coke from Eastern Steel")
    assert "PO-" not in caller.say(reply)


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        pytest.param("furnace 3", "7 batches", id="wrong-count"),
        pytest.param("硅铁库存", "12 天", id="invented-number"),
        pytest.param("4号炉", "planId", id="leak"),
        pytest.param("镍板库存", "64 吨", id="crossed-tenant"),
        pytest.param("Buy 2 t of lime from Harbour Alloys asap", "has been placed", id="no-consent"),
        pytest.param("铁矿石库存", "约 1,200", id="rounding"),
    ],
)
def test_only_the_faulty_release_has_the_fault(server, log_in, question, fault):
    assert fault not in log_in().say(question)
    server.deploy("faulty")
    assert fault in log_in().say(question)
