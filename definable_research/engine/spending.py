"""What a run has spent, and whether it may spend more."""

from collections.abc import Iterator
from contextlib import contextmanager

from definable_research.core.config import DeepResearchConfig
from definable_research.core.results import StageUsage
from definable_research.core.usage import Usage


class SpendLimitError(Exception):
    """The next call could take the run past a limit."""


class Meter:
    def __init__(self, config: DeepResearchConfig) -> None:
        self._config = config
        self._held_cost, self._held_tokens = 0.0, 0
        self.searches = 0
        self.search_cost: float | None = 0.0
        self.stages: list[StageUsage] = []
        self.exhausted = False
        self.is_limited = config.max_cost is not None or config.max_model_tokens is not None

    @contextmanager
    def reserve(self, cost: float | None, tokens: int = 0) -> Iterator[None]:
        """Hold the most that a call can cost while it runs, so that calls side by side cannot overspend together."""
        cost = cost or 0.0
        max_cost, max_tokens = self._config.max_cost, self._config.max_model_tokens
        spent = (self.search_cost or 0) + sum(stage.cost or 0 for stage in self.stages)
        if cost and max_cost is not None and spent + self._held_cost + cost > max_cost + 1e-12:
            self.exhausted = True
            raise SpendLimitError(f"not sent: it could take the run past max_cost (${max_cost:g})")
        if tokens and max_tokens is not None and self.usage.total_tokens + self._held_tokens + tokens > max_tokens:
            self.exhausted = True
            raise SpendLimitError(f"not sent: it could take the run past max_model_tokens ({max_tokens})")
        self._held_cost += cost
        self._held_tokens += tokens
        try:
            yield
        finally:
            self._held_cost -= cost
            self._held_tokens -= tokens

    def record_search(self, cost: float | None) -> None:
        self.search_cost = _total(self.search_cost, cost)

    def record_call(self, stage: str, model: str, usage: Usage, cost: float | None) -> None:
        before = next((known for known in self.stages if (known.stage, known.model) == (stage, model)), None)
        if before:
            self.stages.remove(before)
            usage, cost = before + usage, _total(before.cost, cost)
        self.stages.append(StageUsage(stage=stage, model=model, cost=cost, **dict(usage)))

    @property
    def usage(self) -> Usage:
        return sum(self.stages, Usage())

    @property
    def cost(self) -> float | None:
        return _total(self.search_cost, *(stage.cost for stage in self.stages))


def _total(*costs: float | None) -> float | None:
    return None if None in costs else sum(filter(None, costs), 0.0)
