"""A page's title, date and author, from what it declares. Nothing is guessed from its text or address."""

import json
import re
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from html import unescape
from typing import TYPE_CHECKING, Any

from definable_research.core.pages import Page
from definable_research.core.text import one_line, shorten

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_DATE_TAGS = (
    "article:published_time", "datepublished", "citation_publication_date", "citation_date", "dc.date.issued",
    "dcterms.issued", "dc.date", "dcterms.date", "pubdate", "publishdate", "publish-date", "date",
)  # fmt: skip
_AUTHOR_TAGS = ("author", "citation_author", "dc.creator", "article:author")
_PUBLISHED = "[itemprop=datePublished], time[pubdate], time.published, time.entry-date"
_YEAR_FIRST = re.compile(r"(?:D:)?(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))")
_SPELLED = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y")


def parse_date(value: object) -> date | None:
    """A whole, unambiguous date, or None: `01/02/2024` and `2024` are not."""
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    text = value.strip() if isinstance(value, str) else ""
    if match := _YEAR_FIRST.match(text):
        with suppress(ValueError):
            found = date(*(int(part) for part in match.groups() if part))
            return found if found.year > 1000 else None
    if not text:
        return None
    for form in _SPELLED:
        with suppress(ValueError):
            return datetime.strptime(text, form).date()
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text).date()
    return None


def label(text: str) -> str:
    """A title or name, cut to a length that a citation can bear."""
    return shorten(one_line(text), 300)


def describe(tree: "LexborHTMLParser", url: str) -> Page:
    """The page, as yet without blocks."""
    tags: dict[str, str] = {}
    for node in tree.css("meta[content]"):
        attributes = node.attributes
        name = attributes.get("property") or attributes.get("name") or attributes.get("itemprop") or ""
        tags.setdefault(name.lower(), attributes["content"] or "")
    linked = _linked_data(tree)
    dates = [tags.get(_DATE_TAGS[0]), linked.get("datePublished"), *map(tags.get, _DATE_TAGS[1:])]
    if marked := tree.css_first(_PUBLISHED):
        dates.append(marked.attributes.get("datetime") or marked.text())
    authors = [_name(linked.get("author")), *(tags.get(tag, "") for tag in _AUTHOR_TAGS)]
    author = next((label(name) for name in authors if name.strip() and "://" not in name), None)
    return Page(url, _title(tree, tags), (), next(filter(None, map(parse_date, dates)), None), author)


def _title(tree: "LexborHTMLParser", tags: dict[str, str]) -> str:
    """The declared title. A heading that says the same without the site's name is better."""
    element = tree.css_first("title:not(svg title)")
    declared = label(tags.get("citation_title") or tags.get("og:title") or (element.text() if element else ""))
    for node in tree.css("h1")[:3]:
        heading = label(node.text())
        rest = declared.removeprefix(heading)
        if heading and len(heading) >= len(rest) - 15 and rest.startswith((" | ", " - ", " – ", " — ", " · ")):
            return heading
    return declared


def _linked_data(tree: "LexborHTMLParser") -> dict[str, Any]:
    """The first JSON-LD item that has a publication date."""
    for script in tree.css('script[type="application/ld+json"]'):
        with suppress(ValueError, RecursionError):
            data = json.loads(script.text(), strict=False)
            items = data.get("@graph", data) if isinstance(data, dict) else data
            for item in items if isinstance(items, list) else [items]:
                if isinstance(item, dict) and "datePublished" in item:
                    return item
    return {}


def _name(author: object) -> str:
    people = author if isinstance(author, list) else [author]
    names = (person.get("name") if isinstance(person, dict) else person for person in people)
    return ", ".join(unescape(name) for name in names if isinstance(name, str))
