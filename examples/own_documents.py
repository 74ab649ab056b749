"""Research a folder, with no key and no network: python examples/own_documents.py"""

from pathlib import Path

from definable_research import DeepResearch, DeepResearchConfig

engine = DeepResearch(config=DeepResearchConfig(documents=[Path(__file__).parent / "fenwick-ferry"]))
result = engine.run("How much will the new ferry cost?")

for fact in result.facts:
    print(fact.content, [evidence.url for evidence in fact.evidence])
for conflict in result.contradictions:
    print("Sources disagree:", conflict.reason)
