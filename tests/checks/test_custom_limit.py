CHECKS = """
    import threading

    from tui_eval import check

    both = threading.Barrier(2)

    @check
    def stuck(trace):
        return threading.Event().wait()

    @check
    def meets_the_other(trace):
        both.wait()
        return True
"""


def test_a_check_that_never_ends_is_the_scenarios_error(project, agent, monkeypatch):
    monkeypatch.setattr("tui_eval.checks.custom.LIMIT_SECONDS", 0.05)
    project.write("golden/checks.py", CHECKS)
    result = project.run({"query": "q", "expects": {"checks": ["stuck"]}})
    assert result.finding == ("ERROR", "scenario", "scenario_error")
    assert "stuck did not finish" in result.out


def test_a_check_that_blocks_holds_up_no_other_case(project, agent):
    project.write("golden/checks.py", CHECKS)
    case = {"query": "q", "expects": {"checks": ["meets_the_other"]}}
    assert project.run(case, case).code == 0
