import pytest

from tui_eval.datasets import locked_answer

CLEAN = 'id,description,answer\n007,钢水温度,"1,5"\nb,"Two\nlines",1.10\nc,Plan,"[{""id"": ""007""}]"\n'
SEMICOLONS = 'id;description;answer\n007;钢水温度;1,5\nb;"Two\nlines";1.10\nc;Plan;"[{""id"": ""007""}]"\n'
RECORDS = "description,id,stage,value,unit\nPlan,lime,melt,1.10,t\nPlan,007,melt,2,\nPlan,lime,cast,3,t\n"


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="bom-crlf"),
        pytest.param(SEMICOLONS, id="semicolons"),
        pytest.param("sep=;\n" + SEMICOLONS, id="sep-line"),
        pytest.param(SEMICOLONS.replace(";", "\t").encode("utf-16"), id="unicode-text"),
        pytest.param("Description,,\nMill 2, March\n,,\n" + CLEAN, id="titles"),
        pytest.param(
            CLEAN.replace("answer\n", "answer,,\n\n,,,,\n") + ",,,,\n\n", id="empty-rows-and-columns"
        ),
        pytest.param(CLEAN.replace("id,description,answer", "Case ID , DESCRIPTION,答案"), id="header"),
    ],
)
def test_a_spreadsheet_reads_the_same_however_it_was_saved(gold, saved):
    assert gold.build(saved).code == 0
    assert [(case["id"], case["description"], case["answer"]) for case in gold.cases()] == [
        ("007", "钢水温度", "1,5"),
        ("b", "Two\nlines", "1.10"),
        ("c", "Plan", [{"id": "007"}]),
    ]


def test_json_numbers_keep_their_digits(gold):
    numbers = "[1.10,1e3,-0,0.12345678901234567890123]"
    gold.build(f'{{"id": 1.10, "description": "d", "answer": {numbers}}}', name="a.jsonl")
    assert numbers in (gold.folder / "v1/cases.jsonl").read_text()
    assert gold.cases()[0]["id"] == "1.10"


def test_options_name_the_columns_and_unused_ones_are_mentioned(gold):
    flags = ["--description-column", "问题", "--answer-column", "Gold", "--id-column", "No"]
    result = gold.build("No,问题,Gold,Owner\n1,几炉,[urgent] three,QA\n", *flags)
    assert "not used: Owner" in result.err
    assert locked_answer(gold.folder, "1")[0] == "[urgent] three"


def test_a_record_a_row_keeps_the_order_of_stages_only(gold):
    gold.build(RECORDS)
    assert locked_answer(gold.folder, "plan")[0]["records"] == [
        {"id": "007", "stage": "melt", "value": "2"},
        {"id": "lime", "stage": "melt", "value": "1.10", "unit": "t"},
        {"id": "lime", "stage": "cast", "value": "3", "unit": "t"},
    ]
    header, first, second, third = RECORDS.splitlines(keepends=True)
    assert "Unchanged" in gold.build(header + second + third + first).out
    assert "Locked" in gold.build(header + third + first + second).out


def test_a_sequence_orders_records_and_a_repeat_counts(gold):
    result = gold.build("description,record_id,sequence\nPlan,a,10\nPlan,b,9\nPlan,a,10\n")
    assert [record["id"] for record in gold.cases()[0]["answer"]["records"]] == ["b", "a", "a"]
    assert "1 repeated row" in result.err


def test_merged_cells_and_own_fields(gold):
    flags = ["--fill-down", "--id-column", "id", "--field", "id=SKU", "--field", "quantity=Qty"]
    gold.build("id,description,SKU,Qty\nc1,Order,A,01\n,,B,2\n", *flags)
    records = [{"id": "A", "quantity": "01"}, {"id": "B", "quantity": "2"}]
    assert locked_answer(gold.folder, "c1")[0] == {"records": records}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "question,answer\na,b\n", "--description-column"),
        ("a.csv", "description,result\na,b\n", "--answer-column"),
        ("a.csv", "description,answer,Answer\na,b,c\n", "twice"),
        ("a.csv", "description,answer\na,1,5\n", 'a.csv:2: has "5" beyond'),
        ("a.csv", 'description,answer\na,"b\nc,d\n', "a.csv:2: has a quoted cell"),
        ("a.csv", "description,answer\na,\n", "a.csv:2: has no answer"),
        ("a.csv", "description,answer\na,{“id”: 1}\n", "a.csv:2: is not valid JSON"),
        ("a.csv", "description,answer\n", "no entries"),
        ("a.csv", "id,description,answer\n1,a,x\n1,b,y\n", "another description at a.csv:2"),
        ("a.csv", "id,description,value\n1,a,2\n", "the record's or the case's"),
        ("a.csv", "id,description,item,stage\n1,a,lime,melt\n", "the record's or the case's"),
        ("a.csv", "description,answer,record_id\na,b,c\n", "both an answer column"),
        ("a.csv", "description,record_id\na,b\n,c\n", "--fill-down"),
        ("a.csv", "description;record_id;value\na;b;3,2\n", 'a.csv:2: has the value "3,2"'),
        ("a.jsonl", '{"description": "a", "answer": [{"id": "b", "value": "3 t"}]}', "not a plain number"),
        ("a.csv", "description,record_id,value\na,,1\n", "no record id"),
        ("a.csv", "description,record_id,sequence\na,b,1\na,c,\n", "only some records"),
        ("a.csv", "description,answer\n温度,1\n".encode("gbk"), "UTF-8"),
        ("a.jsonl", '\n{"description": "a", "answer": NaN}', "a.jsonl:2: is not valid JSON: NaN"),
        ("a.jsonl", '{"description": "a", "answer": 1, "answer": 2}', "twice"),
        ("a.jsonl", '{"description": "a", "answer": "\\ud800"}', "not valid JSON"),
        ("a.jsonl", '{"description": "。", "answer": 1}', "no description"),
        ("a.jsonl", "3", "not an object"),
        ("a.xlsx", "PK", "CSV UTF-8"),
    ],
)
def test_a_broken_or_ambiguous_source_is_refused(gold, name, text, message):
    result = gold.build(text, name=name)
    assert result.code == 2
    assert message in result.err
    assert not gold.folder.exists()


def test_records_under_two_spellings_are_not_silently_joined(gold):
    result = gold.build("description,record_id\nPlan it,a\nplan it.,b\n")
    assert result.code == 3
    assert "lines 2 and 3 start rival answers" in result.err
    assert gold.build("description,record_id\nPlan it,a\nPlan\u00a0it,b\n").code == 0
    assert gold.cases()[0]["answer"] == {"records": [{"id": "a"}, {"id": "b"}]}
