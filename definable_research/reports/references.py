"""References in five styles. What a source's metadata lacks is left out, never guessed."""

import re
from datetime import date

from definable_research.core.results import SourceInfo
from definable_research.core.text import one_line
from definable_research.reports.document import Reference
from definable_research.reports.options import ReferenceStyle

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def site_of(source: SourceInfo) -> str:
    host = re.match(r"https?://(?:www\.)?([^/:?]+)", source.url)
    return source.collection or (host[1] if host else "")


def reference(number: int, source: SourceInfo, style: ReferenceStyle, language: str) -> Reference:
    author, site = one_line(source.author or ""), one_line(site_of(source))
    title = one_line(source.title) or source.url.rstrip("/").rpartition("/")[2]
    when = _date(source.published, style, language) if source.published else ""
    match style:
        case "apa":
            dated = f"({when or 'n.d.'}). "
            ending = _end(title)[len(title) :] + ("" if author else dated) + _end(site)
            parts = (_end(author) + dated if author else ""), title, ending
        case "harvard":
            dated = f"({when or 'no date'})"
            ending = _end(title)[len(title) :] if author else f" {dated} "
            parts = (f"{author} {dated} " if author else ""), title, f"{ending}Available at: "
        case "mla":
            parts = f"{_end(author)}“{_end(title).strip()}” ", site, (", " if site else "") + _end(when, ",")
        case "chicago":
            parts = f"{_end(author)}“{_end(title).strip()}” {_end(site)}{_end(when or 'n.d.')}", "", ""
        case "ieee":
            quoted = _end(title, "," if site or when else ".").strip()
            ending = (", " if when else ". ") if site else ""
            parts = f"{_end(author, ',')}“{quoted}” ", site, f"{ending}{_end(when)}[Online]. Available: "
    return Reference(number=number, url=source.url, before=parts[0], italic=parts[1], after=parts[2])


def _end(text: str, mark: str = ".") -> str:
    return text and text + ("" if text.endswith((mark, "?", "!", "。", "？")) else mark) + " "


def _date(day: date, style: ReferenceStyle, language: str) -> str:
    if style == "harvard":
        return str(day.year)
    if language != "en":
        return day.isoformat()
    month = _MONTHS[day.month - 1]
    short = month if len(month) <= 4 else "Sept." if day.month == 9 else f"{month[:3]}."
    return {
        "apa": f"{day.year}, {month} {day.day}",
        "mla": f"{day.day} {short} {day.year}",
        "chicago": f"{month} {day.day}, {day.year}",
        "ieee": f"{month[:3]}{'' if day.month == 5 else '.'} {day.day}, {day.year}",
    }[style]
