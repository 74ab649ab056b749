import pytest

from definable_research.core.language import language
from definable_research.reports.check import Checker, Support


def problems(sentence, fact, *, context="", question="", written="en", read="en"):
    return Checker({1: Support(fact, context, language(read))}, language(written), question).problems(sentence, [1])


SALES = "Norvolt sold 2.04 million batteries in Armenia on 21 April 2014."
FERRY = "The new ferry will carry 240 passengers and 30 cars."


@pytest.mark.parametrize(
    ("sentence", "fact"),
    [
        ("Norvolt sold about 2 million batteries in 2014.", SALES),
        ("On April 21, 2014, Norvolt's Armenian sales reached 2,040,000 batteries.", SALES),
        ("The plant has more than 600 staff.", "The plant employs 635 staff."),
        ("The UN opened an office there.", "The United Nations opened an office there."),
        ("The drug has no approval for children.", "The drug is not approved for children."),
        ("The library does not support threads.", "Threads are unsupported in the library."),
        ("The pump is quiet.", "The pump is quiet, but it is not cheap."),
        ("It is not only quiet but also a cheap pump.", "The pump is quiet and cheap."),
        ('Critics called it "a quiet … pump".', "Critics called it a quiet, cheap pump."),
        ("Hypothetically, the pump is quiet.", "The pump could be quiet."),
        ("The plant has more than 100 staff.", "The plant employs 635 staff."),
        ("The plant opened in the 1940s.", "The plant opened on 4 October 1941."),
        ("Afghan farmers grow wheat.", "Farmers in Afghanistan grow wheat."),
        ("The builder was G.A. Marlow.", "G. A. Marlow was the builder."),
        ("Norvolt Launches Quiet Pump Range", "Norvolt offers a range of quiet pumps."),
        ("It is not a pump by Norvolt Energy.", "It is a pump by Kestrel, not Norvolt Energy."),
        ("Two modes, FULL and RESTART, block readers.", "The FULL and RESTART modes block readers."),
        ("The pumps are made in the Netherlands.", "The pumps are made by a Dutch firm."),
        ("Norvolt sells pumps in the U.S.", "Norvolt sells pumps to American farms."),
        ("The kiln runs at 900 degrees Celsius.", "The kiln runs at 900°C."),
        ("The Department of Energy paid for the kiln.", "The DoE paid for the kiln."),
        ("The buoy records SST.", "The buoy records sea surface temperature."),
        ("Norvolt joined the Harbour Safety Organisation.", "Norvolt joined the Harbor Safety Organization."),
        ("The plant opened on 21 April 2014.", "The plant opened on 2014/04/21."),
        ("The plant was shut from 2019 to 2021.", "The plant was shut in 2019–21."),
        ("The plant was shut in 2019-20.", "The plant was shut in 2019/2020."),
        ("The plant grew in the 1990s.", "The plant grew in the '90s."),
        ("The above three pumps are quiet.", "These three pumps are quiet."),
        ("It is not clear whether the old pump leaks oil.", "It is not clear if the old pump leaks oil."),
        ("The pump never failed to start.", "The pump started every time."),
    ],
)
def test_faithful_rewording_passes(sentence, fact):
    assert problems(sentence, fact) == []


@pytest.mark.parametrize(
    ("sentence", "fact", "named"),
    [
        ("Norvolt sold 3 million batteries.", SALES, "3 million"),
        ("Norvolt sold 2.04 billion batteries.", SALES, "2.04 billion"),
        ("Norvolt sold batteries on 22 April 2014.", SALES, "22 April 2014"),
        ("Norvolt sold batteries in Georgia.", SALES, "Georgia"),
        ("Siemens sold batteries in Armenia.", SALES, "Siemens"),
        ("The plant is in Australia.", "The plant is in Austria.", "Australia"),
        ("Marie Curie won the prize.", "Pierre Curie won the prize.", "Marie Curie"),
        ("The file limit is 5 MB.", "The file limit is 5 GB.", '"5"'),
        ("The pump costs €40.", "The pump costs $40.", "€40"),
        ("The pump has four valves.", "The pump has three valves.", "four"),
        ("The plant has more than 700 staff.", "The plant employs 635 staff.", "700"),
        ("The plant has more than 100 robots.", "The plant employs 635 staff and has robots.", "100"),
        ("The plant opened in the 1950s.", "The plant opened in 1941.", "1950"),
        ("The plant is in North Korea.", "The plant is in Korea.", "North Korea"),
        ("Norvolt signed the contract.", "Norvolt refused to sign the contract.", "affirms"),
        ("Several (but all) pumps leak.", "Several (but not all) pumps leak.", "affirms"),
        ("Ten days later the old pump was not sold.", "Only ten days later the old pump was sold.", "denies"),
        ("The drug is approved for children.", "The drug is not approved for children.", "affirms"),
        ("The drug is approved for children.", "The drug is approved for adults, not for children.", "affirms"),
        ("The drug isn't approved for children.", "The drug is approved for children.", "denies"),
        ("The pump is not quiet.", "The pump is quiet, but it is not cheap.", "denies"),
        ('Critics called it "a superb pump".', "Critics called it a quiet pump.", "a superb pump"),
        ("Run `pump --force` to start the pump.", "Run pump --start to start the pump.", "pump --force"),
        ("The pump manual is at https://other.example/x", "The pump manual is online.", "other.example"),
        ("The plant is in New Mexico.", "The plant is in Mexico.", "New Mexico"),
        ("The plant is in Sweden.", "The plant is Swiss.", "Sweden"),
        ("The plant is in the United States.", "The plant is South American.", "United States"),
        ("The pump is sold in the US.", "The pump is sold at Union Station.", "US"),
        ("The CIA bought the cars.", "They bought the cars in Armenia.", "CIA"),
        ("The kiln emits CO2.", "The kiln emits carbon monoxide.", "CO2"),
        ("The kiln runs at 900 degrees Fahrenheit.", "The kiln runs at 900°C.", "Fahrenheit"),
        ("The plant opened in 2011.", "The plant opened in 2003-11.", "2011"),
        ("The plant grew in the 1980s.", "The plant grew in the '90s.", "1980"),
        ("The pump did not fail to start.", "The pump failed to start.", "affirms"),
        ("Glaciers are retreating across the mountains.", SALES, "too little"),
    ],
)
def test_an_error_is_caught_and_named(sentence, fact, named):
    assert named in " ".join(problems(sentence, fact))


