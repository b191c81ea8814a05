"""Getting started and the guides are followed word for word, and must print what they show."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

import pytest

from tests.support.reader import Reader, code_blocks, shows
from tui_eval.model.result import Blame, Outcome

DOCS = Path(__file__).parents[1] / "docs"
GUIDES = sorted(DOCS.glob("guides/*.md"))


@pytest.fixture
def reader(project):
    with ExitStack() as servers:
        yield Reader(project, servers)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_does_what_it_shows(reader, project, monkeypatch, page):
    reader.follow(code_blocks(page))
    assert reader.outputs_compared
    # Settings that come after a page's last command must still load.
    for name in re.findall(r"\$\{env\.(\w+)", page.read_text("utf-8")):
        monkeypatch.setenv(name, "https://example.com/a-value")
    checked = project.cli("check")
    assert checked.code == 0, checked.err


def test_getting_started_does_what_it_shows(reader):
    save_and_start_the_agent = code_blocks(DOCS / "guides" / "connect-your-agent.md")[:2]
    reader.follow(save_and_start_the_agent + code_blocks(DOCS / "getting-started.md"))
    assert reader.outputs_compared


def test_the_concepts_name_every_outcome_blame_and_guide():
    names = [f"| {outcome} |" for outcome in get_args(Outcome)]
    names += [f"`{blame}`" for blame in get_args(Blame)]
    names += [f"(guides/{page.name})" for page in GUIDES]
    concepts = (DOCS / "concepts.md").read_text("utf-8")
    assert [name for name in names if name not in concepts] == []


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guides_links_lead_to_whole_pages(page):
    links = re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))
    assert links
    assert [link for link in links if not (page.parent / link).is_file()] == []


@pytest.mark.parametrize(
    ("shown", "is_shown"),
    [
        ("run 0123456789 | 2 PASS ...\nSHIP", True),
        ("run 0123456789 | 3 PASS ...", False),
        ("SHIP\nrun ...", False),
        ("2 PASS", False),
    ],
)
def test_only_what_varies_may_differ_from_the_page(shown, is_shown):
    assert shows(shown, "run abcdef0123 | 2 PASS | 301ms\n\nSHIP\n") == is_shown
