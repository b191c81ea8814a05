import pytest

from tests.support.server import FAILING, PASSING, in_turn
from tests.support.transcripts import call, reply
from tui_eval.model.errors import UsageError
from tui_eval.suite.scenarios import load_cases, scenario_files
from tui_eval.suite.workspace import Workspace


@pytest.fixture
def load(project):
    def load(text):
        project.write("tui-eval.yaml", "")
        project.write("scenarios/a.yaml", text)
        workspace = Workspace(project.root / "tui-eval.yaml")
        return [case.scenario for case in load_cases(workspace, scenario_files(workspace))]

    return load


def test_the_short_form_is_the_long_form(load):
    short, long = load("""
        id: a
        query: hi
        expects: {tools: [x, y], ordered_tools: true, min_tools: 2}
        golden: {type: fixture, note: Be kind.}
        ---
        - id: b
          input: {turns: [{user: hi}]}
          expects: {tools: {mode: exact, calls: [{name: x}, {name: y}], min: 2}}
          golden: {provider: fixture, answer_requirements: [Be kind.]}
    """)
    assert short.model_dump(exclude={"id"}) == long.model_dump(exclude={"id"})


def test_parameters(load):
    cases = load("""
        - id: f-${params.n}
          parameters: [{n: 1, say: "a: b # c"}, {n: 2, say: "0757192"}]
          query: ${params.say} $${params.n}
          expects: {arguments: {n: "${params.n}"}}
        - {id: grid, query: q, judge: {}, parameters: {a: [1, 2], b: [x, y]}}
    """)
    assert [case.id for case in cases] == ["f-1", "f-2", "grid:1,x", "grid:1,y", "grid:2,x", "grid:2,y"]
    assert [case.input.turns[0].user for case in cases[:2]] == [
        "a: b # c $${params.n}",
        "0757192 $${params.n}",
    ]
    assert cases[1].expects.arguments == {"n": 2}


def test_only_json_scalars_change_type(load):
    (case,) = load("""
        id: 1.10
        query: q
        expects:
          arguments: {a: no, b: on, c: 0123, d: 12:30, e: 2026-08-18, f: 1.5, g: true, h: null, i: "7", j: -3}
    """)
    assert case.id == "1.10"
    assert list(case.expects.arguments.values()) == [
        "no",
        "on",
        "0123",
        "12:30",
        "2026-08-18",
        1.5,
        True,
        None,
        "7",
        -3,
    ]


def test_anchors_and_merges(load):
    first, second = load("- &base {id: a, query: q, judge: {}, tags: [t]}\n- {id: b, <<: *base}")
    assert (second.id, second.tags) == ("b", first.tags)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    assert load("id: a\r\n\r\nquery: 你好\r\njudge: {}\r\n".encode(encoding)) == load(
        "id: a\nquery: 你好\njudge: {}"
    )


def test_a_fixture_file_is_copied_into_the_scenario(project, load):
    project.write("golden/plan.yaml", "facts: {count: 5}")
    assert load("{id: a, query: q, judge: {}, golden: {ref: plan.yaml}}")[0].golden.facts[0].value == 5


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        ("expects:\n  tools:\n    mode: ordered", 5, ['unknown expects.tools.mode "ordered"', "subsequence"]),
        ("expect: {}", 3, ["unknown key expect", "Did you mean expects?"]),
        ("expects:\n  answer:\n    contain: x", 5, ["Did you mean contains?"]),
        ("expects:\n  tool_results: ok", 4, ["all_success"]),
        ("expects:\n  tool_results: {fail: x}", 4, ["Did you mean fails?"]),
        ("expects:\n  tools: {mode: exact}", 4, ["lists no tools", "Add names"]),
        ("expects:\n  answer: {matches: '('}", 4, ["regular expression"]),
        ("expects:\n  capture: {x: 'a-b'}", 4, ["JMESPath"]),
        ("expects:\n  schemas: {a.result: {type: thing}}", 4, ["JSON Schema"]),
        ("expects:\n  leakage_policy: nope", 4, ["unknown leakage_policy"]),
        ("expects:\n  checks: [nope]", 4, ["@check"]),
        ("expects:\n  arguments:\n    a: ${capture.x}", 5, ["not captured"]),
        ("expects:\n  arguments:\n    a: ${today}", 5, ["timezone"]),
        ("expects:\n  arguments:\n    a: ${tody}", 5, ["unknown name"]),
        ("expects:\n  arguments: {a: ${today}}", 4, ["quotes"]),
        ("expects:\n  tools: ['${env.TOOL}']", 4, ["cannot be used here"]),
        ("golden:\n  query_ref: nope", 4, ["@golden_query"]),
        ("golden:\n  facts: {a: 1}\n  compare: {b: t.result}", 5, ["no fact b"]),
        ("golden:\n  ref: nope", 4, ["no fixture"]),
        ("judge:\n  rubric: answer_v2", 4, ["Did you mean answer_v1?"]),
        ("judge:", 3, ["judge is empty"]),
        ("query: again", 3, ["given twice"]),
        ("expects:\n\ttools: []", 4, ["tabs"]),
        ("tags: " + "[" * 5000, 3, ["nest"]),
        ("---\nid: a\nquery: q", 4, ["already used at scenarios/a.yaml:1"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_says_where_what_and_the_fix(load, lines, line, words):
    with pytest.raises(UsageError) as raised:
        load(f"id: a\nquery: q\n{lines}")
    assert str(raised.value).startswith(f"scenarios/a.yaml:{line}: ")
    assert all(word in str(raised.value) for word in words), raised.value


def test_aliases_cannot_explode(load):
    levels = "\n".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12))
    with pytest.raises(UsageError, match="aliases"):
        load(f"k0: &k0 x\n{levels}")


