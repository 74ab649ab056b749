"""Chat models behind the `Model` protocol."""

from definable_research.core.errors import ConfigurationError
from definable_research.models.anthropic import AnthropicChat
from definable_research.models.openai import OpenAIChat
from definable_research.models.remote import RemoteModel

__all__ = ["AnthropicChat", "OpenAIChat", "create_model"]

_PROVIDERS: dict[str, type[RemoteModel]] = {"openai": OpenAIChat, "anthropic": AnthropicChat}


def create_model(name: str) -> RemoteModel:
    """The model that `provider:id` names, with its key and address taken from the environment."""
    provider, _, id = name.partition(":")
    if provider not in _PROVIDERS or not id:
        raise ConfigurationError(
            "name a model as openai:ID or anthropic:ID; set OPENAI_BASE_URL to reach any OpenAI-compatible server"
        )
    return _PROVIDERS[provider](id)
