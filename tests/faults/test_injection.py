import os

from tests.faults.injection import fault_of, inject, scenario

SIZE = int(os.environ.get("TUI_EVAL_FAULT_CASES", 480))


def test_every_case_ends_as_its_fault_calls_for(project, server, agent, judges):
    inject(server)
    cases = project.run(*map(scenario, range(SIZE)), flags=["--concurrency", 32]).report["cases"]
    ended = [
        (case["outcome"], case["blame"], case["rootCauses"][0]["code"] if case["rootCauses"] else None)
        for case in cases
    ]
    assert len(ended) == SIZE
    assert {number: found for number, found in enumerate(ended) if found != fault_of(number)[2]} == {}
