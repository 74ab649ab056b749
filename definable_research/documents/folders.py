"""Finding the files behind the paths that a user gives."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from definable_research.core.errors import ConfigurationError
from definable_research.documents.files import READABLE, UNREADABLE, require_parser

# Hidden files, Office's lock files, installed packages, and Sphinx's second copy of every page.
_SKIPPED = re.compile(r"\.|~\$|(node_modules|_sources)$")
# Folder names that tell where or how pages are kept, and nothing of what they are about.
_GENERIC = re.compile(r"_?(x?html?|pdfs?|md|te?xt|doc(s|uments|umentation)?|manual|build|src|en|latest|v?[\d.]+)", re.I)


@dataclass(frozen=True, slots=True)
class File:
    path: str
    size: int
    stamp: str
    """Differs once the file has changed."""
    collection: str
    folders: str
    """The folders between the given one and the file."""


def resolve(item: str | os.PathLike[str]) -> Path:
    """The absolute path of a file, or of a folder that holds documents."""
    path = Path(os.path.abspath(os.path.expanduser(item)))  # noqa: PTH100, PTH111 (a link keeps its name)
    if not os.fspath(item) or not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a long name)
        raise ConfigurationError(f"documents: {os.fspath(item)[:200]!r} does not exist")
    if path.is_file():
        require_parser(path)
    problems: list[str] = []
    if not any(scan(path, problems)):
        raise nothing_readable(path, problems)
    return path


def nothing_readable(where: object, problems: list[str]) -> ConfigurationError:
    reason = "; ".join(problems[:3]) or f"it has no file of these types: {' '.join(sorted(READABLE))}"
    return ConfigurationError(f"documents: nothing readable in {where}: {reason}")


def scan(root: Path, problems: list[str]) -> Iterator[File]:
    """The documents at or under `root`. What cannot be looked at is added to `problems`."""
    if root.is_file():
        yield _file(str(root), root.stat(), "", "")
        return
    collection, real_root = _collection(root), root.resolve()
    pending = [(str(root), "")]
    while pending:
        folder, folders = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = [entry for entry in listing if not _SKIPPED.match(entry.name)]
        except OSError as error:
            problems.append(f"{folder}: {error.strerror}")
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, f"{folders} {entry.name}"))
                elif _is_document(entry) and (not entry.is_symlink() or _stays_in_view(entry.path, real_root)):
                    yield _file(entry.path, entry.stat(), collection, folders)
            except OSError as error:
                problems.append(f"{entry.path}: {error.strerror}")


def _file(path: str, status: os.stat_result, collection: str, folders: str) -> File:
    return File(
        path, status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", collection, folders
    )


def _is_document(entry: os.DirEntry[str]) -> bool:
    suffix = entry.name[entry.name.rfind(".") :].lower()
    return (suffix in READABLE or suffix in UNREADABLE) and entry.is_file()


def _stays_in_view(link: str, root: Path) -> bool:
    target = Path(link).resolve()
    return target.is_relative_to(root) and not any(part.startswith(".") for part in target.relative_to(root).parts)


def _collection(folder: Path) -> str:
    """The nearest name that says something: `postgresql-doc-15` for `postgresql-doc-15/html`."""
    for named in [folder, *folder.parents][:4]:
        if named == Path.home():  # a user's name is no subject, and should not reach a prompt
            break
        if not _GENERIC.fullmatch(named.name):
            return named.name
    return ""
