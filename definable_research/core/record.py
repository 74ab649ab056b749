"""The base of all public data."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A pydantic model whose validator is built on first use, which keeps importing the package quick."""

    model_config = ConfigDict(defer_build=True)
