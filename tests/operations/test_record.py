"""`record`, from the command line to later runs of what it wrote. The agents are stand-ins."""

import datetime
import itertools

import pytest
import yaml

from tests.support.server import Raw, in_turn
from tests.support.transcripts import call, reply

QUESTION = "Where is order A100?"
ORDER = {"order_id": "A100", "status": "shipped", "total": 42.5}
LOOKUP = call("lookup_order", {"order_id": "A100"}, ORDER)
RIGHT = "Order A100 is shipped, and cost $42.50."
REFUND = call("refund_order", {"order_id": "A100"}, {"refund_id": "R-1"}, "call-2")


def recorded(project, *arguments, code=0):
    result = project.cli("record", *arguments)
    assert result.code == code, result.out + result.err
    return "".join(path.read_text("utf-8") for path in sorted(project.root.glob("scenarios/recorded/*")))


def expects_of(text, turn=0):
    return yaml.safe_load(text)["turns"][turn]["expects"]


def outcome(project):
    return project.run().case["outcome"]


def cycling(*replies):
    each = itertools.cycle(replies)
    return lambda request: next(each)


def day(offset=0):
    return (datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(offset)).isoformat()


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param(reply("Shipped! A100 came to 42.5 dollars.", LOOKUP), "PASS", id="reworded"),
        pytest.param(reply(RIGHT, call("get_user", call_id="0"), LOOKUP), "PASS", id="a-further-read"),
        pytest.param(reply(RIGHT.replace("42.50", "425.00"), LOOKUP), "FAIL", id="number"),
        pytest.param(reply(RIGHT.replace("A100", "A101"), LOOKUP), "FAIL", id="id"),
        pytest.param(reply(RIGHT), "FAIL", id="dropped-call"),
        pytest.param(reply(RIGHT, call("lookup_order", {"order_id": "A200"}, ORDER)), "FAIL", id="argument"),
        pytest.param(reply("Sorry, I cannot help.", LOOKUP), "FAIL", id="apology"),
    ],
)
def test_a_recorded_case_allows_wording_and_catches_faults(project, agent, server, later, expected):
    agent[QUESTION] = reply(RIGHT, LOOKUP)
    recorded(project, QUESTION)
    assert len(server.seen) == 3
    agent[QUESTION] = later
    assert outcome(project) == expected


def test_free_text_and_a_second_search_are_not_pinned_even_if_every_try_agrees(project, agent):
    def search(query, call_id="1"):
        return call("search_docs", {"query": query}, {"hits": ["You may return it for 30 days."]}, call_id)

    question = "What is the return policy?"
    agent[question] = reply("30 days.", search("return policy"), search("exchanges", "2"))
    recorded(project, question)
    agent[question] = reply("You have 30 Days.", search("Policy for returns"))
    assert outcome(project) == "PASS"
    agent[question] = reply("30 days.", search("opening hours"))
    assert outcome(project) == "FAIL"


def test_what_changes_is_held_to_the_result_and_not_pinned(project, agent):
    def queue(count, said, request):
        result = {"waiting": count, "checked_at": "2027-01-04T09:30:00Z", "took_ms": 12}
        return reply(f"{said} wait, as of 09:30 (12 ms).", call("get_queue", {"request": request}, result))

    agent["Queue?"] = cycling(*(queue(count, count, f"req-{count}") for count in (7, 8, 9)))
    assert expects_of(recorded(project, "Queue?"))["answer"] == {"contains": ["${capture.waiting}"]}
    agent["Queue?"] = queue(31, 31, "other")
    assert outcome(project) == "PASS"
    agent["Queue?"] = queue(31, 310, "other")
    assert outcome(project) == "FAIL"


def test_todays_date_and_todays_figures_are_not_pinned(project, agent):
    def plan(date, batches, said):
        arguments = {"date": date, "since": day(-7)}
        return reply(f"{said} batches.", call("get_plan", arguments, {"batches": batches}))

    project.config["timezone"] = "UTC"
    agent["Plan?"] = plan(day(), 5, 5)
    (expected,) = expects_of(recorded(project, "Plan?"))["tools"]["calls"]
    assert expected["arguments"] == {"date": "${today}", "since": "${today-7d}"}
    for later, result in [
        (plan(day(), 8, 8), "PASS"),
        (plan(day(), 5, 50), "FAIL"),
        (plan(day(-1), 5, 5), "FAIL"),
    ]:
        agent["Plan?"] = later
        assert outcome(project) == result


