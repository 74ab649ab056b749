"""A quote must mean in the context what it meant on the page."""

import pytest

from tests.engine.world import page, research


async def read(question, text, **settings):
    return await research(question, [page("notes", "Notes", text)], **settings)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        (
            "Where is the first argument?",
            "The first argument is in sys.argv[1], and the name in sys.argv[0].",
        ),
        ("What is the range of the score?", "The score lies in the range [0, 1] for every model."),
    ],
)
async def test_an_index_or_a_range_is_not_taken_for_a_footnote(question, text):
    assert text in (await read(question, text)).context


async def test_a_list_item_comes_with_its_lead_in():
    text = (
        "Employees receive 28 days.\n\n## Remote work\n\nThe following are not allowed:\n\n"
        "- Working from abroad\n- Using a personal laptop\n"
    )
    context = (await read("Can I use a personal laptop?", text)).context
    assert context.index("are not allowed:") < context.index("Using a personal laptop")


async def test_a_lead_in_comes_with_its_command():
    result = await read("How do I restore a backup?", "To restore a backup, run:\n\n```\npg_restore -d app a.dump\n```")
    assert "pg_restore -d app a.dump" in result.context


async def test_a_short_sequel_stays_with_its_subject():
    text = "The Zephyr kettle holds 1.7 litres. It costs $49.\n\nThe Boreal kettle holds 1.2 litres. It costs $35."
    context = (await read("Compare the price of the Zephyr and Boreal kettles", text)).context
    assert "1.7 litres. It costs $49." in context
    assert "1.2 litres. It costs $35." in context


async def test_the_brief_says_which_section_a_fact_is_from():
    text = "## Staging\n\nThe backup retention is 7 days.\n\n## Production\n\nThe backup retention is 90 days."
    report = (await read("How long is the backup retention?", text)).report
    assert "7 days. [1] (Staging)" in report
    assert "90 days. [1] (Production)" in report


async def test_a_notice_at_the_top_of_a_page_is_not_a_fact():
    text = "Internal working draft only.\n\n## Vessel\n\nThe ferry will carry 240 passengers."
    result = await read("How many passengers will the ferry carry?", text)
    assert [fact.content for fact in result.facts] == ["The ferry will carry 240 passengers."]
