"""Why a request was not served. Each error knows its HTTP status."""

import logging

from definable_research.core.errors import ConfigurationError, ResearchError

logger = logging.getLogger("definable_research.service")


class Refusal(ResearchError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def status_of(error: ResearchError) -> int:
    if isinstance(error, Refusal):
        return error.status
    return 422 if isinstance(error, ConfigurationError) else 502
