import pytest

from tui_eval.privacy.finder import Finder


def found(value, text):
    finder = Finder()
    finder.add(value, None)
    return bool(finder.find(text))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("4155550134", "Call (415) 555-0134."),
        ("4155550134", "Call +1 415.555.0134"),
        ("4155550134", "tel:+14155550134"),
        ("+14155550135", "Call 415-555-0135."),
        ("14155550135", "Call 415-555-0135."),
        ("+44 20 7946 0958", "020 7946 0958"),
        ("020 7946 0958", "+44 (0)20 7946 0958"),
        ("020 7946 0958", "+442079460958"),
        ("13800138000", "电话+86 １３８ ００１３ ８０００。"),
        ("13800138000", "13900139000,13800138000"),
        ("13800138000", "**138**-0013-8000"),
        ("Ann.Lee@example.com", "Write to ann.lee@example.com."),
        ("ann@example.com", "/users?mail=ann%40example.com"),
        ("GB82WEST12345698765432", "gb82 west 1234 5698 7654 32"),
        ("12 Elm Street", "12, ELM STREET"),
        ("José Núñez", "Jose Nunez"),
        ("张三", "联系人是张三。"),
        ("张三", r'{"name": "\u5f20\u4e09"}'),
        ("87500", "Bob earns $87,500 a year."),
        ("87500", "87.500,00 €"),
        ("87500", "USD87500.00"),
        ("87500", "Bob,87500,2020"),
        ("$87,500.00", "87500"),
        ("1250.5", "¥1,250.50"),
        ("1250000", "1,250,000.00"),
        ("1250", "Your PIN is 1250."),
        ("1250", "1-2-5-0"),
        ("1250", "共1250元"),
        ("0042", "code 0042"),
        ("1984-03-17", "Born on 17 March 1984."),
        ("1984-03-17", "Mar. 17th, 1984"),
        ("1984-03-17", "17/03/1984"),
        ("1984-03-17", "3/17/1984"),
        ("1984-03-17", "19840317"),
        ("1984-03-17", "1984-03-17T00:00:00Z"),
        ("1984-03-17", "生日是1984年3月17日"),
        ("1984-03-17T00:00:00Z", "1984-03-17"),
        ("1984-03-17T00:00:00Z", "It is 1984-03-17T00:00:00Z."),
        ("17.03.1984", "the 17th of March 1984"),
        ("p@$$", "it is p@$$."),
        ("sk_live_K1212", r"first line\nsk_live_K1212"),
    ],
)
def test_a_reworded_value_is_found(value, text):
    assert found(value, text)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("1250", "It costs 12.50"),
        ("1250", "at 12:50"),
        ("1984-03-17", "17 March 2027"),
        ("1984-03-07", "17 March 1984"),
        ("1984-03-17", "It costs 1,731,984"),
        ("1984-01-12", "11/2/1984"),
        ("1250", "11250 or 12500"),
        ("1250", "1250.5 or 0.1250"),
        ("1250", "1,250,000"),
        ("1250", "order A1250"),
        ("1250", "items 12, 50"),
        ("2026", "on 2026-08-18"),
        ("12.50", "1250"),
        ("125000", "1,125,000"),
        ("1250000", "1,250,000,000"),
        ("13800138000", "138001380001"),
        ("13800138000", "9913800138000"),
        ("notable", "I am not able to"),
        ("Anna", "Savannah and Annabel"),
        ("phone", "[masked:phone#1]"),
    ],
)
def test_only_a_whole_token_is_found(value, text):
    assert not found(value, text)


def test_values_may_be_added_between_searches():
    finder = Finder()
    for number in range(100):
        finder.add(f"id-{number}-x", number)
        assert sorted(hit.payload for hit in finder.find(f"id-0-x, id-{number}-x")) == [0, number]
