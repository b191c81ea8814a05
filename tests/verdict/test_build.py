import pytest

from tui_eval.model.build import same_build
from tui_eval.model.manifest import Subject
from tui_eval.model.run import Versions


def build(*versions, **subject):
    return Versions(seen=versions), Subject(**subject)


IN_CI = build(commit="abc1234", commit_from="GITHUB_SHA", work_tree="clean")


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        pytest.param(IN_CI, build(commit="abc1234", commit_from="flag"), True, id="named-commit"),
        pytest.param(IN_CI, build(commit="abc1234", commit_from="git"), False, id="read-from-git"),
        pytest.param(IN_CI, build(commit="abc1234", commit_from="flag", work_tree="f00d"), False, id="dirty"),
        pytest.param(build("1.5", commit="a"), build("1.5", commit="b"), True, id="version-first"),
        pytest.param(build("1.5"), build("1.5", "1.6"), False, id="deployed-meanwhile"),
        pytest.param(build("1.5", model="a"), build("1.5", model="b"), False, id="other-model"),
        pytest.param(build("1.5", model="a"), build("1.5"), True, id="model-not-stated"),
        pytest.param(build(), build(), False, id="unknown"),
    ],
)
def test_which_runs_tested_one_build(first, second, same):
    assert same_build(first, second) is same
