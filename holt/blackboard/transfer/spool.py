"""Checks a whole export and holds it on disk, so that a bad file changes nothing."""

import contextlib
import io
import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from holt.blackboard.keys import FORMAT_VERSION
from holt.blackboard.transfer import lines
from holt.blackboard.transfer.lines import Line
from holt.blackboard.validation import check
from holt.errors import HoltError

LONGEST_LINE = 128 << 20
_PAGE_LINES, _PAGE_CHARACTERS = 500, 4 << 20
_READERS: dict[str, Callable[[Line], object]] = {
    "config": lines.read_config,
    "workflow": lines.read_workflow,
    "artefact": lines.read_artefact,
    "event": lines.read_event,
}


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


class Spool:
    """A checked export, held in a temporary database. `source` names the file in errors."""

    def __init__(self, source: str) -> None:
        self.exported_at_ms = 0
        self.counts = dict.fromkeys(lines.KINDS, 0)
        self._source = source
        self._promised: object = None
        self._database = sqlite3.connect("")  # a temporary file, which no crash leaves behind
        self._database.execute("CREATE TABLE lines (kind, key, text)")
        self._database.execute("CREATE UNIQUE INDEX by_key ON lines (kind, key)")

    def close(self) -> None:
        self._database.close()

    def fill(self, file: io.BufferedReader) -> None:
        """Read and check a whole export. Raises `HoltError`, naming any bad line."""
        has_header = False
        for number, text in self._numbered(file):
            with self._blaming(number):
                line = _DECODER.decode(text)
                if not has_header:
                    has_header = self._take_header(line)
                else:
                    self._take(line, text)
        if not has_header:
            raise self._invalid("It is empty")
        if self._promised is None:
            raise self._invalid("It was cut short: the last line of an export is missing")
        if self._promised != self.counts:
            raise self._invalid(f"Its last line counts {self._promised}, but it has {self.counts}")

    def pages(self, kind: str) -> Iterator[list[Line]]:
        page, size = [], 0
        for (text,) in self._database.execute(
            "SELECT text FROM lines WHERE kind = ? ORDER BY key", [kind]
        ):
            page.append(json.loads(text))
            size += len(text)
            if len(page) == _PAGE_LINES or size > _PAGE_CHARACTERS:
                yield page
                page, size = [], 0
        if page:
            yield page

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

    @contextlib.contextmanager
    def _blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except json.JSONDecodeError as error:
            raise self._invalid(
                f"Line {number} is not one JSON object ({error.msg}, column {error.colno})"
            ) from error
        except KeyError as error:
            raise self._invalid(f"Line {number}: it has no {error}") from error
        except sqlite3.IntegrityError as error:
            raise self._invalid(f"Line {number} repeats the ID of an earlier record") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise self._invalid(f"Line {number}: {error}") from error
        except sqlite3.OperationalError as error:
            raise HoltError(
                "no room to check the export",
                f"It is copied to the temporary folder first: {error}. Nothing was changed.",
                "Make room there, or set TMPDIR to a larger disk.",
            ) from error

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
        check(key := line["id"], str, "id")
        _READERS[kind](line)
        if kind == "event":  # sorts as Redis orders them
            key = "-".join(part.zfill(20) for part in key.split("-"))
        self._database.execute("INSERT INTO lines VALUES (?, ?, ?)", [kind, key, text])
        self.counts[kind] += 1

    def _invalid(self, why: str) -> HoltError:
        return HoltError(
            f"cannot import {self._source}",
            f"{why}. Nothing was changed.",
            "Use the whole file as this wrote it:\n  holt export > record.jsonl",
        )
