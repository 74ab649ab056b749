"""Write a checked report and ask about it, with OPENAI_API_KEY set: python examples/report.py"""

import asyncio
from pathlib import Path

from definable_research import DeepResearch, DeepResearchConfig, OpenAIChat
from definable_research.reports import save


async def main() -> None:
    config = DeepResearchConfig(documents=[Path(__file__).parent / "fenwick-ferry"], max_cost=0.10)
    researcher = DeepResearch(model=OpenAIChat(id="gpt-6-luna"), config=config)
    result = await researcher.arun("How many passengers will the new ferry carry? How much will it cost?")

    report = await researcher.write_report(result, references="apa")
    await asyncio.to_thread(save, report, "ferry.html")
    print(f"Wrote ferry.html ({report.verdict.status})")

    answer = await researcher.chat(result, "How big is its battery?")
    print(answer.content)


asyncio.run(main())
