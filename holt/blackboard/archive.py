"""Finished history in SQLite, so that Redis stays small. A record is its line of an export."""

import contextlib
import json
import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.blackboard.keys import FORMAT_VERSION
from holt.errors import HoltError
from holt.text import printable

if TYPE_CHECKING:
    import sqlite3

#: A record's time in thousandths of a millisecond, and its ID: its place in every listing.
Place = tuple[float, str]
#: The two numbers of an event's cursor.
Position = tuple[int, int]
Row = tuple[Any, ...]
COLUMNS = {
    "workflow": "id, at_us, summary, job_ids, line",
    "artefact": "id, at_us, workflow_id, line",
    "event": "ms, number, line",
}
SCHEMA = f"""
PRAGMA page_size = 16384;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS workflows ({COLUMNS["workflow"]}, PRIMARY KEY (id));
CREATE TABLE IF NOT EXISTS artefacts ({COLUMNS["artefact"]}, PRIMARY KEY (id));
CREATE TABLE IF NOT EXISTS events ({COLUMNS["event"]}, PRIMARY KEY (ms, number));
CREATE INDEX IF NOT EXISTS workflows_by_time ON workflows (at_us, id);
CREATE INDEX IF NOT EXISTS artefacts_by_time ON artefacts (at_us, id);
CREATE INDEX IF NOT EXISTS artefacts_by_workflow ON artefacts (workflow_id);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LOCK_WAIT = 600  # seconds; a large import holds the file for a while
_LARGEST = 2**63 - 1


def row_of(line: Mapping[str, Any], text: str) -> Row:
    """The `COLUMNS` of a line that has been checked. `text` is its JSON."""
    if line["record"] == "artefact":
        return line["id"], line["at_us"], line["workflow_id"], text
    if line["record"] == "event":
        return *map(int, line["id"].split("-")), text
    job_ids = "".join(f" {job['id']}" for job in line["jobs"])
    return line["id"], line["at_us"], json.dumps(line["workflow"]), job_ids, text


def insert(database: "sqlite3.Connection", kind: str, rows: Iterable[Row], verb: str) -> None:
    marks = "?" + ", ?" * COLUMNS[kind].count(",")
    database.executemany(f"{verb} INTO {kind}s VALUES ({marks})", rows)


class Archive:
    """Nothing is ever deleted from it. With no `path`, or no file yet, it reads as empty.

    Each call opens the file anew, so any thread may make it and there is nothing to close.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path

    def add(self, rows: Mapping[str, Iterable[Row]]) -> None:
        """Store rows of each kind, all or none. Once this returns, they are on disk."""
        with self._writing() as database, database:
            for kind, listed in rows.items():
                insert(database, kind, listed, "REPLACE")

    @contextlib.contextmanager
    def attached(self, other: "sqlite3.Connection") -> Iterator[None]:
        """Let another database write to this one, as `archive`, in one transaction."""
        with self._writing():
            other.execute("ATTACH ? AS archive", [os.fsencode(self.path or "")])
            other.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT * 1000}")
            other.execute("PRAGMA archive.cache_size = -32000")
            with other:
                yield

    def texts(self, kind: str, ids: Sequence[str], column: str = "line") -> dict[str, str]:
        query = f"SELECT id, {column} FROM {kind}s WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._rows(query, json.dumps(ids))) if ids else {}

    def places(self, kind: str, after: Place, last_us: float, step: int, limit: int) -> list[Place]:
        """The next places, forwards if `step` is 1 and backwards if it is -1, up to a time."""
        beyond, within, order = (">", "<=", "ASC") if step > 0 else ("<", ">=", "DESC")
        return self._rows(
            f"SELECT at_us, id FROM {kind}s WHERE (at_us, id) {beyond} (?, ?) AND at_us {within} ? "
            f"ORDER BY at_us {order}, id {order} LIMIT ?",
            *after,
            last_us,
            limit,
        )

    def ids_starting_with(self, prefix: str, limit: int) -> list[tuple[str, str]]:
        """Pairs of an artefact's ID and its workflow's."""
        query = "SELECT id, workflow_id FROM artefacts WHERE id BETWEEN ? AND ? ORDER BY id LIMIT ?"
        return self._rows(query, printable(prefix), printable(prefix) + "~", limit)

    def artefacts_of(self, workflow_id: str, containing: str = "") -> dict[str, str]:
        query = "SELECT id, line FROM artefacts WHERE workflow_id = ? AND instr(line, ?)"
        return dict(self._rows(query, workflow_id, containing))

    def workflows_with_job(self, prefix: str) -> list[str]:
        """The IDs of those that have a job whose ID starts with this, newest first."""
        query = "SELECT id FROM workflows WHERE instr(job_ids, ?) ORDER BY +at_us DESC"
        return [each for (each,) in self._rows(query, f" {prefix}")]

    def events_after(self, position: Position, limit: int) -> list[tuple[Position, str]]:
        query = "SELECT * FROM events WHERE (ms, number) > (?, ?) ORDER BY ms, number LIMIT ?"
        rows = self._rows(query, *(min(it, _LARGEST) for it in position), limit)
        return [((ms, number), text) for ms, number, text in rows]

    def count(self, kind: str) -> int:
        return sum(count for (count,) in self._rows(f"SELECT count(*) FROM {kind}s"))

    @contextlib.contextmanager
    def _writing(self) -> Iterator["sqlite3.Connection"]:
        with self._opened() as database:
            database.execute("PRAGMA synchronous = EXTRA")  # Redis's copy is about to be deleted
            if not _has_tables(database):
                database.executescript(SCHEMA)
            yield database

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not (self.path and self.path.exists()):
            return []
        with self._opened() as database:
            return database.execute(query, values).fetchall() if _has_tables(database) else []

    @contextlib.contextmanager
    def _opened(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3

        assert self.path
        try:
            with contextlib.closing(sqlite3.connect(self.path, _LOCK_WAIT)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            quoted = shlex.quote(str(self.path))
            raise HoltError(
                "cannot use the archive",
                f"{self.path} holds this instance's older workflows, and SQLite says: {error}.",
                "If the disk is full, make room. If the file is damaged, save what is left of it:\n"
                f"  mv {quoted} {quoted}.damaged\n"
                f"  sqlite3 {quoted}.damaged .recover | sqlite3 {quoted}",
            ) from error


def _has_tables(database: "sqlite3.Connection") -> bool:
    return bool(database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])
