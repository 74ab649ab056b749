"""The names that the package exports."""

from definable_research.agent import Agent, AgentEvent, RunCompletedEvent, RunContentEvent, RunOutput
from definable_research.core.chat import Message, ModelRequest, Tool, ToolCall
from definable_research.core.config import DeepResearchConfig, MCPServer, Price, SearchProviderConfig, Trust
from definable_research.core.errors import ConfigurationError, CutShortError, ModelError, ResearchError, SearchError
from definable_research.core.events import (
    DeepResearchCompletedEvent,
    DeepResearchProgressEvent,
    DeepResearchStartedEvent,
    ResearchEvent,
)
from definable_research.core.pages import SearchResult
from definable_research.core.protocols import Model, SearchProvider
from definable_research.core.results import (
    CKU,
    Contradiction,
    Evidence,
    Fact,
    Failure,
    ResearchMetrics,
    ResearchResult,
    SourceInfo,
    TopicGap,
)
from definable_research.core.usage import Usage
from definable_research.layer import Citations, link_citations
from definable_research.models.anthropic import AnthropicChat
from definable_research.models.openai import OpenAIChat
from definable_research.research import DeepResearch
from definable_research.search import create_search_provider

__all__ = [
    "CKU",
    "Agent",
    "AgentEvent",
    "AnthropicChat",
    "Citations",
    "ConfigurationError",
    "Contradiction",
    "CutShortError",
    "DeepResearch",
    "DeepResearchCompletedEvent",
    "DeepResearchConfig",
    "DeepResearchProgressEvent",
    "DeepResearchStartedEvent",
    "Evidence",
    "Fact",
    "Failure",
    "MCPServer",
    "Message",
    "Model",
    "ModelError",
    "ModelRequest",
    "OpenAIChat",
    "Price",
    "ResearchError",
    "ResearchEvent",
    "ResearchMetrics",
    "ResearchResult",
    "RunCompletedEvent",
    "RunContentEvent",
    "RunOutput",
    "SearchError",
    "SearchProvider",
    "SearchProviderConfig",
    "SearchResult",
    "SourceInfo",
    "Tool",
    "ToolCall",
    "TopicGap",
    "Trust",
    "Usage",
    "create_search_provider",
    "link_citations",
]
