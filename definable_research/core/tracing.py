"""OpenTelemetry spans, for programs that have loaded OpenTelemetry. They hold counts, never text or keys."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Span:
    """Parents are explicit: a run is a generator, which must not leak a current span to its consumer."""

    def __init__(self, name: str, parent: "Span | None" = None, **attributes: str | float) -> None:
        self._trace: Any = sys.modules.get("opentelemetry.trace")
        self._span: Any = None
        if self._trace:
            context = self._trace.set_span_in_context(parent._span) if parent and parent._span else None
            tracer = self._trace.get_tracer("definable_research")
            self._span = tracer.start_span(f"research.{name}", context, attributes=attributes)

    def set(self, **attributes: str | float) -> None:
        if self._span:
            self._span.set_attributes(attributes)

    def fail(self, error: BaseException) -> None:
        if self._span:
            self._span.set_status(self._trace.StatusCode.ERROR, type(error).__name__)

    def end(self) -> None:
        if self._span and self._span.is_recording():
            self._span.end()


@contextmanager
def traced(name: str, parent: Span | None = None, **attributes: str | float) -> Iterator[Span]:
    span = Span(name, parent, **attributes)
    try:
        yield span
    except Exception as error:
        span.fail(error)
        raise
    finally:
        span.end()
