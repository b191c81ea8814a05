import random

import pytest

from tui_eval.checks.search import find_text


@pytest.mark.parametrize(
    ("wanted", "text", "excerpt"),
    [
        ("yes", "Yes, it is.", "Yes"),
        ("refund", "It was Refunded.", "Refund"),
        ("available", "Once unavailable, now _available_.", "available"),
        ("on hold", "It is **On**\n  hold.", "On**\n  hold"),
        ("strasse", "Die Straße ist zu.", "Straße"),
        ("30 days", "within *30* days", "*30* days"),
        ("stock", "It is in-stock.", "stock"),
        ("OK", "Status: OK", "OK"),
        ("done", "✔️Done", "Done"),
        ("kg", "5kg", "kg"),
        ("don't", "I don\u2019t know.", "don\u2019t"),
        ("**", "It is **late**.", "**"),
        ("库存", "当前库存充足", "库存"),
        ("在庫", "現在の在庫は", "在庫"),
        ("สินค้า", "มีสินค้าในคลัง", "สินค้า"),
        ("lime", "库存lime充足", "lime"),
        ("1250", "We have 1250.", "1250"),
        ("1250", "It costs **$1,250.00**, net.", "1,250.00"),
        ("1,250", "1250t", "1250"),
        ("$1250", "It costs $1,250.", "$1,250"),
        ("1250 t", "Il reste 1 250 t.", "1 250 t"),
        ("1250", "1\u202f250", "1\u202f250"),
        ("1250.5", "1.250,50 €", "1.250,50"),
        ("12.5", "12,5 kg", "12,5"),
        ("125000", "₹1,25,000", "1,25,000"),
        ("1250", "USD1250", "1250"),
        ("1250", "共1250吨", "1250"),
        ("共1250吨", "共 1,250 吨", "共 1,250 吨"),
        ("200", "库存100\uff0c200吨已发", "200"),
        ("1250", "\uff11\uff0c\uff12\uff15\uff10円", "\uff11\uff0c\uff12\uff15\uff10"),
        ("1250", "ราคา๑๒๕๐บาท", "๑๒๕๐"),
        ("1250", "1250¹", "1250"),
        ("1250", "Stock:\n- 1250 t", "1250"),
        ("20", "10-20 days", "20"),
        ("20", "10%\u201320%", "20"),
        ("20", "10吨-20吨", "20"),
        ("-5", "温度-5度", "-5"),
        ("-5", "It is \u22125.0", "\u22125.0"),
        ("12%", "12.0 %", "12.0 %"),
        ("0.5", "about .50", ".50"),
        ("2", "1,2,3", "2"),
        ("1,2", "1,2,3", "1,2"),
        ("2027-01-04", "At 2027-01-04T09:30:00Z", "2027-01-04"),
        ("9:30", "At 2027-01-04T09:30:00Z", "09:30"),
        ("2027", "04.01.2027", "2027"),
        ("250", "A100 250 t", "250"),
        ("A100", "Order A100.", "A100"),
        ("3.10", "v3.10", "3.10"),
        ("10.0.0.1", "at 10.0.0.1.", "10.0.0.1"),
        ("3", "3. That is all.", "3"),
        ("2. Stir", "1. Pour\n2. Stir", "2. Stir"),
    ],
)
def test_what_a_reader_would_find(wanted, text, excerpt):
    assert find_text(wanted, text) == excerpt


@pytest.mark.parametrize(
    ("wanted", "text"),
    [
        ("available", "Lime is unavailable."),
        ("available", "un**available**"),
        ("доступен", "недоступен"),
        ("가능", "불가능합니다"),
        ("refundable", "Non-refundable"),
        ("A100", "A100B"),
        ("12", "1*2"),
        ("OK", "ok"),
        ("\n", "one line"),
        *[
            ("1250", text)
            for text in (
                "11250",
                "库存为负1250吨",
                "1250.5",
                "-1250",
                "\u22121250",
                "-$1,250",
                "0.1250",
                "1.250",
            )
        ],
        *[("250", text) for text in ("1,250", "250,000", "1 250", "250 000", "1\u00a0250", "1'250")],
        ("5", "15"),
        ("5", "up .5"),
        ("-20", "10-20"),
        ("5%", "2.5%"),
        ("102", "10²"),
        ("007", "7"),
        ("100", "Order A100"),
        ("A100", "A1000"),
        ("A100", "BA100"),
        ("A-100", "A-1000"),
        ("v1.1", "v1.10"),
        ("1.2", "1.2.3"),
        ("2027-01-04", "2027-01-14"),
        ("2", "1. Pour\n2. Stir"),
    ],
)
def test_what_only_looks_alike(wanted, text):
    assert find_text(wanted, text) is None


def test_inside_words_finds_any_word_but_only_whole_numbers():
    assert find_text("error", "ValueError", inside_words=True) == "Error"
    assert find_text("5", "15", inside_words=True) is None


def test_any_text_is_found_in_itself():
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices("0019 ,.-'$:*`\\\naAß吨\uff0c\u00a0²", k=chance.randint(1, 9)))
        assert find_text(text, text) is not None, repr(text)


@pytest.mark.parametrize("filler", ["**Die Straße**  ist ﬁn.\n\n", "库存\uff0c**充足**。", "`1` \u200b"])
def test_the_excerpt_is_exact_wherever_it_stands_in_a_long_text(filler):
    for gap in range(1980, 2010):
        text = f"{(filler * 500)[:gap]} It is **On**\n  hold. {filler * 500}"
        assert find_text("on hold", text) == "On**\n  hold"
    assert find_text("1250 t", f"{filler * 2000} and 1,250 **t** more") == "1,250 **t"


@pytest.mark.parametrize(
    ("text", "excerpt"),
    [
        ("It arrives on January 9, 2027.", "January 9, 2027"),
        ("By the **9th of January**.", "9th of January"),
        ("Sat, 09 Jan 2027", "09 Jan 2027"),
        ("Jan. 9", "Jan. 9"),
        ("January 9, 2026", None),
        ("January 19, or 29 January", None),
        ("June 9, 2027", None),
    ],
)
def test_an_iso_date_is_found_with_its_months_name(text, excerpt):
    assert find_text("2027-01-09", text) == excerpt


def test_the_numbering_of_a_chinese_list_is_no_number():
    assert find_text("2", "1、先入库\n2、再出库") is None
    assert find_text("2", "2、3号炉") == "2"
