"""Logs of many conversations, as recordings and for `record --from`."""

import json
from pathlib import Path

import pytest
import yaml

from tui_eval.targets import recording_files
from tui_eval.traces import read_trace
from tui_eval.traces.conversations import split_log

CAPTURES = Path(__file__).parents[1] / "data" / "framework-captures"
NO_APOLOGY = {"answer": {"omits": "sorry"}}


def chat(order="A100", answer=None, question=None, **result):
    asked = {"name": "lookup_order", "arguments": json.dumps({"order_id": order})}
    found = {"order_id": order, "status": "shipped", **result}
    return [
        {"role": "user", "content": question or f"Where is order {order}?"},
        {"role": "assistant", "tool_calls": [{"id": "1", "function": asked}]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(found)},
        {"role": "assistant", "content": answer or f"Order {order} is shipped."},
    ]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def capture(name):
    return json.loads((CAPTURES / name).read_bytes())


def questions(format, data):
    traces = (read_trace(format, each.data) for each in split_log(data).values())
    return [[turn.user for turn in trace.turns] for trace in traces]


def check(project, recording, format="openai", **given):
    project.config["targets"] = {"saved": {"type": "recorded", "format": format}}
    return project.run({"id": "rule", "input": {"recording": recording, **given}, "expects": NO_APOLOGY})


def record(project, *files, format="openai"):
    result = project.cli("record", "--from", *files, "--format", format)
    written = sorted(project.root.glob("scenarios/recorded/*"))
    return result, [path.read_text("utf-8") for path in written]


@pytest.mark.parametrize(
    "log",
    [
        [chat("A1"), chat("A2") + chat("A3")],
        [{"messages": chat("A1")}, {"messages": chat("A2") + chat("A3")}],
        [{"session_id": name, "messages": chat(order)} for name, order in ((1, "A1"), (2, "A2"), (2, "A3"))],
        [
            {"thread_id": "a", "messages": chat("A1")},
            {"thread_id": "b", "messages": chat("A2")},
            {"thread_id": "b", "messages": chat("A2") + chat("A3")},
        ],
        [
            message | {"conversation_id": name}
            for pair in zip(chat("A1"), chat("A2"), strict=True)
            for name, message in zip("ab", pair, strict=True)
        ]
        + chat("A3"),
    ],
    ids=["lists", "objects", "a-line-a-turn", "growing-history", "interleaved-messages"],
)
def test_message_logs_are_divided(log):
    assert questions("openai", log) == [["Where is order A1?"], ["Where is order A2?", "Where is order A3?"]]


@pytest.mark.parametrize(
    ("format", "names"),
    [
        ("langchain", ["langgraph/wait_lookup.json", "langgraph/wait_turn2_approved.json"]),
        ("responses", ["openai_agents/lookup.json", "openai_agents/turn2_approved.json"]),
        ("adk", ["adk/run_lookup.json", "adk/session_after_approval.json"]),
        ("a2a", ["a2a/lookup.json", "a2a/failed.json"]),
    ],
)
def test_each_capture_in_a_log_reads_as_it_does_alone(format, names):
    log = list(map(capture, names))
    traces = [read_trace(format, each.data) for each in split_log(log).values()]
    assert traces == [read_trace(format, each) for each in log]


def test_pi_sessions_and_ag_ui_threads_are_divided():
    entries = [{"type": "session", "id": 1}, {"type": "message"}, {"type": "session", "id": 2}]
    assert [each.data for each in split_log(entries).values()] == [entries[:2], entries[2:]]
    events = [{"type": kind, "threadId": name} for name in "aba" for kind in ("RUN_STARTED", "RUN_FINISHED")]
    assert list(map(len, questions("ag_ui", events))) == [2, 1]


@pytest.mark.parametrize("kind", ["genai", "openinference"])
@pytest.mark.parametrize("id_attribute", ["session.id", "gen_ai.conversation.id", "no.id"])
def test_a_collectors_file_is_divided_with_or_without_ids(kind, id_attribute):
    exports = [capture(f"otel/{kind}_{name}.json") for name in ("two_turns", "tool_error", "handoff_refund")]
    log = json.loads(json.dumps(exports).replace("session.id", id_attribute))
    alone = [[turn.user for turn in read_trace("otel", each).turns] for each in exports]
    assert sorted(questions("otel", log)) == sorted(alone)