def test_every_problem_is_reported_at_once_before_any_request(project, gateway, server):
    project.config["targets"]["agent"]["timout"] = 5
    project.write(
        "scenarios/a.yaml", "- {id: a, query: q, stability: P9}\n- {id: b, query: q, judge: {rubric: x}}"
    )
    project.write("scenarios/b.yaml", "id: [")
    for command in ("check", "run"):
        result = project.cli(command)
        places = [line.split(": ")[0] for line in result.err.splitlines() if not line.startswith(" ")]
        assert (result.code, places) == (
            2,
            ["tui-eval.yaml:8", "scenarios/a.yaml:1", "scenarios/a.yaml:2", "scenarios/b.yaml:2"],
        )
    assert server.seen == []


def test_an_unset_variable_matters_only_where_it_is_needed(project, gateway):
    project.config["targets"]["other"] = {**gateway.settings, "base_url": "${env.UNSET_URL}"}
    assert project.run({"query": "q"}).code == 0
    assert project.cli("check").code == 0
    result = project.run(flags=["--target", "other"])
    assert (result.code, "UNSET_URL" in result.err) == (2, True)


@pytest.mark.parametrize("value", ["0757192", "a: b # c", "${message}", "$${x}"])
def test_a_variable_is_exactly_its_text(project, gateway, server, monkeypatch, value):
    monkeypatch.setenv("WHO", value)
    project.config["targets"]["agent"] |= {
        "username": "${env.WHO}",
        "body": {"query": "${message}", "who": "${env.WHO}"},
    }
    assert project.run({"query": "${env.WHO}"}).code == 0
    assert server.seen[0].body["username"] == value
    assert server.to("/api")[0].body == {"query": value, "who": value}


def test_init_writes_a_valid_workspace_and_never_overwrites(project):
    project.config = None
    assert project.cli("init").code == project.cli("check").code == 0
    project.write("scenarios/first.yaml", "mine")
    assert project.cli("init").code == 0
    assert (project.root / "scenarios/first.yaml").read_text() == "mine"


def test_check_connect_tries_everything(project, gateway, judges, server):
    judges |= {"/a/": in_turn(PASSING, FAILING), "/b/": in_turn(PASSING, FAILING)}
    project.cases({"query": "never sent"})
    result = project.cli("check", "--connect")
    assert (result.code, gateway.asked) == (0, ["Hello"])
    assert "tenant 1001" in result.out
    del judges["/b/"]
    result = project.cli("check", "--connect")
    assert (result.code, "x judge b" in result.out) == (3, True)


def test_a_decimal_fact_serves_where_the_scenario_comes_from_its_file(project, agent):
    project.config["leakage_policies"] = {"p": {"fields": {"phone": "SENSITIVE"}}}
    question = "What does 13800138000 have?"
    agent[question] = reply("1284.50", call("get_balance", {"phone": "13800138000"}, {"balance": 1284.5}))
    golden = {"facts": {"balance": 1284.5}, "compare": {"balance": "get_balance.result.balance"}}
    expects = {"tools": ["get_balance"], "arguments": {"phone": "13800138000"}}
    assert project.run({"query": question, "expects": expects, "golden": golden}).case["outcome"] == "PASS"
    assert "the answer says 1284.51" in project.cli("mutate").out
