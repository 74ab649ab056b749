"""What research found, as a graph for Gephi, yEd or networkx."""

from io import BytesIO

from definable_research.core.results import Fact, ResearchResult
from definable_research.core.text import one_line


def to_graphml(result: ResearchResult) -> str:
    """A source `states` a fact, a fact `mentions` an entity, and a fact `contradicts` another."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph(query=one_line(result.query), format_version=1)
    sources = {source.url: f"source{source.number}" for source in result.sources}
    facts: dict[tuple[str, str], str] = {}
    entities: dict[str, str] = {}
    for source in result.sources:
        details = {"label": source.title, "url": source.url, "published": str(source.published or "")}
        graph.add_node(sources[source.url], kind="source", **{k: one_line(v) for k, v in details.items() if v})

    def add(fact: Fact) -> str:
        node = facts.setdefault((fact.evidence[0].url, fact.content), f"fact{len(facts) + 1}")
        graph.add_node(node, kind="fact", label=one_line(fact.content), sub_question=one_line(fact.sub_question))
        for evidence in fact.evidence:
            graph.add_edge(sources[evidence.url], node, kind="states", quote=one_line(evidence.quote))
        for name in fact.entities:
            entity = entities.setdefault(name.casefold(), f"entity{len(entities) + 1}")
            graph.add_node(entity, kind="entity", label=one_line(name))
            graph.add_edge(node, entity, kind="mentions")
        return node

    for fact in result.facts:
        add(fact)
    for conflict in result.contradictions:
        graph.add_edge(add(conflict.fact_a), add(conflict.fact_b), kind="contradicts", reason=one_line(conflict.reason))
    networkx.write_graphml(graph, file := BytesIO())
    return file.getvalue().decode()
