"""Broad questions: what an overview takes from a manual, and what it leaves."""

import pytest

from definable_research import DeepResearch, DeepResearchConfig
from definable_research.core.language import language
from definable_research.engine.plans import plan_locally
from tests.engine.world import assert_promises, said

JOURNAL = """<h1>Journal mode</h1>
<p>This chapter describes how journal mode works in Heronbase and when it was added.</p>
<p>Journal mode is a way of committing changes by appending them to a separate log file.</p>
<p>Its advantages include:</p>
<ul><li>Readers never wait for a writer to finish.</li><li>Far fewer disk flushes are needed for a commit.</li></ul>
<p>There are also disadvantages:</p>
<ul><li>Every process must run on the same host.</li></ul>
<h2>Turning it on</h2>
<p>To turn on journal mode for a store, run this command:</p>
<pre>heron set journal on --store orders</pre>
"""
SETTINGS = "<h1>Journal mode settings</h1>" + "".join(
    f"<h2>{name}</h2><p>The {name} setting limits the {what} in journal mode.</p>"
    "<p>Journal mode settings can only be changed in the main configuration file of the server.</p>"
    for name, what in [("span", "age of the log"), ("bulk", "size of a batch"), ("crew", "number of writers")]
)
ERRORS = "<h1>Heronbase error codes</h1><p>Heronbase gives every error a code of five characters, such as 42809.</p>"


@pytest.fixture
def ask(tmp_path):
    async def ask(question, tokens=4000, **pages):
        manual = tmp_path / "heronbase"
        manual.mkdir(exist_ok=True)
        for name, body in ({"journal": JOURNAL, "settings": SETTINGS, "errors": ERRORS} | pages).items():
            title = body[4 : body.index("</h1>")]
            (manual / f"{name}.html").write_text(f"<html><title>{title}</title><body>{body}</body></html>")
        config = DeepResearchConfig(documents=manual, max_context_tokens=tokens)
        result = await DeepResearch(config=config).arun(question)
        assert_promises(result, config)
        return result

    return ask


async def test_signposts_and_boilerplate_do_not_fill_spare_budget(ask):
    text = said(await ask("How does journal mode work in Heronbase?"))
    assert "appending them to a separate log" in text
    assert "This chapter" not in text
    assert "main configuration file" not in text


async def test_the_products_name_alone_does_not_make_a_page_relevant(ask):
    errors = ERRORS + "<h2>Classes</h2><p>Class 58 is for faults in the log.</p>"
    text = said(await ask("Explain the Heronbase log", errors=errors))
    assert "separate log file" in text
    assert "five characters" not in text


async def test_pros_and_cons_are_listed_under_their_lead_ins(ask):
    result = await ask("What are the pros and cons of journal mode in Heronbase?", tokens=220)
    wanted = ["advantages include:", "Readers never wait", "fewer disk flushes", "disadvantages:", "same host"]
    places = [result.context.index(phrase) for phrase in wanted]
    assert places == sorted(places)
    assert result.status == "complete"


async def test_a_how_to_gets_the_command_with_the_sentence_that_introduces_it(ask):
    text = said(await ask("How do I turn on journal mode?", tokens=200))
    assert "run this command:\nheron set journal on" in text


async def test_a_lead_in_does_not_come_without_what_it_introduces(ask):
    text = said(await ask("How does journal mode work?"))
    assert ("run this command:" in text) == ("heron set journal on" in text)


async def test_an_item_that_no_page_covers_gets_no_facts_about_another(ask):
    result = await ask("Compare Heronbase and Otterstore on journal mode")
    assert {fact.sub_question for fact in result.facts} == {"Heronbase journal mode"}
    assert [gap.topic for gap in result.gaps] == ["Otterstore journal mode"]


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("Solar power vs wind power", ["Solar power", "wind power"]),
        ("How do Java and Rust handle memory differently?", ["Java memory", "Rust memory"]),
        ("What lock types does Heronbase offer and when should I use each?", None),
        ("What are the advantages and disadvantages of sharding?", None),
    ],
)
def test_a_broad_question_is_planned_as_an_overview(question, parts):
    plan = plan_locally(question, language("en"))
    assert plan.overview
    assert [topic.question for topic in plan.topics] == (parts or [question])


@pytest.mark.parametrize(
    "question",
    [
        "Which port does Heronbase offer?",
        "Who benefits from the Skarvik subsidy?",
        "Are Skarvik, Nordland and Froya in the same country?",
    ],
)
def test_a_pointed_question_is_not(question):
    assert plan_locally(question, language("en")).is_chain


async def test_a_page_with_the_phrase_leads_one_with_only_its_words(ask):
    kinds = "<h1>Locking</h1><p>Heronbase has two lock types, shared and exclusive, and takes them row by row.</p>"
    apart = "<h1>Columns</h1><p>Heronbase has nine column types, and changing one takes a lock on the whole table.</p>"
    result = await ask("Explain lock types", columns=apart, locking=kinds)
    assert result.sources[0].title == "Locking"
