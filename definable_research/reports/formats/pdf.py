"""PDF, through Typst."""

import json
import re
from dataclasses import asdict
from importlib.resources import files

from definable_research.core.errors import ConfigurationError, ResearchError
from definable_research.core.extras import require
from definable_research.core.text import one_line
from definable_research.reports.document import Report
from definable_research.reports.formats.layout import ACCENT, VERDICT_COLOURS, lay_out
from definable_research.reports.formats.markdown import data_url

# Typst falls back on any font that has a character. These lists only keep Han characters in their country's shapes.
_FONTS = {
    "ja": ["Noto Serif CJK JP", "Hiragino Mincho ProN", "Yu Mincho"],
    "zh": ["Noto Serif CJK SC", "Songti SC", "SimSun"],
    "ko": ["Noto Serif CJK KR", "AppleMyungjo", "Batang"],
}
_PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 3 2"><image width="3" height="2" href="{}"/></svg>'
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")  # a source's own symbols, which no other font can show
_NO_GLYPH = re.compile(r'the text `"(.*)"` could not be displayed')


def to_pdf(report: Report) -> bytes:
    """Raises `ConfigurationError` if no font on this machine has one of the report's characters."""
    typst = require("typst", "export")
    language = report.language.partition("-")[0]
    data = {
        "title": one_line(report.title),
        "language": language,
        "fonts": ["Libertinus Serif", *_FONTS.get(language, []), _FONTS["ja"][0]],
        "dense": language in _FONTS,
        "accent": ACCENT,
        "verdict": VERDICT_COLOURS[report.verdict.status],
        "blocks": [
            asdict(block, dict_factory=lambda pairs: {name: value for name, value in pairs if name != "quotes"})
            for block in lay_out(report)
        ],
    }
    text = _PRIVATE_USE.sub("\ufffd", json.dumps(data, ensure_ascii=False))
    project = {"main.typ": files(__package__).joinpath("report.typ").read_bytes()}
    if report.illustration:  # the binding takes only text files from memory
        project["picture.svg"] = _PICTURE.format(data_url(report.illustration)).encode()
    try:
        # PDF/A forbids the box that stands for a missing character, which makes Typst report it.
        pdf: bytes = typst.compile(project, sys_inputs={"report": text}, pdf_standards="a-2b")
    except typst.TypstError as error:
        if missing := _NO_GLYPH.search(error.message):
            raise ConfigurationError(
                f'No font on this machine can show "{missing[1]}", so the PDF was not made. Install one for that '
                "script (on Debian: fonts-noto-cjk, fonts-noto-core or fonts-noto-color-emoji), or use HTML or DOCX."
            ) from None
        raise ResearchError(f"The PDF could not be made: {error.message}") from error
    return pdf
