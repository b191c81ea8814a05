"""A run keeps the file and line of each case."""

from tui_eval.store import cases, runs

TWO_CASES = """\
# Orders
- id: first
  query: q
  expects: {answer: {omits: never}}

- id: second
  turns: [{user: q}]
  expects: {answer: {omits: never}}
---
id: third
query: q
expects: {answer: {omits: never}}
"""


def latest_infos(project):
    with project.store() as store:
        return [row.info for row in cases.rows(store, runs.resolve(store, "latest").key)]


def test_each_case_has_its_place(project, agent):
    project.write("scenarios/orders/open.yaml", TWO_CASES)
    project.run()
    assert [info.place for info in latest_infos(project)] == [
        f"scenarios/orders/open.yaml:{line}" for line in (2, 6, 10)
    ]


def test_a_case_that_moves_is_the_same_case(project, agent):
    project.write("scenarios/a.yaml", TWO_CASES)
    project.run()
    before = latest_infos(project)
    path = project.write("scenarios/a.yaml", "# More\n" + TWO_CASES)
    project.run()
    with project.store() as store:
        assert store.value("SELECT count(*) FROM scenarios") == 3
    path.rename(path.with_name("b.yaml"))
    project.run()
    after = latest_infos(project)
    assert after[0].place == "scenarios/b.yaml:3"
    assert [info.definition for info in after] == [info.definition for info in before]
