"""A wrong setting ends the run at once. Any other error costs only its own part, and is listed in the result."""


class ResearchError(Exception):
    """The root of this package's errors. A message names the cause and never holds a key."""


class ConfigurationError(ResearchError, ValueError):
    """Something only the caller can fix: a setting, key, model name, path or question."""


class SearchError(ResearchError):
    """A search failed, which is not the same as finding nothing."""


class ReadError(ResearchError):
    """A page or file could not be read. Its search snippet may stand in for it."""


class RefusedError(ReadError):
    """A page is off limits, so nothing of it may be used, not even its snippet."""


class ModelError(ResearchError):
    """A model call failed."""


class CutShortError(ModelError):
    """A reply reached its output cap. The text before the cut has been delivered."""
