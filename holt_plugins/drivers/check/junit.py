"""Finds and reads JUnit XML. Code under test wrote it, so nothing in it is trusted to be sane."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from xml.parsers import expat

from holt_plugins.drivers.check.results import Case, Status

MAX_REPORT_BYTES = 64 << 20
_STATUS_OF = {"skipped": Status.SKIPPED, "failure": Status.FAILED, "error": Status.ERROR}
# What Node and Go call a failure that stands for a whole file or package.
_UNLOADED = re.compile(r"[/\\]\S+\.[cm]?[jt]sx?$|\[(build|setup) failed\]$")


class _NotAReport(Exception):
    pass


def xml_files(folders: Iterable[Path]) -> set[tuple[str, int]]:
    """Each regular `.xml` file that no symlink leads to, with the time of its last change."""
    found = set()
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for path in (os.path.join(parent, name) for name in names if name.endswith(".xml")):
                with contextlib.suppress(OSError):
                    if stat.S_ISREG((facts := os.lstat(path)).st_mode):
                        found.add((path, facts.st_ctime_ns))
    return found


def read(paths: Iterable[str], complain: Callable[[str], None]) -> list[Case]:
    """Each test with its status. Other XML is passed over; a damaged report counts as none."""
    cases = []
    for path in paths:
        try:
            cases += _Report().read(path)
        except _NotAReport:
            continue
        except (expat.ExpatError, ValueError, LookupError, OSError) as error:
            complain(f"cannot read {os.path.basename(path)} as JUnit XML: {error}")
    return [
        (
            name,
            Status.ERROR if status is Status.FAILED and _UNLOADED.search(name[-300:]) else status,
        )
        for name, status in cases
    ]


class _Report:
    def __init__(self) -> None:
        self._cases: list[Case] = []
        self._open: list[str] = []

    def read(self, path: str) -> list[Case]:
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = self._start
        parser.EndElementHandler = lambda tag: self._open.pop()
        parser.EntityDeclHandler = self._refuse_entity
        with open(path, "rb") as file:
            parser.Parse(file.read(1 << 16), False)  # enough to tell a report from other XML
            if os.fstat(file.fileno()).st_size > MAX_REPORT_BYTES:
                raise ValueError(f"it is larger than {MAX_REPORT_BYTES >> 20} MiB")
            parser.Parse(file.read(), True)
        return self._cases

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        if not self._open and tag not in ("testsuites", "testsuite"):
            raise _NotAReport
        if tag == "testcase":
            name = ".".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
            was_run = attributes.get("status") not in ("notrun", "disabled", "skipped")
            self._cases.append((name, Status.PASSED if was_run else Status.SKIPPED))
        elif tag in _STATUS_OF and self._open[-1] == "testcase":
            name, status = self._cases[-1]
            if status is not Status.SKIPPED:  # Node's `todo` is both skipped and a failure
                self._cases[-1] = (name, _STATUS_OF[tag])
        self._open.append(tag)

    @staticmethod
    def _refuse_entity(*declaration: object) -> None:
        raise ValueError("it declares an entity")
