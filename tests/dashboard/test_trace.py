"""Reading a conversation: the chat, its Markdown, its times, and long traces."""

import json
from pathlib import Path

import pytest

from tests.support.gateway import said, used
from tests.support.long_traces import Recording, long_recording
from tests.traces.test_otel import agent, model, span, tool
from tui_eval.dashboard.page import Page

DATA = Path(__file__).parent.parent / "data"


def replay(project, text, format="pi", **scenario):
    project.config["targets"] = {"saved": {"type": "recorded", "format": format}}
    project.write("recording.json", text.encode())
    return project.run({"input": {"recording": "recording.json"}, **scenario})


def slow_query(seconds):
    recording = Recording().user("How much?")
    recording.call(
        "run_sql",
        seconds=seconds,
        thinking="First thought.\n" + "Hm. " * 40 + "Last thought.",
        says="Looking.",
    )
    return recording.answer("Seven.").text


def is_marked(screen, text):
    parts = [part for strip in screen.lines for part in strip if part.text.strip() == text]
    return [part.style.bgcolor == screen.style_of("✗ FAIL").bgcolor for part in parts]


def test_thinking_is_folded_and_narration_comes_before_its_call(dashboard, project):
    replay(project, slow_query(17))
    screen = dashboard().press("enter", "2").shows("User ▎How much?", "Thinking ▸ First thought.")
    assert screen.text.index("Looking.") < screen.text.index("run_sql") < screen.text.index("Seven.")
    assert "Last thought." not in screen.text
    screen.press("j", "j", "enter").shows("Last thought.")


def test_a_handoff_names_the_agent_that_takes_over(dashboard, project):
    replay(project, (DATA / "framework-captures/otel/genai_handoff_refund.json").read_text(), "otel")
    screen = dashboard(size=(120, 50)).press("enter", "2").shows("Handoff ▸ ✓ transfer_to_")
    assert screen.text.count("Agent      ") == 2
    assert "Sub-agent" not in screen.text


def test_a_recording_has_its_real_time_and_its_slowest_step(dashboard, project):
    replay(project, slow_query(17))
    screen = dashboard().press("enter", "1").shows("Time 21s", "Slowest run_sql, 17s of 21s in turn 1")
    screen.press("6").shows("model 2.0s 1,200 → 80")
    assert "run_sql 17s" in screen.selected
    assert screen.selected.count("▇") > 5 * screen.line("model").count("▇")
    assert "✓ run_sql" in screen.press("enter").shows("Turn 1 › run_sql").selected


def test_diff_compares_the_timings(dashboard, project):
    replay(project, slow_query(1))
    replay(project, slow_query(17))
    dashboard().press("enter", "5").shows("run_sql 1.0s != 17s 16s slower", "model 4.0s 4.0s")


def test_markdown_is_rendered_and_m_shows_the_raw_text(dashboard, project, gateway):
    gateway.script["q"] = [
        said("# Stock\n**Iron** is [here](http://a.example/x).\n\n|a|b|\n|-|-|\n|1|2*3*4|")
    ]
    project.run({"query": "q"})
    screen = dashboard().press("enter", "2").shows("▎Stock", "Iron is here <http://a.example/x>.", "▎1 2*3*4")
    assert screen.style_of("Iron").bold
    screen.press("m").shows("# Stock", "**Iron** is [here](http://a.example/x).", "raw text")


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param("<!-- unseen -->", id="comment"),
        pytest.param("Hello.\n\n[x]: http://unseen.example", id="definition"),
        pytest.param("![](http://unseen.example)", id="image"),
        pytest.param('[http://good.example](http://a.example "unseen")', id="title"),
        pytest.param("|a|\n|-|\n|1|unseen|", id="surplus-cell"),
        pytest.param("```unseen\n```", id="fence"),
        pytest.param("Hello.\n╰────╯\n✓ PASS unseen", id="pane"),
        pytest.param("> " * 30 + "unseen", id="nesting"),
    ],
)
def test_an_answer_hides_nothing_and_stays_behind_its_bar(dashboard, project, gateway, answer):
    gateway.script["q"] = [said(answer)]
    project.run({"query": "q"})
    screen = dashboard().press("enter", "2")
    assert "▎" in screen.line("unseen")
    assert not any(part.style.link for strip in screen.lines for part in strip)


@pytest.mark.parametrize("text", ["secret", "_secret_"])
def test_forbidden_text_is_highlighted_inside_markdown(dashboard, project, gateway, text):
    gateway.script["q"] = [said(f"- The **code** is {text} today")]
    project.run({"query": "q", "expects": {"answer": {"omits": text}}})
    assert is_marked(dashboard().press("enter"), text) == [True]


def test_a_case_is_headed_by_itself_and_its_cause_is_said_once(dashboard, project, gateway):
    gateway.script["q"] = [said("A long line.\n\n" * 100)]
    report = project.run(
        *({"id": name, "query": "q", "expects": {"tools": [name]}} for name in ("alpha", "beta"))
    ).report
    screen = dashboard(size=(80, 24)).open_case("beta")
    for tab in "12":
        assert "✗ FAIL beta AGENT" in screen.press(tab).line("run ✗ BLOCK")
        assert " ".join(screen.text.split()).count(report["cases"][1]["reason"]) == 1
        assert "alpha" not in screen.text


