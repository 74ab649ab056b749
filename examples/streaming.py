"""Follow the research as it happens: python examples/streaming.py"""

import asyncio

from definable_research import DeepResearch


async def main():
    async for event in DeepResearch().arun_stream("What causes the tides?"):
        if event.event == "DeepResearchProgress":
            print(f"Wave {event.wave}: {event.message}")
        elif event.event == "DeepResearchCompleted":
            print(event.result.report)


asyncio.run(main())
