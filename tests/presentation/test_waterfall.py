"""Steps placed on their turn's clock."""

from tui_eval.model.trace import CallStep, ModelReply, ToolExecution, Turn
from tui_eval.presentation.waterfall import agent_time, seconds_by_step, slowest_in_words, waterfall


def call(number, name, start, end, **more):
    return ToolExecution(
        call_id=name, name=name, status="success", number=number, start=start, end=end, **more
    )


def test_a_turn_without_its_own_time_lasts_from_its_first_step_to_its_last():
    steps = (
        ModelReply(number=1, start=100, end=102),
        CallStep(number=2),
        ModelReply(number=3, start=118, end=120),
    )
    turns = waterfall([Turn(user="q", steps=steps, tool_executions=(call(2, "run_sql", 102, 118),))])

    assert [turns[0].bar(step) for step in turns[0].steps] == [(0, 0.1), (0.1, 0.8), (0.9, 0.1)]
    assert agent_time(turns) == 20
    assert slowest_in_words(turns) == "run_sql, 16s of 20s in turn 1"
    assert seconds_by_step(turns) == {("model", "model"): 4, ("tool", "run_sql"): 16}


def test_a_wrapper_is_not_slower_than_the_call_that_it_waited_for():
    turn = Turn(
        user="q",
        steps=(CallStep(number=1), CallStep(number=2)),
        wrappers=(call(1, "code", 0, 9),),
        tool_executions=(call(2, "search", 1, 8, wrapper_id="code"),),
    )
    assert slowest_in_words(waterfall([turn])) == "search, 7.0s of 9.0s in turn 1"


def test_times_that_are_missing_or_backwards_are_unknown():
    steps = (ModelReply(number=1, start=5, end=4), ModelReply(number=2, start=6))
    turns = waterfall([Turn(user="q", steps=steps)])

    assert [step.seconds for step in turns[0].steps] == [None, None]
    assert (agent_time(turns), slowest_in_words(turns)) == (None, None)


def test_a_wrapper_stands_for_nested_calls_that_were_not_timed():
    turn = Turn(
        user="q",
        steps=(CallStep(number=1), CallStep(number=2)),
        wrappers=(call(1, "code", 0, 9),),
        tool_executions=(call(2, "search", None, None, wrapper_id="code"),),
    )
    assert slowest_in_words(waterfall([turn])) == "code, 9.0s of 9.0s in turn 1"
