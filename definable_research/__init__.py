"""Deep research for any agent: cited, verbatim evidence within a token budget."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from definable_research._exports import *  # noqa: F403
else:
    # The names load on first use, so that the command line can show its help without them.
    def __getattr__(name: str) -> object:
        exports = import_module("definable_research._exports")
        if name != "__all__" and name not in exports.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(exports, name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
