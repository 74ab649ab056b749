import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from definable_research.core.language import language
from definable_research.engine.claims import compare, read_claim

UNRULED = ("doubtful", "distinct")
PLANT = "The new plant will employ {} people by the end of next year, the company said in a statement."


def verdict(a, b, code="en", titles=("", "")):
    first, second = (read_claim(text, language(code), title) for text, title in zip((a, b), titles, strict=True))
    result = compare(first, second)
    assert compare(second, first).relation == result.relation
    assert 0 <= result.closeness <= 1
    return result


@pytest.mark.parametrize(
    ("code", "a", "b"),
    [
        ("en", "The drug is approved.", "The drug is not approved."),
        ("en", "SQLite supports stored procedures.", "SQLite doesn’t support stored procedures."),
        ("en", "Guests can edit pages.", "Guests cannot edit pages."),
        ("de", "Das Medikament ist zugelassen.", "Das Medikament ist nicht zugelassen."),
        ("de", "Die Stadt hat einen Bahnhof.", "Die Stadt hat keinen Bahnhof."),
        ("ru", "Препарат одобрен.", "Препарат не одобрен."),
        ("ar", "الدواء معتمد في مصر.", "الدواء غير معتمد في مصر."),
        ("zh", "该药物已获批准。", "该药物未获批准。"),
        ("ja", "この薬は承認されている。", "この薬は承認されていない。"),
    ],
)
def test_a_denial_is_a_conflict(code, a, b):
    assert verdict(a, b, code).relation == "conflict"


@pytest.mark.parametrize(
    ("code", "frame", "x", "y"),
    [
        ("en", PLANT, "410", "290"),
        ("en", "The dose is {} mg.", "1.5", "15"),
        ("en", "The low was {} degrees.", "-5", "5"),
        ("en", "The crash injured {} people.", "four", "eight"),
        ("en", "Acme was founded in {}.", "1990", "1991"),
        ("en", "Acme had {} staff in 2022.", "900", "1,200"),
        ("en", "Plan: Pro | Price: {}", "$20", "$22"),
        ("zh", "公司收入为{}元。", "42亿", "51亿"),
        ("ja", "売上高は{}円だった。", "42億", "51億"),
        ("de", "Die Brücke wurde am {} eröffnet.", "5. März 1990", "5. Juli 1990"),
        ("ru", "Выручка составила {} рублей.", "4,2 млрд", "5,1 млрд"),
        ("ar", "بلغ عدد السكان {} نسمة.", "٤١٠", "٢٩٠"),
    ],
)
def test_one_differing_value_is_a_conflict(code, frame, x, y):
    assert verdict(frame.format(x), frame.format(y), code)[:2] == ("conflict", f"{x} against {y}")


def test_a_date_conflicts_with_a_sentence_that_tells_more():
    short = "Ada Quill was born in 1956."
    assert verdict(short, "Ada Quill (born June 10, 1945) is a lawyer.").reason == "1956 against June 10, 1945"
    assert verdict(short, "Ada Quill, born in Leeds, retired in 1999.").relation == "doubtful"


@pytest.mark.parametrize(
    ("code", "a", "b"),
    [
        ("en", "Sales reached 2 billion.", "Sales reached 2,000 million."),
        ("en", "It opened on May 3, 2020.", "It opened on 3 May 2020"),
        ("en", "LONDON (Reuters) - Prices rose 5 percent.", "Prices rose 5%.[12]"),
        ("en", "It isn't “ready”.", 'It is not "ready".'),
        ("zh", "公司收入为20亿元。", "公司收入为二十亿元。"),
        ("de", "Der Umsatz betrug 2 Milliarden Euro.", "Der Umsatz betrug 2.000 Millionen Euro."),
    ],
)
def test_one_fact_written_two_ways_merges(code, a, b):
    assert verdict(a, b, code).relation == "same"


@pytest.mark.parametrize(
    ("code", "a", "b"),
    [
        ("en", "Acme had 900 staff in 2022.", "Acme had 1,200 staff in 2024."),
        ("en", "Acme had 900 staff in 2022.", "Acme had 900 staff in 2024."),
        ("zh", "2022年公司有900名员工。", "2024年公司有1200名员工。"),
        ("en", "Acme's revenue was $4 billion.", "Globex's revenue was $7 billion."),
        ("en", "Rebecca is a 1940 film.", "Predator is a 1987 film."),
        ("en", "Plan: Pro | Price: $20", "Plan: Team | Price: $50"),
        ("en", "Seats: 5 | Price: $20", "Seats: 50 | Price: $20"),
        ("en", "Apollo 11 landed on the Moon.", "Apollo 12 landed on the Moon."),
        ("de", "Apollo 11 landete auf dem Mond.", "Apollo 12 landete auf dem Mond."),
        ("en", "The 5th season aired on Fox.", "The 6th season aired on Fox."),
        ("en", "The 1998 World Cup was won by France.", "The 2018 World Cup was won by France."),
        ("en", "More than 400 people came.", "More than 300 people came."),
        ("en", "Sales reached 2 billion.", "Sales reached 2.04 billion."),
        ("en", "The trail is 16 km long.", "The trail is 10 miles long."),
        ("en", "The ticket costs $20.", "The ticket costs €18."),
        ("en", "Acme bought Globex.", "Globex bought Acme."),
        ("en", "It is written in C++.", "It is written in C#."),
        ("en", "The check passes if x != y.", "The check passes if x = y."),
        ("en", "Pass -v to the tool.", "Pass -V to the tool."),
        ("en", "The link carries 10 Mb a second.", "The link carries 10 MB a second."),
        ("en", "The drug is approved.", "The drug is approved?"),
        ("en", "The drug was approved.", "The drug is not approved."),
        ("ja", "会員は登録する。", "会員は登録しなければならない。"),
        ("fr", "Le médicament est approuvé.", "Le médicament n'est pas approuvé."),
        ("tr", "İlaç onaylandı.", "İlaç onaylanmadı."),
    ],
)
def test_code_neither_merges_nor_flags(code, a, b):
    assert verdict(a, b, code).relation in UNRULED


