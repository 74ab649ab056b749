"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from definable_research.core.errors import ConfigurationError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ConfigurationError(
            f"{error.name} is not installed. Install definable-research again with the extra [{extra}]: as "
            f'"FILE.whl[{extra}]", as "definable-research[{extra}] @ git+URL", or in a clone: pip install ".[{extra}]"'
        ) from error
