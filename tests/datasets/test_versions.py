import shutil

import pytest

from tui_eval.datasets import locked_answer, versions
from tui_eval.model.errors import UsageError
from tui_eval.suite.example import example_folder

FIRST = [{"id": "a", "description": "One", "answer": {"x": 1, "y": 2}}, {"description": "Two", "answer": "b"}]
SECOND = [{**FIRST[0], "answer": "changed"}, FIRST[1]]


def test_the_same_content_is_the_same_version(gold):
    gold.build(FIRST)
    before = gold.files()
    shuffled = [FIRST[1], {"answer": {"y": 2, "x": 1}, "description": "One", "id": "a"}]
    assert "Unchanged" in gold.build(shuffled).out
    assert gold.files() == before
    shutil.rmtree(gold.folder)
    gold.build(shuffled)
    assert gold.files() == before


def test_changed_content_is_a_new_version_beside_the_old(gold):
    gold.build(FIRST)
    old = locked_answer(gold.folder, "a")
    gold.build(SECOND)
    answer, digest = locked_answer(gold.folder, "ONE!")
    assert answer == "changed"
    assert digest != old[1]
    assert locked_answer(gold.folder / "v1", "a") == old
    assert [case["id"] for case in gold.cases("v1")] == [case["id"] for case in gold.cases("v2")]
    gold.build(FIRST)
    assert locked_answer(gold.folder, "a") == old


def test_every_id_a_case_has_had_still_finds_it(gold):
    gold.build(FIRST)
    made_up = gold.cases()[1]["id"]
    source = "id,description,answer\n,One,1\nb,Two,2\nc,two.,2\n"
    gold.build(source)
    assert [locked_answer(gold.folder, name)[0] for name in ("a", "b", "c", made_up)] == ["1", "2", "2", "2"]
    assert "Unchanged" in gold.build(source).out


def test_a_removed_rows_id_does_not_pass_to_the_next(gold):
    gold.build("id,description,answer\n1,One,x\n2,Two,y\n")
    result = gold.build("id,description,answer\n1,Two,y\n")
    assert (result.code, 'belongs to "One"' in result.err) == (2, True)


def test_renumbered_rows_are_refused(gold):
    gold.build("id,description,answer\n1,One,x\n")
    result = gold.build("id,description,answer\n1,New,y\n2,One,x\n")
    assert result.code == 2
    assert 'belongs to "One"' in result.err


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("v1/cases.jsonl", '"x":1', '"x":1.0', 'cases.jsonl:1: case "a" was edited'),
        ("v1/cases.jsonl", '"id":"a"', '"id":"z"', 'case "z" was added'),
        ("v1/cases.jsonl", '"id":"a"', '"id":"z"', 'case "a" was removed'),
        ("v1/cases.jsonl", "{", "<<<", "not a case"),
        ("v1/manifest.json", '"case_count": 2', '"case_count": 3', "manifest.json: was edited"),
        ("v1/manifest.json", "{", "", "manifest.json: was edited"),
        ("versions.json", '"v1": "', '"v1": "0', "one of them was edited"),
    ],
)
def test_an_edit_is_named_and_stops_lookups_and_builds(gold, name, old, new, message):
    gold.build(FIRST)
    locked_answer(gold.folder, "a")
    gold.edit(name, old, new)
    for result in (gold.verify(), gold.verify("gold/v1")):
        assert result.code == 1
        assert message in result.out
    with pytest.raises(UsageError, match="dataset verify"):
        locked_answer(gold.folder, "a")
    assert gold.build(SECOND).code == 2


@pytest.mark.parametrize("name", ["v1", "v2", "v1/cases.jsonl", "v2/manifest.json", "versions.json"])
def test_a_removal_is_named(gold, name):
    gold.build(FIRST)
    gold.build(SECOND)
    (gold.folder / name).rename(gold.folder.parent / "elsewhere")
    result = gold.verify()
    assert result.code == 1
    assert f"{name}: was removed" in result.out


def test_an_addition_is_named(gold):
    gold.build(FIRST)
    shutil.copytree(gold.folder / "v1", gold.folder / "v2")
    (gold.folder / "v1/more.jsonl").touch()
    result = gold.verify()
    assert result.code == 1
    assert "v2: was added" in result.out
    assert "more.jsonl: was added" in result.out


def test_changed_line_ends_are_no_edit(gold):
    gold.build(FIRST)
    for path, data in gold.files().items():
        path.write_bytes(data.replace(b"\n", b"\r\n"))
    assert gold.verify().code == 0
    assert "Unchanged" in gold.build(FIRST).out


def test_wrong_folders_and_unknown_cases(gold, project):
    assert (gold.verify("missing").code, gold.verify(".").code) == (2, 2)
    with pytest.raises(UsageError, match="not a folder"):
        locked_answer(gold.folder, "a")
    gold.build(FIRST)
    with pytest.raises(UsageError, match="no case"):
        locked_answer(gold.folder, "three")
    for output in ("gold/v1", "source.jsonl"):
        assert project.cli("dataset", "build", "source.jsonl", "--output", output).code == 2


def test_lookups_read_the_files_once_and_share_nothing(gold, monkeypatch):
    gold.build(FIRST)
    locked_answer(gold.folder, "a")[0].clear()
    monkeypatch.delattr(versions, "read_text")
    assert locked_answer(gold.folder, "a")[0] == {"x": 1, "y": 2}


def test_the_example_is_what_its_source_builds(gold):
    examples = example_folder() / "data/datasets"
    gold.build((examples / "heat-plans.csv").read_bytes(), name="heat-plans.csv")
    assert locked_answer(gold.folder, "reheat-007") == locked_answer(examples / "heat-plans", "reheat-007")
