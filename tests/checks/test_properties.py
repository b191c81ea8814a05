"""Checks against definitions that are too slow to use, but plainly right."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from tui_eval.checks.hidden_values import HiddenValues
from tui_eval.checks.leaks import check_leaks
from tui_eval.checks.sequences import follows
from tui_eval.model.config import Config
from tui_eval.model.fields import FieldClasses
from tui_eval.model.trace import ToolExecution, Turn

CALLS = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([1, 2])), max_size=5)
WANTED = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([1, 2, None])), max_size=4)


def fits(want, call):
    return want[0] == call[0] and want[1] in (None, call[1])


@given(WANTED, CALLS)
def test_each_mode_is_its_definition(wanted, calls):
    def any_of(arrangements):
        return any(all(map(fits, wanted, each)) for each in arrangements(calls, len(wanted)))

    defined = {
        "none": not calls,
        "exact": len(wanted) == len(calls) and any_of(itertools.combinations),
        "subsequence": any_of(itertools.combinations),
        "contains": any_of(itertools.permutations),
        "set": any_of(itertools.permutations) and {name for name, _ in calls} <= {name for name, _ in wanted},
    }
    assert {
        mode: follows(mode, wanted, calls, fits, lambda a, b: a[0] == b[0]) for mode in defined
    } == defined


VALUES = st.from_regex(r"[A-Z0-9]{2,4}-?[A-Z0-9]{4,8}", fullmatch=True)
AROUND = st.text("炉次为。 ,(`*\n", max_size=6)
HIDING = FieldClasses(Config(leakage_policies={"p": {"fields": {"planId": "INTERNAL"}}}), ["p"])


def leaks(answer, result, user="q"):
    call = ToolExecution(call_id="1", name="t", status="success", result=result)
    return [
        check.status
        for check in check_leaks(
            [Turn(user=user, answer=answer, tool_executions=(call,))], HiddenValues(HIDING), []
        )
    ] == ["failed"]


def widened(text):
    return "".join(chr(ord(character) + 0xFEE0) for character in text)


@given(VALUES, AROUND, AROUND, st.sampled_from([str, widened, "\u200b".join]))
def test_a_hidden_value_leaks_however_it_is_written_unless_it_is_known(value, before, after, written):
    answer, hidden = before + written(value) + after, {"rows": [{"planId": value}]}
    assert leaks(answer, hidden)
    assert leaks(before + written("planId") + after, {})
    assert not leaks(answer, hidden, user=f"about {value}")
    assert not leaks(answer, hidden | {"label": value})
    assert not leaks(f"{before}{value}X{after}", hidden)
