"""What all wrappers share."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Wrapper(Generic[T]):
    def __init__(self, inner: T) -> None:
        self.inner = inner

    async def aclose(self) -> None:
        if close := getattr(self.inner, "aclose", None):
            await close()
