import pytest

from tests.support.transcripts import call, reply

SCENARIO = {
    "id": "stock-${params.material}",
    "query": "How much ${params.material}?",
    "expects": {"answer": {"contains": "${params.tons}"}},
}


@pytest.fixture
def run_rows(project, agent):
    def run(text, name="rows.csv", scenario=SCENARIO, flags=()):
        project.write(f"scenarios/{name}", text.encode())
        project.cases(scenario | {"parameters": name})
        return project.run(flags=flags)

    return run


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.csv", "material,tons\nlime,310\ncoke,540\n"),
        ("rows.csv", "\ufeffMaterial\r\n\r\nNote;Tons;Material\r\nx;310;lime\r\n;;\r\n;540;coke\r\n"),
        ("rows.jsonl", '{"material": "lime", "tons": 310}\n{"tons": 540, "material": "coke", "note": 1}\n'),
    ],
)
def test_each_row_is_a_case(agent, run_rows, name, text):
    agent["How much lime?"] = agent["How much coke?"] = reply("310 tons.")
    result = run_rows(text, name)
    assert result.outcomes == {"stock-lime": "PASS", "stock-coke": "FAIL"}
    assert result.report["scope"]["total"] == 2


@pytest.mark.parametrize(
    ("cells", "sent"),
    [
        (["3", "1.10", "TRUE", "false"], [3, 1.1, True, False]),
        (["0123", "1234"], ["0123", "1234"]),
        (['"1,250"', "01/02/2024", "2026-08-18", "null"], ["1,250", "01/02/2024", "2026-08-18", "null"]),
        (["${env.HOME}", "${today}", "$${x"], ["${env.HOME}", "${today}", "$${x"]),
    ],
)
def test_a_cell_keeps_its_meaning(agent, server, run_rows, cells, sent):
    written = [cell.strip('"').replace("TRUE", "true") for cell in cells]
    for text, value in zip(written, sent, strict=True):
        agent[f"Find {text}"] = reply("Fine.", call("find", {"key": value}))
    calls = [{"name": "find", "arguments": {"key": "${params.key}"}}]
    scenario = {"id": "c${params.n}", "query": "Find ${params.key}", "expects": {"tools": calls}}
    result = run_rows("n,key\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)), scenario=scenario)
    assert list(result.outcomes.values()) == ["PASS"] * len(cells)


def test_one_column_may_hold_commas_and_numbers(run_rows, server):
    result = run_rows("Question\nHello, you\n42\n", scenario={"query": "${params.question}"})
    assert result.code == 0, result.err
    assert sorted(each.body["message"] for each in server.seen) == ["42", "Hello, you"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("rows.csv", "material,tons\nlime,310\ncoke,\n", "rows.csv:3: has no value for tons"),
        ("rows.csv", "material,tons\nlime,1,250\n", "rows.csv:2: has a cell beyond the last column"),
        ("rows.csv", "material,tons\nlime,#N/A\n", "rows.csv:2: has a formula's error for tons"),
        ("rows.csv", "material,tons\nlime,1.23457E+17\n", "rows.csv:2: has a number for tons that a"),
        ("rows.csv", "material,tonnes\nlime,310\n", "rows.csv:1: has no tons"),
        ("rows.csv", "material,tons,Tons\nlime,1,2\n", "rows.csv:1: has tons twice"),
        ("rows.csv", "material,tons\n", "rows.csv: has no rows"),
        ("rows.csv", "lime,310\n", "rows.csv: has no header row with material, tons"),
        ("rows.csv", "material,tons\nlime,1\nlime,2\n", "rows.csv:3: the id is already used"),
        ("rows.jsonl", '\n{"material": "lime", "tons": null}\n', "rows.jsonl:2: has no value for tons"),
        ("rows.jsonl", '{"material": "lime", "tons": {"a": 1}}\n', "the row at scenarios/rows.jsonl:1: "),
        ("rows.xlsx", "PK", "rows.xlsx cannot give parameters"),
    ],
)
def test_a_mistake_names_its_row(run_rows, server, name, text, said):
    result = run_rows(text, name)
    assert (result.code, server.seen) == (2, [])
    assert said in result.err


def test_sensitive_and_unused_columns_are_not_stored(project, run_rows, server):
    text = "Password,Note\nhunter2-secret,private remark\nswordfish-secret,\n"
    result = run_rows(text, scenario={"query": "Log in with ${params.password}"})
    assert list(result.outcomes) == ["c1:password#1", "c1:password#2"]
    assert "Log in with hunter2-secret" in [each.body["message"] for each in server.seen]
    assert [word for word in (b"hunter2", b"private remark") if word in project.stored_bytes()] == []


def test_a_file_is_no_case_when_its_scenario_is_left_out(project, agent):
    project.write("scenarios/some/rows.jsonl", b'{"material": "lime", "tons": 310}\n')
    project.write("scenarios/some/a.yaml", {"id": "a", "query": "q"})
    project.cases(SCENARIO | {"parameters": "scenarios/some/rows.jsonl"})
    result = project.run(flags=["scenarios/some"])
    assert (result.outcomes, result.report["scope"]["total"]) == ({"a": "PASS"}, 2)