def test_citations_must_exist():
    checker = Checker({1: Support(SALES, "", language("en"))}, language("en"))
    assert checker.problems(SALES, []) == ["it cites no fact"]
    assert checker.problems(SALES, [1, 330]) == ["there is no fact 330"]


def test_the_page_supplies_subject_and_year():
    sentence, fact = "Norvolt opened the plant on 21 April 2014.", "It opened the plant on 21 April."
    assert problems(sentence, fact, context="Norvolt news\n2014-05-01") == []
    assert len(problems(sentence, fact)) == 2


def test_the_question_supplies_its_subject_but_not_a_rival():
    question = "Compare React and Vue"
    assert (
        problems("Vue compiles templates ahead of time.", "It compiles templates ahead of time.", question=question)
        == []
    )
    assert problems("Vue renders components with JSX.", "React renders components with JSX.", question=question)


def test_a_surname_may_be_given_in_full_if_the_evidence_knows_one_bearer():
    def check(*others):
        facts = [Support(text, "", language("en")) for text in ("In 1911 Curie won the prize.", *others)]
        return Checker(dict(enumerate(facts)), language("en")).problems("In 1911 Marie Curie won the prize.", [0])

    assert check("Radium was found by Marie Curie.") == []
    assert check("Radium was found by Marie Curie and Pierre Curie.")
    assert check()


def test_a_full_name_may_have_three_words():
    texts = ("In 1911 Marlow won the prize.", "The pump was built by Ada Jane Marlow.")
    checker = Checker({n: Support(text, "", language("en")) for n, text in enumerate(texts)}, language("en"))
    assert checker.problems("In 1911 Ada Jane Marlow won the prize.", [0]) == []
    assert checker.problems("In 1911 Eva Jane Marlow won the prize.", [0])


def test_initials_in_another_script():
    fact = "Завод проверила Организация Объединённых Наций."
    assert problems("Завод проверила ООН.", fact, written="ru", read="ru") == []


def test_japanese():
    fact = "同社の売上高は42億円で、新薬は承認されていない。"
    assert problems("売上高は42億円だった。", fact, written="ja", read="ja") == []
    assert problems("新薬は承認されていない。", fact, written="ja", read="ja") == []
    assert problems("売上高は51億円だった。", fact, written="ja", read="ja")
    assert problems("新薬は承認されている。", fact, written="ja", read="ja")


def test_across_languages_values_and_names_are_still_checked():
    assert problems("Norvoltは2014年に204万個の電池を販売した。", SALES, written="ja") == []
    assert problems("Norvoltは2014年に304万個の電池を販売した。", SALES, written="ja")
    assert problems("Siemensは2014年に電池を販売した。", SALES, written="ja")
    assert problems("Norvolt a vendu 2,04 millions de batteries en Arménie.", SALES, written="fr") == []


def test_an_idle_citation_is_dropped():
    facts = {1: Support(SALES, "", language("en")), 2: Support("Glaciers retreat.", "", language("en"))}
    assert Checker(facts, language("en")).needed("Norvolt sold batteries.", [1, 2]) == [1]


@pytest.mark.parametrize(
    "load",
    [
        "two passengers", "two people", "ten cars", "one passenger", "a single car", "a dozen cars",
        "thousands of passengers", "hundreds of cars", "a million passengers", "fewer than 240 passengers",
        "more than 240 passengers", "over 30 cars", "nearly 240 passengers", "240 passengers and 30 elephants",
        "30 passengers and 240 cars", "240 passengers a day", "240 passengers and 30 cars on two decks",
    ],
)  # fmt: skip
def test_a_count_must_keep_its_size_bound_and_noun(load):
    assert "is not in the cited facts" in " ".join(problems(f"The new ferry will carry {load}.", FERRY))


@pytest.mark.parametrize(
    "load",
    [
        "thirty cars", "hundreds of passengers", "dozens of cars", "up to 240 passengers", "more than 200 passengers",
        "fewer than 250 passengers", "no more than 30 cars", "30 cars and 240 passengers", "240 people",
    ],
)  # fmt: skip
def test_a_count_may_be_told_less_exactly(load):
    assert problems(f"The new ferry will carry {load}.", FERRY) == []


def test_a_bound_may_be_reworded_but_not_turned():
    fact = "The plant employs more than 600 staff."
    assert problems("The plant employs over 600 staff.", fact) == []
    assert problems("The plant employs at most 600 staff.", fact)
    assert problems("The plant employs under 700 staff.", fact)


@pytest.mark.parametrize(
    ("heading", "invented"),
    [
        ("The ferry sank and is cancelled", True),
        ("The ferry is unsafe", True),
        ("Ferry Sinks", True),
        ("The ferry will not carry cars", True),
        ("The new ferry: an overview", False),
        ("Passenger and car capacity", False),
    ],
)
def test_a_heading_claims_nothing_of_its_own(heading, invented):
    assert Checker({1: Support(FERRY, "", language("en"))}, language("en")).invents(heading) == invented
