"""When to research and how a model is shown the result, written once for every host."""

from definable_research.layer.citations import Citations, link_citations
from definable_research.layer.prompts import RESEARCH_TOOL
from definable_research.layer.turns import MAX_TOOL_CALLS, ResearchLayer, ResearchSetup, Turn

__all__ = ["MAX_TOOL_CALLS", "RESEARCH_TOOL", "Citations", "ResearchLayer", "ResearchSetup", "Turn", "link_citations"]
