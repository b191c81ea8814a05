import json

import jsonschema
from hypothesis import given
from hypothesis import strategies as st

from tui_eval.judging.prompt import InvalidGradesError, Prompt
from tui_eval.model.rubric import Rubric

PROMPT = Prompt(Rubric(name="r", version="1", metrics={"语气": {"weight": 1, "description": "Polite?"}}))
PLACES = [(), ("metrics",), ("metrics", "语气")]
KEYS = ["schemaVersion", "metrics", "语气", "reason", "grade", "evidenceRefs", "extra"]
GONE = object()
VALUES = [GONE, None, 1, True, "1", "2", "BAD", [], ["answer"], [1], {}]


@given(st.sampled_from(PLACES), st.sampled_from(KEYS), st.sampled_from(VALUES))
def test_a_reply_is_accepted_exactly_when_it_fits_the_schema_that_was_sent(place, key, value):
    part = reply = {
        "schemaVersion": "1",
        "metrics": {"语气": {"reason": "", "grade": "GOOD", "evidenceRefs": []}},
    }
    for name in place:
        part = part[name]
    part.pop(key, None) if value is GONE else part.update({key: value})
    try:
        accepted = bool(PROMPT.read_grades(json.dumps(reply), {}))
    except InvalidGradesError:
        accepted = False
    assert accepted == jsonschema.Draft202012Validator(PROMPT.schema).is_valid(reply)