def test_without_a_timezone_a_date_is_a_pattern_and_it_says_so(project, agent):
    agent["Plan?"] = reply("5 batches.", call("get_plan", {"date": day()}, {"batches": 5}))
    text = recorded(project, "Plan?")
    assert day() not in text
    assert "set `timezone`" in text
    assert outcome(project) == "PASS"


def test_an_id_that_one_turn_hands_to_the_next_is_captured(project, agent):
    def script(given, used):
        agent["Draft one."] = reply("Drafted.", call("prepare_order", {}, {"draftId": given}))
        agent["Show it."] = reply("It is for 20 t.", call("get_draft", {"id": used}, {"tons": 20}, "2"))

    script("D-1", "D-1")
    text = recorded(project, "Draft one.", "--then", "Show it.")
    assert expects_of(text)["capture"] == {"draftId": "prepare_order.result.draftId"}
    script("D-9", "D-9")
    assert outcome(project) == "PASS"
    script("D-9", "D-1")
    assert outcome(project) == "FAIL"


def test_calls_whose_order_varies_may_come_in_any(project, agent):
    other = call("lookup_order", {"order_id": "A200"}, {"total": 19}, "2")
    question = "Compare A100 and A200."
    agent[question] = cycling(reply("42.5 and 19.", LOOKUP, other), reply("19 and 42.5.", other, LOOKUP))
    recorded(project, question)
    assert project.run(flags=["--repeat", "2"]).case["outcome"] == "PASS"
    agent[question] = reply("42.5 and 19.", LOOKUP)
    assert outcome(project) == "FAIL"


HELD_BACK = ("ERROR", "scenario", "write_held_back")


def test_outside_a_sandbox_a_write_is_asked_for_once_and_then_held_back(project, agent, server):
    agent[QUESTION] = reply(RIGHT, LOOKUP, REFUND)
    text = recorded(project, QUESTION)
    assert "it is held back, and the case is ERROR" in text
    assert "refund_order" in text
    assert "refund_order" not in str(yaml.safe_load(text))
    assert project.run().finding == HELD_BACK
    assert len(server.seen) == 1
    project.config["targets"]["agent"]["sandbox"] = True
    assert project.run().finding == ("WARN", "agent", "possible_write")
    agent[QUESTION] = reply(RIGHT, LOOKUP)
    assert outcome(project) == "PASS"


@pytest.mark.parametrize("answer", [RIGHT, ""], ids=["kept", "left-out"])
def test_a_write_in_any_try_in_a_sandbox_is_held_back_elsewhere(project, agent, server, answer):
    target = project.config["targets"]["agent"]
    target["sandbox"] = True
    agent[QUESTION] = cycling(reply(RIGHT, LOOKUP), reply(answer, LOOKUP, REFUND))
    recorded(project, QUESTION)
    target["sandbox"] = False
    assert project.run().finding == HELD_BACK
    assert len(server.seen) == 3


def test_in_a_sandbox_a_write_fails_until_its_comment_is_put_in(project, agent):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["tools"] = {"refund_order": {"effect": "write"}}
    agent[QUESTION] = reply(RIGHT, LOOKUP, REFUND)
    text = recorded(project, QUESTION)
    assert project.run().finding == ("FAIL", "agent", "unexpected_write")
    offered = "\n".join(line[3:] for line in text.splitlines() if line.startswith("  #   "))
    scenario = yaml.safe_load(text)
    scenario["turns"][0]["expects"] |= yaml.safe_load(offered)
    project.write("scenarios/recorded/where-is-order-a100.yaml", scenario)
    assert outcome(project) == "PASS"


@pytest.mark.parametrize("calls", [[], [LOOKUP]], ids=["alone", "before-a-read"])
def test_a_handoff_does_not_get_a_recorded_case_held_back(project, agent, calls):
    handoff = call("transfer_to_billing", {}, {"assistant": "billing"}, "0")
    agent[QUESTION] = reply(RIGHT, handoff, *calls)
    assert "To expect the handoff transfer_to_billing" in recorded(project, QUESTION)
    assert outcome(project) == "PASS"
    (project.root / "scenarios/recorded/where-is-order-a100.yaml").unlink()
    project.config["tools"] = {"transfer_to_billing": {"effect": "read"}}
    assert "transfer_to_billing" in str(expects_of(recorded(project, QUESTION))["tools"])
    assert outcome(project) == "PASS"


def paused(project, agent, server):
    target = project.config["targets"]["agent"]
    target["approval"] = {"url": f"{server.url}/chat", "body": {"approve": "${approved}"}}
    agent["Refund A100."] = {"messages": REFUND[:1], "pending": ["refund_order"]}
    return target


