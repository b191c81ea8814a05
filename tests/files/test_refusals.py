import os
import sys

import pytest


def test_a_mistake_that_many_cases_share_does_not_bury_another(project, agent):
    project.cases(*[{"query": "q", "judge": {"rubric": "gone"}}] * 40, {"query": "q", "stabilty": "P1"})
    said = project.cli("check").err
    assert said.count(": unknown rubric gone.") == 6
    assert "And in 35 more cases: unknown rubric gone." in said
    assert "case c41: unknown key stabilty" in said


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse to make such a file")
def test_a_file_whose_name_is_not_utf_8_is_named(project, agent):
    project.write(os.fsdecode("scenarios/测.yaml".encode("gbk")), {"id": "a", "query": "q"})
    refused = project.cli("run")
    assert refused.code == 2
    assert "has a name that is not UTF-8" in refused.err


def test_a_scenario_in_a_file_of_tasks_is_told_where_it_belongs(project, agent):
    project.write("scenarios/a.jsonl", '{"id": "a", "query": "q", "expects": {"tools": ["t"]}}')
    assert "is a scenario, but this kind of file holds tasks" in project.cli("check").err


def test_check_warns_of_a_release_file_that_would_be_refused(project, agent):
    project.cases({"query": "q"})
    project.write("release.yaml", {"steps": [{"name": "try", "accept": {}}], "on_failure": {"run": ["undo"]}})
    checked = project.cli("check")
    assert checked.code == 0
    assert "on_failure does not say which step it undoes" in checked.out
