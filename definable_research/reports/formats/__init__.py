"""A report as a file."""

from collections.abc import Callable
from pathlib import Path

from definable_research.core.errors import ConfigurationError
from definable_research.core.extras import require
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
_LIBRARIES = {".pdf": "typst", ".docx": "docx"}


def renderer_for(path: Path) -> Callable[[Report], str | bytes]:
    """The format that the path's ending names, if it is known and its library is installed."""
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise ConfigurationError(f"{path.name} must end in one of {', '.join(FORMATS)}.")
    if suffix in _LIBRARIES:
        require(_LIBRARIES[suffix], "export")
    return FORMATS[suffix]


def save(report: Report, path: str | Path) -> None:
    """Write the report in the format that the path's ending names. This blocks, as PDF takes a moment."""
    path = Path(path)
    content = renderer_for(path)(report)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
