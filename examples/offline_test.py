"""Test an agent with no key and no network: python examples/offline_test.py, or run it with pytest."""

from definable_research import Agent, DeepResearch, SearchResult
from definable_research.testing import ScriptedModel, StaticSearch


def test_the_answer_cites_the_page():
    page = SearchResult("https://ferry.example/times", "Ferry times", content="The last ferry leaves at 22:15.")
    engine = DeepResearch(search_provider=StaticSearch([page]))

    with ScriptedModel("At 22:15 [1].") as model:
        output = Agent(model=model, deep_research=engine).run("When does the last ferry leave?")

    assert "leaves at 22:15" in model.requests[0].messages[0].content
    assert [source.url for source in output.citations.sources] == [page.url]


if __name__ == "__main__":
    test_the_answer_cites_the_page()
    print("Passed.")