@pytest.mark.parametrize(
    ("code", "titles", "frame"),
    [
        ("en", ("Manvel, Texas", "Manvel, North Dakota"), "The population was {}."),
        ("en", ("Paris", "Paris, Texas"), "Paris has {} schools."),
        ("en", ("Friend, Nebraska", "Panora, Iowa"), "Hispanic or Latino of any race were {} of the residents."),
        ("en", ("Adorf", "Zell"), "According to the United States Census Bureau, the city has an area of {} acres."),
        ("en", ("Limits - PostgreSQL", "Limits - SQLite"), "The maximum number of columns in a table is {}."),
        ("en", ("How to tune PostgreSQL on Linux", "How to tune MySQL on Linux"), "The default limit is {}."),
        ("en", ("Pricing | Acme", "Pricing | Globex"), "Plan: Pro | Price: ${}"),
        ("en", ("Acme > Cloud", "Acme > Desktop"), "It costs ${}."),
        ("en", ("Cat", "Dog"), "It has {} bones, most of which are in the spine, the tail and the paws."),
        ("en", ("1992 Copa Libertadores", "1993 Copa Libertadores"), "São Paulo scored {} goals."),
        ("de", ("Adorf", "Zell"), "Die Gemeinde hat {} Einwohner."),
        ("ru", ("Ивановка", "Петровка"), "Население составляет {} человек."),
        ("zh", ("李家村", "王家村"), "全村共有人口{}人。"),
    ],
)
def test_template_sentences_about_different_things_stay_apart(code, titles, frame):
    for other in (410, 290):
        assert verdict(frame.format(410), frame.format(other), code, titles).relation in UNRULED


@pytest.mark.parametrize(
    ("code", "titles", "frame"),
    [
        ("en", ("Manvel - Wikipedia", "Manvel | Britannica"), "The population was {}."),
        ("en", ("Acme to open a plant in Ohio", "Ohio wins hundreds of factory jobs"), PLANT),
        ("en", ("Quake kills hundreds in Nepal", "Nepal earthquake toll rises"), "The earthquake killed {} people."),
        ("en", ("Eiffel Tower", "Paris"), "The Eiffel Tower is {} metres tall."),
        ("en", ("Reuters", "BBC News"), "Acme Robotics will cut {} jobs."),
        ("en", ("Page 1", "Page 2"), PLANT),
        ("en", ("", "Acme to open a plant in Ohio"), PLANT),
        ("zh", ("李家村", "河北的村庄"), "李家村共有人口{}人。"),
        ("zh", ("华星公司发布年度财报收入大增", "财报显示华星公司去年业绩创新高"), "华星公司去年的收入为{}亿元。"),
    ],
)
def test_other_titles_for_one_thing_hide_neither_copy_nor_conflict(code, titles, frame):
    assert verdict(frame.format(410), frame.format(410), code, titles).relation == "same"
    assert verdict(frame.format(410), frame.format(290), code, titles).relation == "conflict"


def test_a_wire_sentence_merges_under_unrelated_headlines():
    titles = ("Acme bets big on electric trucks", "Good news at last for Ohio workers")
    assert verdict(PLANT.format(410), PLANT.format(410), titles=titles).relation == "same"


@pytest.mark.parametrize(
    ("titles", "frame", "x", "y"),
    [
        (("50 franc note", "100 franc note"), "The {} franc note is printed on cotton paper in Zurich.", 50, 100),
        (
            ("Royal tour ends early in Kenya", "Royal tour draws crowds in Kenya"),
            "The tour news of {}.",
            "May 3",
            "May 4",
        ),
        (("The Long Walk", "One More Day"), "The film was released in {} by Acme Pictures.", 1918, 1927),
    ],
)
def test_pages_in_a_series_do_not_conflict(titles, frame, x, y):
    assert verdict(frame.format(x), frame.format(y), titles=titles).relation in UNRULED


def test_closeness_puts_the_promising_pair_first():
    claim = "Marie Curie was born in Warsaw."
    near = verdict(claim, "Marie Curie was born in Krakow.")
    far = verdict(claim, "Marie Curie discovered polonium and radium with her husband.")
    assert near.relation == far.relation == "doubtful"
    assert near.closeness > far.closeness
    assert verdict(claim, "Bananas ripen quickly.").relation == "distinct"


def test_a_pronoun_is_weighed_against_the_name_it_stands_for():
    titles = ("Marie Curie", "Warsaw")
    assert verdict("She was born in 1867.", "Marie Curie was born in 1868.", titles=titles).relation == "doubtful"


PIECES = ["Acme", "A", "not", "in", "the", "1990", "410", "May 3", "$5", "|", "Plan:", "\0", "-", "(AP)", "未", "年"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join) | st.text()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["en", "de", "zh"]))
def test_any_text_equals_itself_and_order_does_not_matter(a, b, title, code):
    assert verdict(a, a, code, (title, title)).relation == "same"
    verdict(a, b, code, (title, ""))


@pytest.mark.parametrize("piece", ["word ", "1,", "1 ", "!", ".", "a", "[1]", "(", "十", "1万", "n't", "a'"])
def test_very_long_text_does_not_hang(piece):
    assert verdict(piece * 20_000 + "x", piece * 20_000 + "x").relation == "same"
