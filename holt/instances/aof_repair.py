"""Mends Redis's append-only file when a power cut or a full disk has left rubbish at its end.

Redis itself copes with a file that merely stops short, but refuses to start on this.
"""

import mmap
import re
import time
from pathlib import Path

from holt.files import write_atomically

COMPLAINT = "-check-aof"  # the tool that Redis and Valkey recommend as they give up
_HEADER = re.compile(rb"([*$])(\d{1,10})\r\n")
_COMMAND = re.compile(rb"\*\d+\r\n\$\d+\r\n[A-Za-z]+\r\n")


def mend(data_folder: Path) -> str:
    """Cut off a torn end and keep it beside the file. Return what was done, or '' if nothing.

    Damage with commands after it is left alone: cutting there would drop acknowledged work.
    """
    files = data_folder.glob("**/*.incr.aof")
    path = max(files, key=lambda it: (len(it.name), it.name), default=None)
    if path is None or not path.stat().st_size:
        return ""
    with open(path, "r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            end = 0
            while following := _after_command(data, end):
                end = following
            if end == len(data) or _COMMAND.search(data, end + 1):
                return ""
            torn = data[end:]
        kept = data_folder / f"torn-{time.time_ns() // 1_000_000}"
        write_atomically(kept, torn)
        file.truncate(end)
    return f"Its last {len(torn)} bytes were no whole record, and are now in {kept}."


def _after_command(data: mmap.mmap, position: int) -> int:
    """Where the command that starts at `position` ends, or 0 if none does."""
    if not (count := _HEADER.match(data, position)) or count[1] != b"*":
        return 0
    position = count.end()
    for _ in range(int(count[2])):
        if not (size := _HEADER.match(data, position)) or size[1] != b"$":
            return 0
        position = size.end() + int(size[2]) + 2
        if data[position - 2 : position] != b"\r\n":
            return 0
    return position
