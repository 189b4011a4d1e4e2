"""Checks a whole export and holds it on disk, so that a bad file changes nothing."""

import io
import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from holt.blackboard import lines
from holt.blackboard.archive import SCHEMA, Archive, Position, insert, row_of
from holt.blackboard.keys import FORMAT_VERSION
from holt.blackboard.lines import Line
from holt.blackboard.state import WorkflowState
from holt.blackboard.validation import check
from holt.errors import HoltError

LONGEST_LINE = 128 << 20
_PAGE_LINES, _PAGE_CHARACTERS = 500, 4 << 20
_READERS: dict[str, Callable[[Line], object]] = {
    "config": lines.read_config,
    "workflow": lines.read_workflow,
    "artefact": lines.read_artefact,
    "event": lines.check_event,
}
_SETTINGS = "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000;"
_OWN_TABLES = """
CREATE TABLE configs (id PRIMARY KEY, line);
CREATE TABLE unfinished (id PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE old (id PRIMARY KEY) WITHOUT ROWID;
"""
_FOR_REDIS = {
    "config": "SELECT line FROM configs",
    "workflow": "SELECT line FROM workflows WHERE rowid IN "
    "(SELECT rowid FROM workflows WHERE id NOT IN old)",
    "artefact": "SELECT line FROM artefacts WHERE rowid IN "
    "(SELECT rowid FROM artefacts WHERE workflow_id NOT IN old)",
    "event": "SELECT line FROM events WHERE (ms, number) >= (:ms, :number) ORDER BY ms, number",
}
_FOR_ARCHIVE = {
    "artefacts": "+workflow_id IN old",
    "workflows": "+id IN old",
    "events": "(+ms, number) < (:ms, :number)",
}


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


