"""The user's own files and texts, searched locally."""

from definable_research.documents.library import DocumentLibrary

__all__ = ["DocumentLibrary"]