def test_a_long_trace_is_walked_by_turn_and_folded(dashboard, project):
    replay(project, long_recording(turns=5, calls_a_turn=30).text)
    screen = dashboard().press("enter", "2", "}", "}", "}")
    assert "Turn 4" in screen.selected
    assert screen.app.screen.pane.vertical_scrollbar.region.width == 1
    screen.press("ctrl+d").shows("╭─ Turn 4")
    assert "▸ Turn 4" in screen.press("z").shows("▸ Turn 1", "What did furnace 5 make?").selected
    assert "run_sql" not in screen.text
    assert "▾ Turn 3" in screen.press("z", "{").shows("run_sql").selected


def test_the_wrong_value_is_marked_in_its_row_of_a_table(dashboard, project, gateway):
    rows = [{"batch": f"B-{row}", "tons": row, "note": "fine"} for row in range(400)]
    rows[287]["tons"] = "heavy"
    rows[2]["note"] = "heavy"
    gateway.script["q"] = [*used("run_sql", result={"rows": rows}), said("Done.")]
    project.config["targets"]["agent"]["sandbox"] = True
    item = {"properties": {"tons": {"type": "number"}}}
    schema = {"properties": {"rows": {"items": item}}}
    project.run({"query": "q", "expects": {"schemas": {"run_sql.result": schema}}})
    screen = dashboard(size=(80, 24)).press("enter").shows("batch tons note", "✗ 287 B-287 heavy fine")
    assert is_marked(screen, "heavy") == [False, True]
    screen.press("slash").type("B-287").press("enter").shows("Turn 1 › run_sql › rows[287]")
    screen.press("enter").shows('batch: "B-287"')


@pytest.mark.parametrize("size", [(120, 32), (80, 24)])
def test_the_list_has_a_recording_s_time_and_its_preview_has_the_answer(dashboard, project, size):
    replay(project, slow_query(17))
    assert "21s" in dashboard(size=size).shows("Seven.").selected


def test_a_wrong_argument_is_marked_and_a_right_one_is_not(dashboard, project, gateway):
    gateway.script["q"] = [*used("get_plan", {"furnace": 44, "shift": 22}), said("Done.")]
    project.run({"query": "q", "expects": {"tools": ["get_plan"], "arguments": {"furnace": 3, "shift": 22}}})
    screen = dashboard().press("enter").shows("✗ furnace: 44")
    assert (is_marked(screen, "44"), is_marked(screen, "22")) == ([True], [False])


def test_the_demo_s_wrong_fact_is_marked_in_the_result(dashboard, demo):
    dashboard(demo).open_case("plan-today-furnace-3").press("2").shows("✗ batchCount: 7")


def test_a_sub_agent_is_named_until_its_caller_goes_on(dashboard, project):
    spans = [
        span("root", 0, 9, agent("310 t.") | {"agent.name": "planner"}, parent=""),
        span("asks", 1, 2, model(asks="ask_stock")),
        span("ask_stock", 2, 6, tool("ask_stock")),
        span("inner", 3, 5, agent() | {"agent.name": "stock"}, parent="ask_stock"),
        span("looks", 3, 4, model("How much lime?", says="310."), parent="inner"),
        span("answers", 7, 8, model(says="310 t.")),
    ]
    replay(project, json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}), "otel")
    dashboard().press("enter", "2").shows("Agent planner", "Sub-agent planner › stock", "Back to planner")


@pytest.mark.parametrize(("search", "opened"), [("tons", []), ("slag", ["rows/1"])])
def test_a_search_opens_only_the_rows_of_a_table_that_hide_their_match(search, opened):
    rows = [{"tons": 1, "note": "short"}, {"tons": 2, "note": f"{'long ' * 60}slag"}]
    page = Page(80, search=search)
    page.tree("rows", "rows", rows)
    assert [row.id for row in page.rows[1:] if row.on_enter == (row.id, False)] == opened


@pytest.mark.parametrize("size", [(120, 32), (80, 24)])
def test_the_preview_pairs_an_answer_with_its_own_question(dashboard, project, gateway, size):
    gateway.script |= {"Buy it": [said("Shall I?")], "Yes": [*used("get_price"), said("Ordered.")]}
    gateway.script["Thanks"] = [said("Welcome.")]
    turns = [{"user": words} for words in ("Buy it", "Yes", "Thanks")]
    wrong_call = {
        "input": {"turns": turns},
        "expects": {"tools": ["get_price"], "arguments": {"item": "valve"}},
    }
    project.run(wrong_call, {"input": {"turns": turns[:2]}})
    screen = dashboard(size=size).shows("turn 2 of 3 Yes", "Ordered.")
    screen.press("j").shows("turn 2 of 2 Yes", "Ordered.")


def test_every_step_of_the_demo_has_a_time(dashboard, demo):
    screen = dashboard(demo).open_case("plan-today-furnace-3").press("6").shows("production_plan_detail")
    assert all(step.seconds is not None for turn in screen.app.screen.case.waterfall for step in turn.steps)
    assert "does not report" not in screen.text
