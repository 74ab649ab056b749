from decimal import Decimal

import pytest
import stopwordsiso
from hypothesis import given, settings
from hypothesis import strategies as st

from definable_research.core.language import language
from definable_research.core.quantities import find_quantities


def only(text, code="en"):
    (quantity,) = find_quantities(text, language(code))
    return quantity


@pytest.mark.parametrize(
    ("code", "text", "value", "unit"),
    [
        ("en", "about 2 billion people", "2e9", ""),
        ("en", "2,000 million", "2e9", ""),
        ("en", "two hundred thousand", "2e5", ""),
        ("en", "one million", "1e6", ""),
        ("en", "Twenty-one came.", "21", ""),
        ("en", "It cost $1.5bn.", "1.5e9", "$"),
        ("en", "£5m", "5e6", "£"),
        ("en", "5m tall", "5", ""),
        ("en", "5 km", "5", ""),
        ("en", "12.5 per cent", "12.5", "%"),
        ("en", "1,234,567.89", "1234567.89", ""),
        ("en", "12,34,567", "1234567", ""),
        ("en", "1.200", "1.2", ""),
        ("en", "p < .05", "0.05", ""),
        ("en", "fell to −5 degrees", "-5", ""),
        ("en", "COVID-19", "19", ""),
        ("de", "1.200 Leute", "1200", ""),
        ("de", "0.125", "0.125", ""),
        ("de", "1,5 Milliarden €", "1.5e9", "€"),
        ("de", "2 Billionen", "2e12", ""),
        ("de", "3 Mio. Leute", "3e6", ""),
        ("ru", "1\xa0200 человек", "1200", ""),
        ("ru", "пять миллионов", "5e6", ""),
        ("ru", "4,2 млрд", "4.2e9", ""),
        ("ar", "٤٫٢ مليار", "4.2e9", ""),
        ("ar", "٥٠٪", "50", "%"),
        ("zh", "收入为42亿元", "4.2e9", ""),
        ("zh", "四十二亿元", "4.2e9", ""),
        ("zh", "两千万人", "2e7", ""),
        ("zh", "1.5万亿元", "1.5e12", ""),
        ("ja", "人口は1億2000万人", "1.2e8", ""),
        ("ja", "１２０人", "120", ""),
    ],
)
def test_amounts(code, text, value, unit):
    quantity = only(text, code)
    assert (quantity.value, quantity.unit) == (Decimal(value), unit)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "March 5, 2024"),
        ("en", "5th of Mar. 2024"),
        ("en", "2024-03-05"),
        ("de", "5. März 2024"),
        ("de", "05.03.2024"),
        ("ru", "5 марта 2024"),
        ("ar", "5 مارس 2024"),
        ("zh", "2024年3月5日"),
    ],
)
def test_dates(code, text):
    assert only(text, code).date == (2024, 3, 5)


@pytest.mark.parametrize("text", ["the A380", "one of them", "it may rain", "tension", ""])
def test_what_is_no_quantity(text):
    assert find_quantities(text, language("en")) == []


@pytest.mark.parametrize("text", ["3.11.2", "05:25", "3/5/2024", "9" * 10_000])
def test_what_cannot_be_measured_is_kept_as_written(text):
    assert (only(text).key, only(text).value) == (text, None)


@pytest.mark.parametrize(
    ("rough", "exact", "covered"),
    [
        ("2 billion", "2.04 billion", True),
        ("2.04 billion", "2 billion", False),
        ("2 billion", "2.4 billion", False),
        ("12%", "12.3%", True),
        ("30", "31", False),
        ("$5", "€5", False),
        ("1990", "May 1990", True),
        ("May 1990", "1990", False),
        ("2000", "2001", False),
    ],
)
def test_covers(rough, exact, covered):
    assert only(rough).covers(only(exact)) is covered


def test_digits_are_read_in_every_language():
    assert {only("410", code).value for code in stopwordsiso.langs()} == {410}


PIECES = [*"0129٣７.,:/- $%年月十万亿两二²İ", "May", "one", "million", "1990", "m", "th"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), st.sampled_from(["en", "de", "zh", "ja", "ar"]))
def test_any_text_gives_ordered_spans_of_itself(text, code):
    position = 0
    for quantity in find_quantities(text, language(code)):
        assert position <= quantity.start < quantity.end
        assert text[quantity.start : quantity.end] == quantity.text
        position = quantity.end
