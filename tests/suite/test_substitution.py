from urllib.parse import quote, unquote

from hypothesis import given
from hypothesis import strategies as st

from tui_eval.model.substitution import literal, placeholders, substitute, substitute_some

TEXT = st.lists(
    st.sampled_from(["$", "{", "}", "${", "$${", "${a}", "${b}", "a", " ", "\\1", "\n", "焦"])
).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES)
def test_a_literal_stands_for_exactly_its_value(value):
    assert list(placeholders(literal(value))) == []
    assert substitute(literal(value), {}) == value
    assert substitute_some(literal(value), {"a": "filled"}) == literal(value)


@given(TEXT, TEXT, TEXT)
def test_inserted_text_is_never_read_again(around, a, b):
    template = literal(around) + "<${a}${b}>" + literal(around)
    assert substitute(template, {"a": a, "b": b}) == f"{around}<{a}{b}>{around}"


@given(VALUES)
def test_a_lone_placeholder_takes_the_value_as_it_is(value):
    assert substitute({"key": ["${a}"]}, {"a": value, "b": "filled"}) == {"key": [value]}


@given(TEXT, TEXT)
def test_a_literal_inserted_early_survives_the_later_filling(a, b):
    template = substitute_some("<${a}|${b}>", {"a": literal(a)})
    assert substitute(template, {"b": b}) == f"<{a}|{b}>"


@given(TEXT)
def test_only_inserted_text_is_quoted(text):
    start, inserted = substitute("a b?${a}", {"a": text}, quote).split("?")
    assert (start, unquote(inserted), " " in inserted) == ("a b", text, False)