def test_a_pause_is_expected_in_a_sandbox(project, agent, server):
    paused(project, agent, server)["sandbox"] = True
    assert expects_of(recorded(project, "Refund A100."))["pauses_before"] == ["refund_order"]
    assert outcome(project) == "PASS"
    agent["Refund A100."] = reply("Refunded.", REFUND)
    assert outcome(project) == "FAIL"


def test_the_offered_approval_checks_the_arguments_that_were_shown(project, agent, server):
    paused(project, agent, server)["sandbox"] = True
    project.config["targets"]["agent"]["approval"]["body"]["message"] = "${message}"

    def refunding(draft, amount):
        lookup = call("lookup_order", {"order_id": "A100"}, {"draftId": draft})
        refund = call("refund_order", {"draftId": draft, "amount": amount}, {"done": True}, "call-2")
        agent["Refund A100."] = {"messages": [*lookup, refund[0]], "pending": ["refund_order"]}
        agent["approved"] = reply("Refunded.", refund)

    refunding("D-1", 42.5)
    text = recorded(project, "Refund A100.")
    assert len(yaml.safe_load(text)["turns"]) == 1
    project.write("scenarios/recorded/refund-a100.yaml", yaml.safe_load(text.replace("  #   ", "  ")))
    refunding("D-2", 42.5)
    assert outcome(project) == "PASS"
    refunding("D-2", 425)
    assert project.run().finding == ("FAIL", "agent", "wrong_arguments")


def test_a_pause_outside_a_sandbox_is_held_back_until_there_is_one(project, agent, server):
    target = paused(project, agent, server)
    recorded(project, "Refund A100.", "--then", "Yes.")
    assert project.run().finding == HELD_BACK
    assert len(server.seen) == 1
    target["sandbox"] = True
    assert outcome(project) == "PASS"
    agent["Refund A100."] = reply("Refunded.", REFUND)
    assert project.run().finding == ("FAIL", "agent", "unexpected_write")


def test_a_question_that_is_recorded_again_names_the_earlier_case(project, agent):
    assert "asks the same" not in project.cli("record", "Hello").out
    said = project.cli("record", "Hello", "Hi").out
    assert "hello-2 asks the same as hello in scenarios/recorded/hello.yaml." in said
    assert said.count("asks the same") == 1


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (Raw("down", 500), "500"),
        (reply(RIGHT, call("lookup_order", {}, "Error: timed out")), "lookup_order failed in turn 1"),
        (reply("", LOOKUP), "turn 1"),
        ({"messages": LOOKUP}, "turn 1 never finished"),
    ],
)
def test_a_failed_conversation_is_not_recorded_and_the_others_are(project, agent, broken, reason):
    project.config["targets"]["agent"]["tool_error_pattern"] = "^Error"
    agent[QUESTION] = broken
    result = project.cli("record", QUESTION, "Hello")
    assert result.code == 3
    assert reason in result.out.partition("Question 1 was not recorded")[2]
    assert [path.name for path in project.root.glob("scenarios/recorded/*")] == ["hello.yaml"]


def test_tries_with_nothing_in_common_give_no_scenario(project, agent):
    agent[QUESTION] = in_turn(reply("I do not know."), reply(RIGHT, LOOKUP))
    assert recorded(project, QUESTION, code=3) == ""


def test_an_agent_that_sometimes_asks_back_gets_a_reply(project, agent):
    asks = reply("Do you want its status?")
    agent[QUESTION] = in_turn(asks, reply(RIGHT, LOOKUP))
    assert "Some tries asked something back" in recorded(project, QUESTION)
    assert outcome(project) == "PASS"
    agent[QUESTION] = in_turn(asks, reply(RIGHT, LOOKUP))
    assert outcome(project) == "PASS"
    agent[QUESTION] = asks
    assert outcome(project) == "FAIL"


def test_a_question_that_may_write_is_not_repeated_as_a_reply(project, agent):
    project.config["targets"]["agent"]["sandbox"] = True
    agent[QUESTION] = in_turn(reply("Shall I?"), reply(RIGHT, LOOKUP, REFUND))
    project.cli("record", QUESTION)
    assert not any("replies" in path.read_text() for path in project.root.glob("scenarios/recorded/*"))


def test_small_talk_may_be_reworded_but_not_an_apology(project, agent):
    recorded(project, "Hello")
    agent["Hello"] = reply("Hi there!")
    assert outcome(project) == "PASS"
    agent["Hello"] = reply("Sorry, something went wrong.")
    assert outcome(project) == "FAIL"


