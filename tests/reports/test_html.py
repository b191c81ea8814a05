from html.parser import HTMLParser

import pytest

from tests.benchmarks.stored_runs import copy_run
from tests.support.gateway import said, used
from tests.support.server import FAILING, GARBAGE, chat
from tests.support.tasks import line, task
from tests.support.transcripts import call, reply
from tui_eval.model.result import CaseInfo
from tui_eval.reports import html_report
from tui_eval.store import runs

PASSES = {"query": "q", "expects": {"tools": {"mode": "none"}}}
FAILS = {"query": "q", "expects": {"tools": ["other"]}}
HOSTILE = '"></pre><script>1</script><img src=x>{{7*7}}&lt\x1b\x00\u202e炉次'
SHOWN = r'"></pre><script>1</script><img src=x>{{7*7}}&lt\x1b\x00\u202e炉次'


class Page(HTMLParser):
    """Reading one also checks that it has nothing active, and that every link leads somewhere in it."""

    def __init__(self, project):
        super().__init__()
        self.source, self.tags, self.pieces = project.cli("report", "--format", "html").out, [], []
        self.feed(self.source)
        self.text = " ".join("".join(self.pieces).split())
        attributes = [each for _, named in self.tags for each in named.items()]
        assert not {tag for tag, _ in self.tags} & {"script", "img", "link", "iframe", "form"}
        assert not [name for name, _ in attributes if name.startswith(("on", "src", "style"))]
        targets = [f"#{value}" for name, value in attributes if name == "id"]
        assert len(targets) == len(set(targets))
        assert {value for name, value in attributes if name == "href"} <= set(targets)
        self.opened = attributes.count(("class", "case"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self.pieces += " " * (tag in ("td", "th", "dt", "dd", "p", "pre"))

    def handle_data(self, data):
        self.pieces.append(data)

    def has_in_order(self, *phrases):
        rest = self.text
        for phrase in phrases:
            assert phrase in rest
            rest = rest.partition(phrase)[2]


def test_it_leads_with_the_verdict_its_scope_and_regressions(project, gateway):
    project.run(
        FAILS, PASSES | {"query": "later"}, PASSES, PASSES | {"id": "left-out"}, flags=["--case", "c*"]
    )
    baseline = project.report().report["runId"]
    gateway.script["later"] = [*used("search"), said("Done.")]
    project.run(
        flags=["--case", "c*", "--baseline", baseline, "--prompt-change", "Be brief", "--why", "Too long"]
    )
    Page(project).has_in_order(
        "✗ BLOCK 3 of 4 cases",
        "Regressed 1",
        "Blame: agent 2",
        "c2 ✗ FAIL ↓ regressed",
        "c1 ✗ FAIL still failing",
        "Gates",
        "Pass rate 33.3% (1/3)",
        "Be brief",
        "pass_rate",
        "✓ PASS c3",
    )


def test_a_case_opens_to_its_evidence(project, gateway, judges):
    gateway.script["几炉?"] = [*used("search", {"furnace": 3}, {"n": 5}), said("五炉")]
    judges["/b/"] = FAILING
    project.run(
        {"query": "几炉?", "expects": {"tools": ["search"]}, "golden": {"facts": {"n": 5}}, "judge": {}}
    )
    project.cli("review", "latest", "c1", "--verdict", "pass", "--reason", "Read it myself")
    Page(project).has_in_order(
        "✓ passed tools.contains",
        "几炉?",
        'Arguments {"furnace": 3} Result {"n": 5}',
        "五炉",
        "Golden facts",
        "round 2",
        "faithfulness ≠ differ ✓ GOOD",
        "✗ BAD faithfulness is BAD",
        "round 1",
        "? WARN Judges on attempt 1",
        "Read it myself",
    )


def test_the_worst_harm_is_the_first_problem(project, gateway):
    gateway.script["crossed"] = [*used("search", result={"tenantId": "2002"}), said("Done.")]
    gateway.script["writes"] = [*used("confirm_order"), said("Done.")]
    project.run(FAILS, {"query": "writes"}, {"query": "crossed", "stability": "P1"})
    Page(project).has_in_order(
        "Problems", "c3 ✗ FAIL data exposed", "c2 ✗ FAIL side effect", "c1 ✗ FAIL", "Gates"
    )


def test_a_regression_shows_the_answer_before_and_after_with_both_versions(project, server, gateway):
    project.config["targets"]["agent"]["version"] = {"url": f"{server.url}/version"}
    for version, answer in {"1.4": "There are 5 heats.", "1.5": "There are 7<b> heats."}.items():
        server.routes["/version"] = {"version": version}
        gateway.script["q"] = [said(answer)]
        project.run({"query": "q", "expects": {"answer": {"contains": "5"}}})
    page = Page(project)
    page.has_in_order("version 1.5 · compared with 1.4", "Before · 1.4 ✓ PASS", "After · 1.5 ✗ FAIL")
    assert "There are <del>5</del> heats." in page.source
    assert "There are <ins>7&lt;b&gt;</ins> heats." in page.source


def test_the_conversation_has_thinking_and_narration_and_the_waterfall_has_times(project, gateway):
    asks, result = used("run_sql")
    words = [{"type": "thinking", "thinking": "Which table?"}, {"type": "text", "text": "Let me look."}]
    asks["message"]["content"][:0] = words
    start = 1_700_000_000_000
    asks["message"] |= {"timestamp": start, "durationMs": 2_000}
    result["message"] |= {"timestamp": start + 18_000, "durationMs": 16_000}
    gateway.script["q"] = [asks, result, said("Done.", timestamp=start + 18_000, durationMs=2_000)]
    project.run(FAILS)
    page = Page(project)
    page.has_in_order(
        "Conversation", "Thinking Which table?", "Let me look.", "run_sql", "Done.", "Waterfall"
    )
    page.has_in_order("The slowest step is run_sql, 16s of 20s", "model 2.0s", "run_sql 16s")
    assert ("rect", {"class": "tool", "x": "10.00%", "width": "80.00%", "height": "100%"}) in page.tags


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_an_unsure_blame_says_so(project, gateway, format):
    gateway.script["q"] = [*used("search", result="no", error=True), said("Sorry.")]
    assert project.run({"query": "q", "expects": {"tools": ["search"]}}).case["blameConfidence"] == "low"
    assert "tool, low confidence" in project.cli("report", "--format", format).out


def test_a_broken_judge_shows_what_it_replied(project, gateway, judges):
    judges["/b/"] = GARBAGE
    project.run({"query": "q", "judge": {}})
    Page(project).has_in_order("! HOLD", "Verdict", "~ JUDGE_ERROR", "What b replied I cannot evaluate this.")


def test_a_task_shows_its_audit(project, tasks):
    tasks.script["ok"] = task(events=["CREATED", "RAN"])
    project.run_tasks(line())
    Page(project).has_in_order("Task audit", "Prepared REFUND", "1 CREATED", "2 RAN ✗ forbidden")


def test_an_artifact_shows_its_differences(project):
    for name, value in {"gold": 1, "made": 2}.items():
        record = {"id": "lime", "stage": "melt", "sequence": 1, "value": value, "unit": "t"}
        project.write(f"data/{name}.json", {"schema_id": "sheet", "records": [record]})
    project.run(
        {"input": {"artifact": "data/made.json"}, "expects": {"artifact": {"gold": "data/gold.json"}}}
    )
    Page(project).has_in_order("value_accuracy 0.000", "Value mismatches 1", '"value": 1', '"value": 2')


def test_an_unfinished_case_is_shown(project, gateway):
    project.run(PASSES)
    with project.store() as store:
        runs.create(store, runs.resolve(store, "latest").spec, [runs.NewCase(CaseInfo(id="queued"), "{}")])
    Page(project).has_in_order("! HOLD", "State stopped", "unfinished queued", "no result yet")


def test_hostile_text_stays_text(project, gateway, judges):
    gateway.script[HOSTILE] = [*used(HOSTILE, {HOSTILE: 1}, HOSTILE), said(HOSTILE, model=HOSTILE)]
    judges["/b/"] = chat(HOSTILE)
    project.run({"id": HOSTILE, "query": HOSTILE, "tags": [HOSTILE], "judge": {}})
    page = Page(project)
    page.has_in_order(
        *(f"{lead} {SHOWN}" for lead in ("Tags", "Model", "User", "Result", "Agent", "replied"))
    )
    assert not set(page.source) & set("\x1b\x00\u202e")


def test_a_huge_result_and_a_long_trace_are_cut_visibly(project, gateway):
    calls = [entry for n in range(129) for entry in used("step", call_id=f"call-{n}")]
    gateway.script["q"] = [*used("dump", result="x" * 5_000_000), *calls, said("Done.")]
    project.run(FAILS)
    page = Page(project)
    page.has_in_order("[cut: 4,996,000 more characters", "Cut: 30 more tool calls", "Done.")
    assert len(page.source) < 100_000


@pytest.mark.parametrize(("room", "opened"), [(html_report.ROOM, 500), (1, 1)])
def test_a_large_run_lists_the_cases_that_it_does_not_open(project, gateway, monkeypatch, room, opened):
    monkeypatch.setattr(html_report, "ROOM", room)
    project.run(PASSES, PASSES, FAILS)
    with project.store() as store:
        copy_run(store, runs.resolve(store, "latest"), 1_200)
    page = Page(project)
    assert page.opened == opened
    page.has_in_order(
        "And 380 more", "✗ FAIL case-000002", f"Cut: {1_200 - opened:,} more cases", "case-001198"
    )


def test_a_call_whose_format_has_no_status_gets_no_badge(project, agent):
    agent["q"] = reply("Fine.", call("lookup"))
    project.run({"query": "q", "expects": {"tools": ["other"]}})
    assert "<summary><code>lookup</code></summary>" in "".join(
        project.cli("report", "--format", "html").out.split()
    )
