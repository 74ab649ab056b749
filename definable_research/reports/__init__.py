"""Reports written from a research result, with every sentence checked against the facts that it cites."""

from definable_research.reports.chatting import Answer, AnswerCompletedEvent, ChatEvent, chat, chat_stream
from definable_research.reports.document import (
    Report,
    ReportCompletedEvent,
    ReportEvent,
    ReportProgressEvent,
    ReportSectionEvent,
    ReportType,
)
from definable_research.reports.formats import FORMATS, save
from definable_research.reports.formats.graphml import to_graphml
from definable_research.reports.formats.html import to_html
from definable_research.reports.formats.markdown import to_markdown
from definable_research.reports.formats.pdf import to_pdf
from definable_research.reports.formats.word import to_docx
from definable_research.reports.illustrations import OpenAIImages
from definable_research.reports.options import ImageModel, ReportOptions, Researcher
from definable_research.reports.writing import write_report, write_report_stream

__all__ = [
    "FORMATS",
    "Answer",
    "AnswerCompletedEvent",
    "ChatEvent",
    "ImageModel",
    "OpenAIImages",
    "Report",
    "ReportCompletedEvent",
    "ReportEvent",
    "ReportOptions",
    "ReportProgressEvent",
    "ReportSectionEvent",
    "ReportType",
    "Researcher",
    "chat",
    "chat_stream",
    "save",
    "to_docx",
    "to_graphml",
    "to_html",
    "to_markdown",
    "to_pdf",
    "write_report",
    "write_report_stream",
]