class Spool:
    """A checked export, in a temporary database laid out as the archive is.

    `source` names the file in errors.
    """

    def __init__(self, source: str) -> None:
        self.exported_at_ms = 0
        self.counts = dict.fromkeys(lines.KINDS, 0)
        self._source = source
        self._promised: object = None
        self._database = sqlite3.connect("")  # a temporary file, which no crash leaves behind
        self._database.executescript(_SETTINGS + SCHEMA + _OWN_TABLES)
        self._first_live_event = (0, 0)

    def close(self) -> None:
        self._database.close()

    def fill(self, file: io.BufferedReader) -> None:
        """Read and check a whole export. Raises `HoltError`, naming any bad line."""
        has_header = False
        for number, text in self._numbered(file):
            try:
                line = _DECODER.decode(text)
                if not has_header:
                    has_header = self._take_header(line)
                else:
                    self._take(line, text)
            except (KeyError, ValueError, TypeError, AttributeError, RecursionError) as error:
                raise self._invalid(f"Line {number}{_in_words(error)}") from error
            except sqlite3.IntegrityError as error:
                raise self._invalid(f"Line {number} repeats the ID of an earlier record") from error
            except sqlite3.OperationalError as error:
                raise HoltError(
                    "no room to check the export",
                    f"It is copied to the temporary folder first: {error}. Nothing was changed.",
                    "Make room there, or set TMPDIR to a larger disk.",
                ) from error
        if not has_header:
            raise self._invalid("It is empty")
        if self._promised is None:
            raise self._invalid("It was cut short: the last line of an export is missing")
        if self._promised != self.counts:
            raise self._invalid(f"Its last line counts {self._promised}, but it has {self.counts}")

    def lines_of(self, kind: str, ids: list[str]) -> dict[str, Line]:
        query = f"SELECT id, line FROM {kind}s WHERE id IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(ids)])
        return {each: json.loads(text) for each, text in rows}

    def set_aside_all_but(self, keep: int) -> bool:
        """Mark the finished workflows beyond the newest few as old. Return whether any are."""
        with self._database as database:
            marked = database.execute(
                "INSERT INTO old SELECT id FROM workflows WHERE id NOT IN unfinished "
                "ORDER BY at_us DESC, id DESC LIMIT -1 OFFSET ?",
                [keep],
            )
            return marked.rowcount > 0

    def copy_to(self, archive: Archive, events_before: Position | None) -> int:
        """Archive the old workflows and the events before them. Return how many events were new."""
        database = self._database
        ((newest_us,),) = database.execute("SELECT max(at_us) FROM workflows WHERE id IN old")
        last = database.execute("SELECT ms, number FROM events ORDER BY 1 DESC, 2 DESC LIMIT 1")
        bounds = (newest_us // 1000, 0), last.fetchone() or (0, 0), events_before
        self._first_live_event = min(filter(None, bounds))
        with archive.attached(database):
            for table, condition in _FOR_ARCHIVE.items():
                query = f"INSERT OR IGNORE INTO archive.{table} SELECT * FROM main.{table}"
                added = database.execute(f"{query} WHERE {condition}", self._bound()).rowcount
        return added

    def pages(self, kind: str) -> Iterator[list[Line]]:
        """The lines of one kind, but for those that were copied to the archive."""
        page, size = [], 0
        for (text,) in self._database.execute(_FOR_REDIS[kind], self._bound()):
            page.append(json.loads(text))
            size += len(text)
            if len(page) == _PAGE_LINES or size > _PAGE_CHARACTERS:
                yield page
                page, size = [], 0
        if page:
            yield page

    def _bound(self) -> dict[str, int]:
        return dict(zip(("ms", "number"), self._first_live_event, strict=True))

    def _numbered(self, file: io.BufferedReader) -> Iterator[tuple[int, str]]:
        start = file.peek(4)[:4]
        if start.startswith(b"\x1f\x8b"):
            raise self._invalid("It is compressed: unpack it first, or pipe it through `gzip -dc`")
        reader, number = io.TextIOWrapper(file, json.detect_encoding(start)), 0
        try:
            while text := reader.readline(LONGEST_LINE + 1):
                number += 1
                if len(text) > LONGEST_LINE:
                    raise self._invalid(f"Line {number} is longer than {LONGEST_LINE >> 20} MiB")
                if text := text.strip("\ufeff\x1a").strip():
                    yield number, text
        except UnicodeError as error:
            raise self._invalid("It is not text in UTF-8, UTF-16 or UTF-32") from error
        finally:
            reader.detach()

    def _take_header(self, line: Any) -> bool:
        if not isinstance(line, dict) or line.get("record") != "header":
            raise ValueError("it is not the header that an export begins with")
        check(line["format"], int, "format")
        if line["format"] > FORMAT_VERSION:
            raise HoltError(
                f"{self._source} was made by a newer holt",
                f"It has format {line['format']}, and this holt reads up to {FORMAT_VERSION}. "
                "Nothing was changed.",
                "Upgrade holt.",
            )
        check(line["exported_at_ms"], int, "exported_at_ms")
        self.exported_at_ms = line["exported_at_ms"]
        return True

    def _take(self, line: Any, text: str) -> None:
        if not isinstance(line, dict):
            raise ValueError("it is not a JSON object")
        if (kind := line["record"]) == "end" and self._promised is None:
            self._promised = line["counts"]
            return
        if kind not in _READERS:
            raise ValueError(f"a record of kind {kind!r:.40} does not belong here")
        check(line["id"], str, "id")
        record = _READERS[kind](line)
        if is_format_1 := kind == "workflow" and "children" not in line:
            line["children"] = []
        if is_format_1 or not text.isascii():  # `export` passes the archive's text on as it is
            text = lines.text_of(line)
        if kind == "config":
            self._database.execute("INSERT INTO configs VALUES (?, ?)", [line["id"], text])
        else:
            insert(self._database, kind, [row_of(line, text)], "INSERT")
        if isinstance(record, WorkflowState) and _is_unfinished(record):
            self._database.execute("INSERT INTO unfinished VALUES (?)", [line["id"]])
        self.counts[kind] += 1

    def _invalid(self, why: str) -> HoltError:
        return HoltError(
            f"cannot import {self._source}",
            f"{why}. Nothing was changed.",
            "Use the whole file as this wrote it:\n  holt export > record.jsonl",
        )


def _in_words(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f" is not one JSON object ({error.msg}, column {error.colno})"
    return f": it has no {error}" if isinstance(error, KeyError) else f": {error}"


def _is_unfinished(state: WorkflowState) -> bool:
    has_work = any(job.is_open for job in state.jobs.values())
    return state.workflow.is_open or has_work or any(it.state == "running" for it in state.children)
