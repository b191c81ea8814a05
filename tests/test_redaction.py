import pytest

from tui_eval.model.trace import ToolExecution
from tui_eval.redaction import Masker

KEYS = frozenset({"phone", "apikey"})


def masked(data):
    return Masker().learning(KEYS, data).mask(data)


def test_equal_values_stay_equal_and_different_ones_differ():
    a, b, c = (
        each["phone"]
        for each in masked([{"phone": "555-0100"}, {"phone": "555-0101"}, {"phone": "555-0100"}])
    )
    assert a == c != b
    assert "555" not in a + b


@pytest.mark.parametrize(
    "elsewhere",
    ["call 13800138000 now", "电话１３８００１３８０００", 13800138000, {"13800138000": 1}, ["13800138000"]],
)
def test_a_value_is_masked_wherever_it_recurs(elsewhere):
    assert not any(
        digits in str(masked([{"phone": 13800138000}, elsewhere])) for digits in ("1380", "１３８０")
    )


@pytest.mark.parametrize(
    "text", ['{"api_key": "sk-abc123"}', r"{\"apiKey\":\"sk-abc123\"}", "API-Key: sk-abc123, retry"]
)
def test_a_labelled_value_inside_text(text):
    assert "abc123" not in masked([text])[0]


def test_ordinary_text_and_counts_survive():
    data = [{"phone": 5}, {"count": 5}, "5 batches", "Your phone: please update it"]
    assert masked(data)[1:] == data[1:]


@pytest.mark.parametrize(
    "echo", ['bad p@ss/wörd"1', "?p=p%40ss%2Fw%C3%B6rd%221", r'{"p": "p@ss/w\u00f6rd\"1"}']
)
def test_a_secret_in_the_forms_that_servers_echo(echo):
    assert "[masked:secret]" in Masker(['p@ss/wörd"1']).mask(echo)


def test_a_secret_is_masked_before_a_message_is_cut():
    assert "sk-" not in Masker(["sk-0123456789abcdef"]).message("x" * 40 + " sk-0123456789abcdef", limit=48)


def test_a_secret_that_is_one_of_our_own_words_leaves_the_record_readable():
    call = Masker(["error"]).mask(ToolExecution(call_id="1", name="a", status="error", result="an error"))
    assert (call.status, call.result) == ("error", "an [masked:secret]")
