"""What is kept beside DBOS's tables: uploads, reports, and which processes are alive. Everything here blocks."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from definable_research.core.errors import ConfigurationError
from definable_research.core.text import one_line
from definable_research.reports import Report
from definable_research.service.errors import Refusal
from definable_research.service.schemas import Document, ReportSummary
from definable_research.service.settings import ServerSettings

_SCHEMA_LOCK = 0x646566696E65
_NOW = sa.cast(sa.extract("epoch", sa.func.now()), sa.Double)  # the database's clock, which all machines share
_tables = sa.MetaData()


def _table(name: str, /, **columns: Any) -> sa.Table:
    key, since = sa.Column("id", sa.String, primary_key=True), sa.Column("since", sa.Double, default=time.time)
    return sa.Table(f"research_{name}_v1", _tables, key, since, *(sa.Column(*each) for each in columns.items()))


_documents = _table("documents", name=sa.String, size=sa.BigInteger, content=sa.LargeBinary)
_reports = _table("reports", job=sa.String, type=sa.String, json=sa.Text)
_workers = _table("workers", queue=sa.String)
sa.Index("research_reports_v1_by_job", _reports.c.job)


def database_url(settings: ServerSettings) -> sa.URL:
    if not settings.database_url:
        folder = settings.data_dir.expanduser().absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (file := folder / "service.sqlite3").touch(0o600)  # it holds questions and documents
        return sa.URL.create("sqlite", database=str(file))
    with suppress(sa.exc.ArgumentError, ValueError):  # their messages may quote the password
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    raise ConfigurationError("The database URL must look like postgresql://user@host/name. Leave it out for SQLite.")


class Store:
    def __init__(self, url: sa.URL) -> None:
        is_sqlite = url.get_backend_name() == "sqlite"
        waiting = {"timeout": 30} if is_sqlite else {"connect_timeout": 10}
        self._database = sa.create_engine(url, connect_args=waiting, pool_pre_ping=True, hide_parameters=True)
        try:
            with self._database.begin() as connection:
                # Processes that start together take turns. With WAL, readers do not wait for the writer.
                if is_sqlite:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                else:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
                _tables.create_all(connection)
        except sa.exc.DBAPIError as error:
            raise ConfigurationError(f"Cannot use the database: {one_line(str(error.orig))}") from None

    def close(self) -> None:
        self._database.dispose()

    def add_document(self, name: str, content: bytes, room_mb: int) -> Document:
        [(used,)] = self._rows(sa.select(sa.func.coalesce(sa.func.sum(_documents.c.size), 0)))
        if used + len(content) > room_mb * 1_000_000:
            raise Refusal(413, f"Uploads may take {room_mb:,} MB in all. Remove some first.")
        document = Document(id=uuid4().hex, name=name, size=len(content))
        self._change(_documents.insert().values(**dict(document), content=content))
        return document

    def documents(self) -> list[Document]:
        query = sa.select(*_documents.c["id", "name", "size"]).order_by(_documents.c.since)
        return [Document(**row._asdict()) for row in self._rows(query)]

    def write_documents(self, ids: Sequence[str], folder: Path) -> list[Path]:
        """Each goes in a folder of its own, since two may have one name."""
        paths = []
        for id in dict.fromkeys(ids):
            if not (rows := self._rows(sa.select(*_documents.c["name", "content"]).filter_by(id=id))):
                raise ConfigurationError(f"The document {id} has been removed.")
            (path := folder / id / rows[0].name).parent.mkdir()
            path.write_bytes(rows[0].content)
            paths.append(path)
        return paths

    def remove_document(self, id: str) -> None:
        if not self._change(_documents.delete().filter_by(id=id)):
            raise Refusal(404, "There is no such document.")

    def add_report(self, job: str, report: Report) -> str:
        id = uuid4().hex
        self._change(_reports.insert().values(id=id, job=job, type=report.type, json=report.model_dump_json()))
        return id

    def reports(self, job: str) -> list[ReportSummary]:
        query = sa.select(*_reports.c["id", "type"]).filter_by(job=job).order_by(_reports.c.since)
        return [ReportSummary(**row._asdict()) for row in self._rows(query)]

    def report(self, job: str, id: str) -> Report:
        if not (rows := self._rows(sa.select(_reports.c.json).filter_by(job=job, id=id))):
            raise Refusal(404, "There is no such report.")
        return Report.model_validate_json(rows[0].json)

    def remove_reports(self, job: str) -> None:
        self._change(_reports.delete().filter_by(job=job))

    def mark_alive(self, worker: str, queue: str) -> None:
        if not self._change(_workers.update().filter_by(id=worker).values(since=_NOW)):
            self._change(_workers.insert().values(id=worker, queue=queue, since=_NOW))

    def mark_gone(self, worker: str, timeout: float) -> None:
        self._change(_workers.delete().where((_workers.c.id == worker) | (_workers.c.since < _NOW - timeout)))

    def workers(self, queue: str, timeout: float) -> set[str]:
        query = sa.select(_workers.c.id).filter_by(queue=queue).where(_workers.c.since >= _NOW - timeout)
        return {row.id for row in self._rows(query)}

    def _rows(self, query: sa.Select[*tuple[Any, ...]]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self._database.connect() as connection:
            return connection.execute(query).all()

    def _change(self, statement: sa.Executable) -> int:
        with self._database.begin() as connection:
            return connection.execute(statement).rowcount