def test_a_glob_gives_a_case_for_each_conversation_and_its_id_lasts(project):
    project.write("logs/one.json", chat("A1"))
    project.write("logs/old/day.jsonl", lines(chat("A2"), chat("A3", "Sorry.")))
    before = check(project, "logs/**/*.json*").outcomes
    assert before["rule:logs/one.json"] == "PASS"
    assert sorted(before.values()) == ["FAIL", "PASS", "PASS"]
    project.write("logs/old/day.jsonl", lines(chat("A4"), chat("A3", "Sorry."), chat("A2"), chat("A2")))
    assert project.verdict("recheck", "latest").outcomes == before
    after = check(project, "logs/**/*.json*").outcomes
    assert len(after) == 5
    assert before.items() <= after.items()


def test_a_plain_file_of_many_is_parsed_once_and_its_ids_are_not_shown(project, monkeypatch):
    reads = []
    read = recording_files.read_text
    monkeypatch.setattr(recording_files, "read_text", lambda *given: reads.append(given) or read(*given))
    log = [{"session_id": "+15550100", "messages": chat(answer="Sorry.")}, {"messages": chat()}]
    project.write("day.jsonl", lines(*log))
    outcomes = check(project, "day.jsonl").outcomes
    assert sorted(outcomes.values()) == ["FAIL", "PASS"]
    assert "15550100" not in str(outcomes)
    assert len(reads) == 1
    assert check(project, "day.jsonl", conversation="+15550100").outcomes == {"rule": "FAIL"}
    assert check(project, "day.jsonl", conversation="other").finding[2] == "bad_recording"


def test_a_file_can_be_read_as_one_conversation(project):
    project.write("day.jsonl", lines(*(each | {"session_id": n} for n in (1, 2) for each in chat())))
    assert check(project, "day.jsonl", conversation="all").outcomes == {"rule": "PASS"}


def test_a_glob_that_matches_nothing_is_refused(project):
    result = check(project, "logs/*.jsonl")
    assert result.code == 2
    assert "no file matches logs/*.jsonl" in result.err


def test_a_broken_file_is_an_error_beside_the_others(project):
    project.write("logs/a.json", chat())
    project.write("logs/b.json", "[{")
    assert check(project, "logs/*").outcomes == {"rule:logs/a.json": "PASS", "rule:logs/b.json": "ERROR"}


def test_like_conversations_are_merged_and_unsound_ones_are_counted(project):
    cut_off = chat("A7")
    cut_off[-1]["finish_reason"] = "length"
    greeting = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Good day."}]
    project.write("a.jsonl", lines(chat("A1"), chat("A2"), cut_off, chat("A8")[:3], [{"role": "robot"}]))
    project.write("b.jsonl", lines(chat("A2"), greeting, chat("A9") + greeting[:1]))
    result, (_, lookup) = record(project, "a.jsonl", "b.jsonl")
    assert result.code == 0
    assert "Read 8 conversations." in result.out
    assert "where-is-order-a2 stands for 3 conversations" in result.out
    assert result.out.count("x 1 left out") == 4
    assert "It stands for 3 conversations" in lookup
    expects = yaml.safe_load(lookup)["turns"][0]["expects"]
    assert expects["tools"]["calls"] == [{"name": "lookup_order", "arguments": {"order_id": "A2"}}]


def test_a_value_that_any_conversation_shows_to_be_sensitive_is_masked(project):
    project.config["leakage_policies"] = {"public": {"fields": {"phone": "SENSITIVE"}}}
    failed = chat("A1", phone="555-0100-777")[:3]
    project.write("day.jsonl", lines(failed, chat("A2", question="I am 555-0100-777. Where is A2?")))
    result, (text,) = record(project, "*.jsonl")
    assert "0100" not in text + result.out
    assert "before you commit it" in result.out
    assert yaml.safe_load(text)["skip"]


@pytest.mark.parametrize(
    ("file", "format", "said"),
    [
        ("none*", "openai", "No file matches none*"),
        ("day.jsonl", "otel", "has no conversation in the otel format"),
        ("day.jsonl", "opeani", "Choose one of"),
    ],
)
def test_bad_logs_are_refused(project, file, format, said):
    project.write("day.jsonl", lines(chat(), chat()))
    result, written = record(project, file, format=format)
    assert (result.code, written) == (2, [])
    assert said in result.err
