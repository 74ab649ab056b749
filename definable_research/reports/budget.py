"""One spending limit, shared by steps that each count for themselves."""

import copy
from typing import NamedTuple, Self, TypeVar

from definable_research.core.config import DeepResearchConfig
from definable_research.reports.options import ReportOptions, Researcher

ResearcherT = TypeVar("ResearcherT", bound=Researcher)


class Budget(NamedTuple):
    """The fields are named after the settings. None is no limit."""

    max_cost: float | None
    max_model_tokens: int | None

    @classmethod
    def of(cls, settings: DeepResearchConfig | ReportOptions) -> Self:
        return cls(settings.max_cost, settings.max_model_tokens)

    def less(self, cost: float | None, tokens: int | None) -> "Budget":
        dollars, most = self
        return Budget(dollars and max(dollars - (cost or 0), 0), most and max(most - (tokens or 0), 0))

    def half(self) -> "Budget":
        dollars, most = self
        return Budget(dollars and dollars / 2, most and most // 2)

    def apply(self, config: DeepResearchConfig) -> DeepResearchConfig:
        return config.model_copy(update=self._asdict())

    def limit(self, researcher: ResearcherT) -> ResearcherT:
        """A researcher that keeps to this budget, and shares everything else with the one given."""
        twin = copy.copy(researcher)
        twin.config = self.apply(researcher.config)
        return twin
