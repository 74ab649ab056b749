"""A report as a file."""

from collections.abc import Callable
from pathlib import Path

from definable_research.core.errors import ConfigurationError
from definable_research.reports.document import Report
from definable_research.reports.formats.html import to_html
from definable_research.reports.formats.markdown import to_markdown
from definable_research.reports.formats.pdf import to_pdf
from definable_research.reports.formats.word import to_docx

FORMATS: dict[str, Callable[[Report], str | bytes]] = {
    ".md": to_markdown,
    ".html": to_html,
    ".pdf": to_pdf,
    ".docx": to_docx,
    ".json": Report.model_dump_json,
}


def save(report: Report, path: str | Path) -> None:
    """Write the report in the format that the path's ending names. This blocks, as PDF takes a moment."""
    path = Path(path)
    if not (render := FORMATS.get(path.suffix.lower())):
        raise ConfigurationError(f"{path.name} must end in one of {', '.join(FORMATS)}.")
    content = render(report)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
