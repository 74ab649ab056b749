"""What searching and reading return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal


@dataclass(frozen=True)
class SearchResult:
    url: str
    title: str = ""
    snippet: str = ""
    content: str | None = field(default=None, repr=False)
    """The page's full text. With it, the page is not fetched."""
    published: date | str | None = None
    trust: float | None = None


class Hits(list[SearchResult]):
    """The results of a search, with what it cost and a reason for each part of it that failed."""

    def __init__(
        self, results: Iterable[SearchResult] = (), failures: Iterable[str] = (), cost: float | None = 0.0
    ) -> None:
        super().__init__(results)
        self.failures = list(failures)
        self.cost = cost
        """In dollars, or None where the price is unknown."""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, heading, list item, table row or code sample, in the source's own words."""

    text: str
    kind: Literal["text", "heading", "item", "row", "code"] = "text"
    section: str = ""
    """The nearest heading above, or the term that a definition explains."""
    labelled: str = ""
    """A row with its column names: `Plan: Pro | Price: $20` where `text` is `Pro | $20`."""
    location: str = ""
    """Where in a file it stands, such as `page 3`."""


@dataclass(frozen=True)
class Page:
    url: str
    """The final address, after redirects."""
    title: str
    blocks: tuple[Block, ...] = field(repr=False)
    published: date | None = None
    author: str | None = None
    collection: str = ""
    """The manual or folder that it is part of, whose subject its pages take for granted."""
    trust: float | None = None
    """The user's rating, from 0 to 1. An unrated page counts as 0.5."""

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)
