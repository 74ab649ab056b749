"""Research the web with no model and no key: python examples/engine.py"""

from definable_research import DeepResearch, DeepResearchConfig

engine = DeepResearch(config=DeepResearchConfig(depth="quick", max_context_tokens=1500))
result = engine.run("What causes the tides?")

print(result.context)  # for a prompt; result.report is for people
for failure in result.failures:
    print(f"Failed: {failure.target}: {failure.reason}")
