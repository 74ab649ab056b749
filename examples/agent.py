"""An agent that researches before it answers. Set OPENAI_API_KEY, then: python examples/agent.py"""

from definable_research import Agent, OpenAIChat

agent = Agent(model=OpenAIChat(id="gpt-6-luna"), instructions="You are a research assistant.", deep_research=True)

first = agent.run("What causes the tides?")
print(first.citations.text)

follow_up = agent.run("And when are they highest?", messages=first.messages)
print(follow_up.citations.text)
