"""What a run has spent."""

from definable_research.core.results import StageUsage
from definable_research.core.usage import Usage


class Meter:
    def __init__(self) -> None:
        self.searches = 0
        self._stages: dict[tuple[str, str], Usage] = {}

    def record(self, stage: str, model: str, usage: Usage) -> None:
        self._stages[stage, model] = self._stages.get((stage, model), Usage()) + usage

    @property
    def usage(self) -> Usage:
        return sum(self._stages.values(), Usage())

    @property
    def stages(self) -> list[StageUsage]:
        return [StageUsage(stage=stage, model=model, **dict(usage)) for (stage, model), usage in self._stages.items()]

    @property
    def cost(self) -> float | None:
        return None if self._stages else 0.0
