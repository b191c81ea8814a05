"""The HTML report in real Chromium. Escaping and the page's policy must each be enough alone."""

import html
import re
import shutil
import subprocess

import pytest

from tests.real.components import is_required
from tests.support.gateway import said, used


@pytest.fixture
def browse(tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if is_required("chromium") else pytest.skip)("chromium is not on PATH")

    def loaded(page, fragment=""):
        (file := tmp_path / "page.html").write_text(page, encoding="utf-8")
        command = [
            chromium,
            "--headless",
            "--no-sandbox",  # It has none as root, or in most containers.
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--enable-logging=stderr",
            f"--user-data-dir={tmp_path / 'profile'}",
            "--dump-dom",
            file.as_uri() + fragment,
        ]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)

    return loaded


@pytest.fixture
def hostile(server):
    return f"</pre></p><script>document.body.dataset.ran=1</script><img src={server.url}/fetched>"


@pytest.fixture
def page(project, gateway, hostile):
    gateway.script[hostile] = [*used(hostile, {hostile: hostile}, hostile), said(hostile)]
    project.run({"id": hostile, "query": hostile, "tags": [hostile], "expects": {"tools": ["other"]}})
    return project.cli("report", "--format", "html").out


@pytest.mark.parametrize(
    ("escaped", "policy", "harmed"),
    [
        pytest.param(True, False, False, id="escaping-alone"),
        pytest.param(False, True, False, id="policy-alone"),
        pytest.param(False, False, True, id="neither"),
    ],
)
def test_hostile_text_runs_no_script_and_fetches_nothing(
    browse, page, server, hostile, escaped, policy, harmed
):
    assert html.escape(hostile) in page
    if not escaped:
        page = page.replace(html.escape(hostile), hostile)
    if not policy:
        page = re.sub('<meta http-equiv="Content-Security-Policy".*', "", page)
    document = browse(page).stdout
    assert "</footer>" in document
    assert ("data-ran" in document, bool(server.to("/fetched"))) == (harmed, harmed)


def test_the_policy_lets_the_style_in_and_a_link_opens_its_case(browse, page):
    loaded = browse(page, re.search('href="(#case-[^"]+)"', page)[1])
    assert "Content Security Policy" not in loaded.stderr
    assert '<details class="case" open' in loaded.stdout
    assert "Content Security Policy" in browse(page.replace("<style>", "<style> ")).stderr
