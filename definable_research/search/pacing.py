"""When a request may go: the rate limit, the pauses that a service asks for, and retries."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar
from weakref import WeakValueDictionary

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random

from definable_research.core.errors import SearchError

T = TypeVar("T")

MAX_WAIT = 15.0
"""Seconds that one request may spend waiting for its turn."""
_LONGEST_PAUSE = 3600.0  # one absurd Retry-After must not switch a provider off for good


class TransientError(SearchError):
    """A failure that may pass: worth `attempts` tries in all, and a `pause` for every request to the service."""

    def __init__(self, cause: str, *, attempts: int = 3, pause: float = 0) -> None:
        super().__init__(cause)
        self.attempts, self.pause = attempts, pause


class Limiter:
    """Spaces out requests from any thread or event loop. Nothing is reserved, so a cancelled wait costs no turn."""

    def __init__(self, requests_per_second: float) -> None:
        self._interval = 1 / requests_per_second
        self._free_at = 0.0
        self._lock = threading.Lock()

    async def run(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make the request when its turn comes, and again after a `TransientError`."""
        deadline = time.monotonic() + MAX_WAIT

        async def attempt() -> T:
            while (delay := self._take_turn()) > 0:
                if time.monotonic() + delay > deadline:
                    raise SearchError(f"throttled: the next request is allowed in {delay:.0f} s")
                await asyncio.sleep(delay)
            try:
                return await request()
            except TransientError as error:
                with self._lock:
                    self._free_at = max(self._free_at, time.monotonic() + min(error.pause, _LONGEST_PAUSE))
                raise

        def spent(state: RetryCallState) -> bool:
            error = state.outcome and state.outcome.exception()
            return state.attempt_number >= getattr(error, "attempts", 1) or time.monotonic() > deadline

        retry = retry_if_exception_type(TransientError)
        return await AsyncRetrying(retry=retry, stop=spent, wait=wait_random(0.1, 0.4), reraise=True)(attempt)

    def _take_turn(self) -> float:
        """Take the turn if it is free, and otherwise return the seconds until it is."""
        with self._lock:
            now = time.monotonic()
            delay = self._free_at - now
            if delay <= 0:
                self._free_at = now + self._interval
            return delay


_limiters: WeakValueDictionary[Hashable, Limiter] = WeakValueDictionary()


def shared_limiter(account: Hashable, requests_per_second: float) -> Limiter:
    """A service counts requests by account, however many provider objects make them."""
    return _limiters.setdefault((account, requests_per_second), Limiter(requests_per_second))