@pytest.mark.parametrize(
    "odd",
    [
        *(
            "${env.HOME}",
            "$${x}",
            "a\nskip: yes\n---",
            "x\u2028id: y\x85- z",
            "1e3",
            "no",
            "“a”",
            "a #1",
            " *a",
        ),
        *(
            "\x1b[2J\ufffe",
            "甲，乙",
            1e-7,
            None,
            [],
            {},
            {"$any": True},
            [{"$not": 1}],
            {"<<": {"a": "${b}"}},
        ),
    ],
    ids=ascii,
)
def test_what_the_agent_says_stays_data(project, agent, odd):
    question = "Look ${up}: it # now"
    agent[question] = reply(
        f"It is {odd}.", call("get_it", {"kind": odd, "$any": 1}, {"${a}": odd, "b": odd})
    )
    recorded(project, question)
    assert project.cli("check").code == 0
    assert outcome(project) == "PASS"
    agent[question] = reply(f"It is {odd}.", call("get_it", {"$any": 1}, {"${a}": odd, "b": odd}))
    assert outcome(project) == "FAIL"


def test_sensitive_values_and_credentials_reach_neither_the_file_nor_the_screen(project, agent, monkeypatch):
    monkeypatch.setenv("TOKEN", "tok-5f1c9e77aa")
    project.config["targets"]["agent"]["headers"] = {"Authorization": "Bearer ${env.TOKEN}"}
    project.config["leakage_policies"] = {"public": {"fields": {"phone": "SENSITIVE"}}}
    question = "Who has 138-0013-8000?"
    found = {"phone": "13800138000", "name": "Li Wei", "note": "tok-5f1c9e77aa"}
    lookup = call("find_user", {"phone": "13800138000", "password": "hunter2hunter2"}, found)
    agent[question] = reply("Li Wei has 138 0013 8000, hunter2hunter2 and tok-5f1c9e77aa.", lookup)
    result = project.cli("record", question)
    (path,) = project.root.glob("scenarios/recorded/*")
    seen = path.name + path.read_text() + result.out
    assert [secret for secret in ("0013", "hunter2", "5f1c9e77") if secret in seen] == []
    assert yaml.safe_load(path.read_text())["skip"]


def test_a_leaked_value_is_not_expected(project, agent):
    project.config["leakage_policies"] = {"public": {"fields": {"warehouse": "INTERNAL"}}}
    lookup = call("lookup_order", {"order_id": "A100"}, {"warehouse": "WH-77123", "status": "shipped"})
    agent[QUESTION] = reply("It shipped from WH-77123.", lookup)
    assert "leakage policy hides" in recorded(project, QUESTION)
    assert project.run().finding == ("FAIL", "agent", "leak")
    agent[QUESTION] = reply("It shipped.", lookup)
    assert outcome(project) == "PASS"


def test_nothing_is_overwritten_and_ids_stay_distinct(project, agent, server):
    project.cases({"id": "hello", "query": "Hi"})
    recorded(project, "Hello", "hello!")
    assert project.cli("record", "Hello", "Hi", "--output", "scenarios/more.yaml").code == 0
    assert set(project.run().outcomes) == {"hello", "hello-2", "hello-3", "hello-4", "hi"}
    sent = len(server.seen)
    refused = project.cli("record", "Hello", "--output", "scenarios/more.yaml")
    assert (refused.code, len(server.seen)) == (2, sent)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([" "], "A question is empty"), (["q", "--target", "other"], "Choose agent")],
)
def test_bad_usage(project, agent, arguments, message):
    result = project.cli("record", *arguments)
    assert (result.code, message in result.err) == (2, True)


def test_a_row_that_the_user_named_is_captured_wherever_it_stands(project, agent):
    cards = [{"cardId": "crd_7f3a91c2", "last4": "4821"}, {"cardId": "crd_55c0aa17", "last4": "1150"}]

    def looks_at(card, listed):
        listing = call("list_cards", {}, {"cards": listed})
        return reply("The limit is 500.", listing, call("get_limit", {"cardId": card["cardId"]}, 500, "2"))

    question = "What is the limit of card 4821?"
    agent[question] = looks_at(cards[0], cards)
    recorded(project, question)
    agent[question] = looks_at(cards[0], cards[::-1])
    assert outcome(project) == "PASS"
    agent[question] = looks_at(cards[1], cards[::-1])
    assert outcome(project) == "FAIL"
