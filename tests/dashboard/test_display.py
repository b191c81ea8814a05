"""Foreign text stays text, and the screen reads well in any terminal."""

import json
import re

import pytest
from rich.cells import cell_len

from tests.support.gateway import said, used
from tests.support.server import chat, grades

MARKUP = "[/INST] [/] [b +"
ESCAPES = "\x1b[2J\x1b]52;c;aGk=\x07\x9b1m\u202e"
HOSTILE = f"{MARKUP} [red]x[/red] {ESCAPES} \ud83d"


def harmless(screen):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202e]", screen.text)
    assert {cell_len(line) for line in screen.text.splitlines()} == {screen.app.size.width}
    return screen


def test_hostile_text_is_literal_on_every_screen(dashboard, project, gateway, judges):
    case_id = f"{MARKUP}\x1b[2J"
    reply = json.loads(grades("PARTIAL", "PARTIAL"))
    reply["metrics"]["faithfulness"]["reason"] = f"because {MARKUP} {ESCAPES}"
    judges |= {"/a/": chat(json.dumps(reply)), "/b/": chat(json.dumps(reply))}
    project.run({"id": case_id, "query": MARKUP, "judge": {}})
    gateway.script[MARKUP] = [*used(HOSTILE, {HOSTILE: HOSTILE}, {HOSTILE: HOSTILE}), said(HOSTILE)]
    project.run()
    screen = harmless(dashboard()).shows(rf"{MARKUP}\x1b[2J")
    harmless(screen.press("enter")).shows(f"because {MARKUP}")
    for tab in "13452":
        harmless(screen.press(tab)).shows(rf"{MARKUP} [red]x[/red] \x1b[2J\x1b]52;c;aGk=\x07")
    screen.shows(f"✓ {MARKUP}")
    assert "\x1b" not in screen.press("j", "j", "y").app.clipboard
    harmless(screen.press("R").shows(f"Run {MARKUP}")).press("n")
    harmless(screen.press("v")).shows(f"Review {MARKUP}").press("p").type(MARKUP).press("enter")
    harmless(screen.shows(f"Review recorded: {MARKUP}")).press("escape")
    harmless(screen.press("dollar_sign").shows("By case")).shows(MARKUP)


def test_five_megabytes_are_cut_visibly_and_can_be_searched(dashboard, project, gateway):
    gateway.script["q"] = [*used("dump", result="word " * 1_000_000 + "needle"), said("x" * 100_000)]
    project.run({"query": "q"})
    screen = dashboard().press("enter", "2", "slash").type("needle").press("enter")
    harmless(screen).shows("4,998,506 more characters", "word needle")
    assert len(screen.app.screen.pane.rows) < 200


@pytest.mark.parametrize("size", [(120, 32), (80, 24)])
def test_chinese_keeps_the_columns(dashboard, project, gateway, size):
    gateway.script["查询今天三号炉的炉次安排" * 9] = [said("今天三号炉有五个炉次。" * 20)]
    project.run({"id": "计划-三号炉" * 6, "query": "查询今天三号炉的炉次安排" * 9}, {"query": "q"})
    screen = harmless(dashboard(size=size))
    rows = [line for line in screen.text.splitlines() if " P0 " in line]
    assert (len(rows), len({cell_len(row[: row.index("✓ PASS")]) for row in rows})) == (2, 1)
    assert harmless(screen.press("enter")).text.count("五") == 20


def test_without_colour_the_cursor_and_focus_still_show(dashboard, project, gateway, monkeypatch):
    project.run({"query": "q"}, {"query": "q", "expects": {"tools": ["x"]}})
    monkeypatch.setenv("NO_COLOR", "1")
    screen = dashboard().shows("┏━ Cases", "╭─ Root causes", "┃> c2 P0 ✗ FAIL", "c1 P0 ✓ PASS")
    colours = {
        each for strip in screen.lines for part in strip for each in (part.style.color, part.style.bgcolor)
    }
    assert [colour for colour in colours if colour and not colour.is_default] == []
    assert screen.style_of("BLOCK").reverse
    screen.press("tab").shows("╭─ Cases", "┏━ Root causes")
    screen.press("R").shows("Run c2 again?").shows("BLOCK")


def test_the_light_theme_and_ascii(dashboard, project, gateway, monkeypatch):
    project.run({"query": "q"}, {"query": "q", "expects": {"tools": ["x"]}})
    monkeypatch.setenv("TUI_EVAL_THEME", "light")
    monkeypatch.setenv("TUI_EVAL_ASCII", "1")
    screen = dashboard().shows("x BLOCK", "+ PASS")
    assert min(screen.style_of("OUTCOME").bgcolor.triplet) > 200
    assert max(screen.press("t").style_of("OUTCOME").bgcolor.triplet) < 50
    for key in ("g", "enter", "2", "5", "b", "question_mark"):
        assert screen.press(key).text.isascii(), screen.text
