"""This project as a subject of replay.py, at its default settings, through one of its three doors."""

import asyncio
import json
import os
import subprocess
import sys
from functools import cache

from definable_research import Agent, DeepResearch, DeepResearchConfig, OpenAIChat, ResearchResult

KEY = "sk-replay-0123456789"


def make_engine(url, with_model, **settings):
    search = {"search_provider": "searxng", "search_provider_config": {"base_url": url}}
    model = OpenAIChat(id="replay", base_url=f"{url}/v1", api_key=KEY) if with_model else None
    return DeepResearch(model, config=DeepResearchConfig(**search, allow_private_hosts=True, **settings))


kept_engine = cache(make_engine)


async def library(question, budget, url, with_model):
    return await kept_engine(url, with_model, max_context_tokens=budget).arun(question)


async def agent(question, budget, url, with_model):
    """A whole turn, so its time and tokens include one more model call, for a short answer."""
    engine = kept_engine(url, with_model, max_context_tokens=budget)
    return (await Agent(engine.model, deep_research=engine).arun(question)).research


async def cli(question, budget, url, with_model):
    """A new process for each question, so its time includes starting up."""
    flags = ["--search", "searxng", "--search-url", url, "--allow-private-hosts", "--max-tokens", str(budget)]
    flags += ["--model", "openai:replay"] if with_model else []
    command = [sys.executable, "-m", "definable_research", "--format", "json", "--quiet", *flags, "-"]
    variables = os.environ | {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": KEY}
    done = await asyncio.to_thread(subprocess.run, command, input=question.encode(), capture_output=True, env=variables)
    if not done.stdout:
        raise RuntimeError(done.stderr.decode())
    return ResearchResult.model_validate_json(done.stdout)


async def main(door, model):
    research = {"library": library, "agent": agent, "cli": cli}[door]
    for asked in map(json.loads, sys.stdin):
        result = await research(asked["question"], asked["max_context_tokens"], os.environ["SEARCH_URL"], model == "on")
        reply = {"context": result.context, "status": result.status, "waves": result.metrics.waves}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
