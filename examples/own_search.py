"""Research whatever your own function can search: python examples/own_search.py"""

from definable_research import DeepResearch, DeepResearchConfig, SearchResult

WIKI = {
    "backups": "Database backups run every night at 02:00. Backups are kept for 35 days.",
    "releases": "Releases go out on Tuesdays. A release needs two approvals.",
}


async def search_wiki(query, max_results=10):
    # Call your search index or vector store here. A result that carries `content` is not fetched.
    return [
        SearchResult(f"https://wiki.example/{topic}", topic.title(), content=text)
        for topic, text in WIKI.items()
        if topic in query.lower()
    ][:max_results]


engine = DeepResearch(config=DeepResearchConfig(search_fn=search_wiki))
print(engine.run("How long are backups kept?").report)
