"""What model calls consume."""

from definable_research.core.record import Record


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    """All input, cached or not."""
    cached_tokens: int = 0
    output_tokens: int = 0
    """All output, reasoning included."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens
