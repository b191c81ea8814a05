import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.server import PASSING, WEAK, Raw, chat, grades, in_turn
from tests.support.transcripts import call, reply


def case(query, **more):
    return {"query": query, "expects": {"answer": {"contains": "Fine"}}, **more}


@pytest.fixture
def compare(project, agent):
    return lambda *flags: project.verdict("compare", "previous", "latest", *flags).report


def test_each_case_is_placed_and_only_like_pairs_are_counted(project, agent, compare):
    def suite(count):
        return [
            *map(case, ("same", "breaks", "mends", "stays", "down")),
            case("breaks", golden={"facts": {"n": count}}),
        ]

    agent |= {"mends": reply("No."), "stays": reply("No.")}
    project.run(*suite(1), flags=["--commit", "aaa"])
    agent |= {"mends": reply("Fine."), "breaks": reply("No."), "down": Raw("", 500)}
    project.run(*suite(2), flags=["--commit", "bbb"])
    found = compare()
    assert [found[key] for key in ("regressed", "fixed", "stillFailing", "noVerdict", "dataChanged")] == [
        ["c2"],
        ["c3"],
        ["c4"],
        ["c5"],
        ["c6"],
    ]
    assert (
        found["comparable"],
        found["paired"],
        found["leftOut"],
        found["metrics"]["pass_rate"]["delta"],
    ) == (True, 4, 2, 0)
    assert {"field": "subject.commit", "base": "aaa", "candidate": "bbb"} in found["differences"]
    assert found["sentence"].startswith("Cannot tell with 4 cases")


@pytest.mark.parametrize(("size", "repeat", "conclusion"), [(8, 1, "better"), (2, 10, "cannot tell")])
def test_repeats_of_a_case_are_one_unit(project, agent, compare, size, repeat, conclusion):
    for answer in ("No.", "Fine."):
        agent["q"] = reply(answer)
        project.run(*[case("q")] * size, flags=["--repeat", repeat])
    assert (compare()["conclusion"], compare()["metrics"]["pass_rate"]["cases"]) == (conclusion, size)


def test_another_suite_has_statistics_only_on_request(project, compare):
    project.run(case("a"), case("b"), case("c", id="old"))
    project.run(case("a"), case("edited"), case("c", id="added"))
    found = compare()
    assert (found["comparable"], found["metrics"], found["new"], found["removed"]) == (
        False,
        {},
        ["added"],
        ["old"],
    )
    assert compare("--common")["metrics"]["pass_rate"]["cases"] == 1


def test_other_judges_make_a_run_not_comparable_even_after_the_fact(project, judges, compare):
    for _ in range(2):
        project.run(case("q", judge={}))
    project.cli("rejudge")
    assert compare()["comparable"]
    project.config["judges"]["a"]["model"] = "newer"
    project.cli("rejudge")
    assert (compare()["comparable"], compare("--common")["paired"]) == (False, 0)


def test_judging_again_is_no_change_in_cost_and_no_further_answer(project, judges, compare):
    for _ in range(2):
        project.run(case("q", judge={}))
    project.cli("rejudge")
    assert compare()["metrics"]["judge_cost"]["delta"] == 0
    assert "0 of 2" in project.cli("disagreement").out


def test_a_targets_leakage_policy_is_part_of_the_evaluator(project, compare):
    project.config["leakage_policies"] = {"p": {"fields": {"planId": "INTERNAL"}}}
    project.run(case("q"))
    project.config["targets"]["agent"]["leakage_policy"] = "p"
    project.run()
    assert not compare()["comparable"]
    project.cli("recheck")
    assert compare()["comparable"]


def test_the_skills_hash_follows_links_and_ignores_caches(project, agent):
    def after_writing(name, text):
        project.write(name, text)
        return project.run(case("q"), flags=["--skills", "skills"]).report["manifest"]["subject"]["skills"]

    project.write("skills/own.md", "own")
    (project.root / "skills/linked").symlink_to("../shared")
    (project.root / "skills/loop").symlink_to(".")
    first = after_writing("shared/skill.md", "one")
    assert after_writing("skills/__pycache__/tool.pyc", "stamp") == first
    assert after_writing("shared/skill.md", "two") != first


