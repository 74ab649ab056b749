"""A bounded store for what a host's history cannot carry."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from definable_research.core.errors import ConfigurationError

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the most recently used. A key must be an identity and never text, which two conversations can share."""

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise ConfigurationError("max_conversations must be 1 or more")
        self._limit = limit
        self._kept: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        return self._kept.get(key)

    def use(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            self._kept.move_to_end(key)
            if len(self._kept) > self._limit:
                self._kept.popitem(last=False)
            return self._kept[key]
