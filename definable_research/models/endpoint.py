"""Where a model is served, and the key that may be sent there."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from definable_research.core.errors import ConfigurationError, ModelError, ResearchError
from definable_research.core.text import one_line, shorten

# Compatible servers report these two mistakes under several statuses.
_WRONG_KEY = re.compile(r"api.key.(?:is.)?(?:not.valid|invalid)|(?:invalid|incorrect|valid).api.key", re.I)
_WRONG_MODEL = re.compile(r"model.not.(?:found|exist)|(?:invalid|unknown|not a valid) model|model \S+ not found", re.I)


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(repr=False)
    prefix: str
    """What its environment variables start with."""

    @classmethod
    def resolve(cls, prefix: str, official_url: str, base_url: str | None, api_key: str | None) -> "Endpoint":
        """The environment's key belongs to the environment's address, and goes to no other."""
        ambient_url = (os.environ.get(f"{prefix}_BASE_URL") or official_url).rstrip("/")
        url = ambient_url if base_url is None else base_url.rstrip("/")
        if api_key is None and url == ambient_url:
            api_key = os.environ.get(f"{prefix}_API_KEY")
        key = (api_key or "").strip()
        if not re.match(r"https?://[^/\s]\S*$", url):
            raise ConfigurationError(f"base_url (or {prefix}_BASE_URL) must be an http:// or https:// address")
        if not key and url == official_url:
            raise ConfigurationError(f"no API key: set {prefix}_API_KEY or pass api_key=")
        if not (key.isascii() and key.isprintable()):
            raise ConfigurationError("the API key holds characters that cannot be sent in a header")
        return cls(url, key, prefix)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def explain(self, model: str, error: Exception) -> ResearchError:
        """Our error for an SDK's, with nothing secret in it."""
        status, said = getattr(error, "status_code", None), error_text(error)
        if status == 401 or (status == 400 and _WRONG_KEY.search(said)):  # its words may quote part of the key
            fault = "refused the API key" if self.key else "needs an API key"
            source = f"api_key=, or {self.prefix}_API_KEY where no base_url= is given"
            return ConfigurationError(f"{self.host} {fault} (HTTP {status}); check {source}")
        shown = shorten(one_line(self._redact(str(error))), 400) or type(error).__name__
        if status == 404 or (status in (400, 403) and _WRONG_MODEL.search(said)):
            return ConfigurationError(f"{self.host} has no model {model!r}; check the id and base_url. {shown}")
        return ModelError(f"{model} at {self.host} failed: {shown}")

    def _redact(self, text: str) -> str:
        for secret in filter(None, (self.key, urlsplit(self.url).password)):
            text = text.replace(secret, "[hidden]")
        return text


def error_text(error: Exception) -> str:
    """All that the server said, in whatever shape. It may hold a key."""
    return str(getattr(error, "body", None) or error)
