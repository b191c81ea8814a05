from tests.support.gateway import said, used
from tests.support.server import in_turn
from tests.support.transcripts import reply

ONE_BY_ONE = ["--concurrency", 1]


def case(question, **more):
    return {"id": question, "query": question, "expects": {"answer": {"contains": "Fine"}}, **more}


def asked(server):
    questions = [request.body["message"] for request in server.to("/chat")]
    server.seen.clear()
    return questions


def test_one_broken_tool_of_ten_is_found_among_the_first_twenty_of_200_cases(project, gateway):
    started = []

    def answer(question, tool):
        def respond(request):
            started.append(question)
            return [said("I cannot.")] if tool == "tool9" else [*used(tool), said("Fine.")]

        return respond

    tools = {f"q{number}": f"tool{number // 20}" for number in range(200)}
    for question, tool in tools.items():
        gateway.script[question] = answer(question, tool)
    result = project.run(*(case(question, expects={"tools": [tool]}) for question, tool in tools.items()))
    assert "FAIL" in [result.outcomes[question] for question in started[:20]]
    assert list(result.outcomes.values()).count("FAIL") == 20
    assert list(result.outcomes) == list(tools)


def test_recent_failures_start_first_and_then_the_riskiest(project, agent, server):
    agent["plain"] = in_turn(reply("Broken."), reply("Fine."))
    project.run(case("low", risk="LOW"), case("plain"), case("high", risk="HIGH"), flags=ONE_BY_ONE)
    assert asked(server) == ["high", "plain", "low"]
    project.run(flags=ONE_BY_ONE)
    assert asked(server) == ["plain", "high", "low"]


def test_writes_run_last_and_in_the_suites_order(project, agent, server):
    project.config["targets"]["agent"]["sandbox"] = True
    project.config["tools"] = {"create": {"effect": "write"}, "cancel": {"effect": "write"}}
    project.run(
        case("create", expects={"tools": ["create"]}),
        case("cancel", expects={"tools": ["cancel"]}, risk="HIGH"),
        case("read", risk="LOW"),
    )
    assert asked(server) == ["read", "create", "cancel"]


def test_fail_fast_stops_at_block_and_resume_does_the_rest(project, agent, server):
    agent["b"] = reply("Broken.")
    result = project.run(*map(case, "abcd"), flags=[*ONE_BY_ONE, "--fail-fast"])
    assert (result.code, asked(server)) == (1, ["a", "b"])
    assert "--fail-fast" in result.out
    assert (project.verdict("resume").code, asked(server)) == (1, ["c", "d"])


def test_fail_fast_goes_on_past_a_failure_that_the_gate_allows(project, agent, server):
    agent["a"] = reply("Broken.")
    project.config["gate"] = {"risk": {"LOW": {"min_pass_rate": 0.5}}}
    cases = (case(question, risk="LOW") for question in "abc")
    assert project.run(*cases, flags=[*ONE_BY_ONE, "--fail-fast"]).code == 0
    assert asked(server) == ["a", "b", "c"]


def test_fail_fast_waits_for_the_trials_that_may_still_pass_a_case(project, agent):
    agent["a"] = in_turn(reply("Broken."), reply("Fine."))
    result = project.run(case("a", repeat=3, pass_at_least=2), case("b"), flags=[*ONE_BY_ONE, "--fail-fast"])
    assert result.code == 0