def test_a_frozen_snapshot_is_used_and_moved_facts_are_not_blamed_on_the_agent(project, agent, compare):
    source = "from tui_eval import golden_query\n@golden_query(tenant_free=True)\ndef count(db):\n"
    project.write("golden/q.py", source + "    return db.rows('SELECT n FROM t')[0]\n")
    project.config["databases"] = {"db": {"url": "sqlite:///erp.db"}}
    golden = {"query_ref": "count", "compare": {"n": "count.result.n"}}
    for count, flags in ((1, []), (2, ["--golden-from", "latest"])):
        with closing(sqlite3.connect(project.root / "erp.db")) as db:
            db.executescript(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT {count} AS n")
        agent["q"] = reply("Fine.", call("count", result={"n": count}))
        result = project.run(
            {"query": "q", "golden": golden}, case("other", golden={"query_ref": "count"}), flags=flags
        )
    first = result.report["cases"][0]
    assert (first["outcome"], first["blame"], first["golden"]["facts"][0]["value"]) == ("ERROR", "data", 1)
    assert (compare()["dataChanged"], compare()["regressed"]) == (["c1", "c2"], [])


def test_a_fingerprint_follows_content_alone(project, agent):
    first, second = "id: a\nquery: |\n  one\n  two\ngolden: {facts: {x: 1, y: 2}}\n", "id: b\nquery: q\n"

    def fingerprint(*texts):
        for number, text in enumerate(texts):
            project.write(f"scenarios/{number}.yaml", f"{text}judge: {{}}\n".encode())
        return project.run(flags=["--no-judge"]).report["manifest"]["hash"]

    original = fingerprint(first, second)
    assert (
        fingerprint(second, "golden: {facts: {y: 2, x: 1}}\r\nquery: |\r\n  one\r\n  two\r\nid: a\r\n")
        == original
    )
    edits = [("two", "three"), ("y: 2", "y: 3"), ("id: a", "id: c"), ("id: a", "tags: t\nid: a")]
    assert len({original, *(fingerprint(first.replace(*edit), second) for edit in edits)}) == 5


def test_the_subject_comes_from_flags_then_ci_then_git(project, agent, monkeypatch):
    def subject(*flags):
        return project.run(case("q"), flags=flags).report["manifest"]["subject"]

    assert set(subject().values()) == {None}
    project.write("uv.lock", "one")
    for command in (
        ["init"],
        ["add", "uv.lock"],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "."],
    ):
        subprocess.run(["git", *command], check=True, capture_output=True)
    clean = subject()
    assert (len(clean["commit"]), clean["workTree"]) == (40, "clean")
    project.write("uv.lock", "two")
    monkeypatch.setenv("GITHUB_SHA", "from-ci")
    edited = subject()
    assert edited["commit"] == "from-ci"
    assert all(edited[key] != clean[key] for key in ("workTree", "lockFile"))
    assert subject("--commit", "abc", "--skills", "scenarios")["commit"] == "abc"
    assert project.report().case["versions"]["skillBundleHash"]


def test_a_prompt_change_shows_how_grades_moved(project, agent, judges):
    project.run(*[case("q", judge={})] * 6)
    judges["/a/"] = WEAK
    flags = ["--prompt-change", "Be brief", "--why", "Too wordy", "--affects"]
    assert project.run(flags=[*flags, "corectness"]).code == 2
    moved = project.run(flags=[*flags, "correctness"]).report["promptChange"]["movements"]
    assert [
        (moved[name]["delta"], moved[name]["down"]) for name in ("correctness", "boundaryCompliance")
    ] == [(-2.5, 6), (0, 0)]
    assert "correctness (meant): 10.000 -> 7.500, worse" in project.cli("changes").out
    assert "## Prompt change" in project.cli("report", "--format", "markdown").out
    assert project.cli("disagreement").out.splitlines()[1].split() == [
        "answer_v1",
        "faithfulness",
        "50.0%",
        "6",
        "of",
        "12",
    ]


def test_facts_that_appear_are_a_change_of_data(project, compare):
    project.run(case("q", golden={"note": "Be brief."}))
    project.run(case("q", golden={"note": "Be brief.", "facts": {"count": 1}}))
    assert len(compare()["dataChanged"]) == 1


def test_judges_that_differ_on_an_early_turn_count_as_differing(project, agent, judges):
    judges["/a/"] = in_turn(chat(grades("GOOD", "GOOD", "PARTIAL")), PASSING)
    project.run({"input": {"turns": [{"user": "first", "judge": {}}, "second"]}, "judge": {}})
    assert "1 of 1" in project.cli("disagreement").out


@pytest.fixture
def queried(project, agent):
    source = "from tui_eval import golden_query\n@golden_query(tenant_free=True)\ndef supplier(db):\n"
    project.write("golden/q.py", source + "    return {'count': 1, 'phone': '555-010099'}\n")
    project.write("empty.db", b"")
    project.config["databases"] = {"db": {"url": "sqlite:///empty.db"}}
    return lambda **golden: {"query": "q", "golden": {"query_ref": "supplier", **golden}}


def test_frozen_facts_go_with_todays_requirements(project, server, judges, queried):
    project.run(queried(note="Be old.") | {"judge": {}})
    project.run(queried(note="Be new.") | {"judge": {}}, flags=["--golden-from", "latest"])
    sent = str(server.to("/a/")[-1].body)
    assert ("Be new." in sent, "Be old." in sent) == (True, False)


@pytest.mark.parametrize(("count", "outcome"), [(1, "PASS"), (2, "FAIL")])
def test_a_masked_frozen_fact_is_neither_drift_nor_a_mismatch(project, agent, queried, count, outcome):
    project.config["tools"] = {"lookup": {"fields": {"phone": "SENSITIVE"}}}
    agent["q"] = reply("Found.", call("lookup", result={"count": count, "phone": "555-010099"}))
    project.run(queried(compare={"count": "lookup.result.count", "phone": "lookup.result.phone"}))
    assert project.run(flags=["--golden-from", "latest"]).case["outcome"] == outcome
