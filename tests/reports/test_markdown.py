import re

import pytest
from markdown_it import MarkdownIt

from tests.benchmarks.stored_runs import copy_run
from tests.support.gateway import said, used
from tui_eval.store import runs

FAILS = {"query": "q", "expects": {"tools": {"mode": "none"}}}
OWN_HTML = re.compile(r"<details><summary>By [\w ()',]+</summary>|</details>")


def parsed(project):
    """With tables, strikethrough and raw HTML."""
    source = project.cli("report", "--format", "markdown").out
    return source, MarkdownIt("gfm-like", {"linkify": False}).parse(source)


def texts(tokens):
    inline = (token for token in tokens if token.type == "inline")
    return ["".join(child.content for child in token.children) for token in inline]


@pytest.mark.parametrize(
    ("hostile", "shown"),
    [
        *(
            (same, same)
            for same in (
                "<script>alert(1)</script> </details> <!-- ]]> &lt",
                r"a | b \| c \\| d \\",
                "[link](https://example.com) ![image](//example.com/a.png) [^1]",
                "https://example.com www.example.com <https://example.com> me@example.com",
                "@someone @org/team #12 :tada:",
                "**b** _i_ __b__ `c` ~~s~~ $x$ snake_case 炉_次_",
            )
        ),
        ("a\x00b\x1b[2J\u202e", r"a\x00b\x1b[2J\u202e"),
        ("a\n\n# SHIP\r\n| x |\n```", "a # SHIP | x | ```"),
    ],
)
def test_hostile_text_stays_text(project, gateway, hostile, shown):
    gateway.script["q"] = [*used(hostile), said("Done.")]
    project.run(
        FAILS | {"id": hostile, "tags": [hostile]}, flags=["--prompt-change", hostile, "--why", hostile]
    )
    _, tokens = parsed(project)
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} <= {"text", "strong_open", "strong_close", "code_inline"}
    assert all(OWN_HTML.fullmatch(token.content.strip()) for token in tokens if token.type == "html_block")
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", *["h2"] * 4]
    # What GitHub would make a mention, an emoji or a link.
    assert not re.search(r"@\w|:\w+:|://|www\.", " ".join(texts(tokens)))
    cells = [text.replace("\u200b", "") for text in texts(tokens)]
    first = cells.index(shown)
    assert cells[first + 1 : first + 4] == ["FAIL", "-", "agent"]
    assert shown in cells[first + 5]
    assert cells.count(shown) == 3  # Among the problems, behind its gate, and as a tag.


@pytest.mark.parametrize("hostile", ["- item", "1. item", "1) item", "+ item"])
def test_text_that_starts_a_paragraph_starts_no_block(project, gateway, hostile):
    project.run(FAILS, flags=["--prompt-change", hostile, "--why", "Why"])
    _, tokens = parsed(project)
    assert any(text.replace("\u200b", "").startswith(hostile) for text in texts(tokens))


@pytest.mark.parametrize(("name", "cut"), [("search", False), ("<&>" * 200, True)], ids=["plain", "swollen"])
def test_a_large_run_fits_a_comment(project, gateway, name, cut):
    gateway.script["q"] = [*used(name), said("Done.")]
    project.run(FAILS | {"tags": [f"{name[:150]}{n}" for n in range(30)]})
    with project.store() as store:
        copy_run(store, runs.resolve(store, "latest"), 2_000)
    source, tokens = parsed(project)
    assert len(source) <= 65_536
    assert texts(tokens)[:2] == ["BLOCK", "2,000 cases failed."]
    assert ("Cut short" in texts(tokens)[-1]) == cut
    assert cut or "And 1,950 more cases." in texts(tokens)
