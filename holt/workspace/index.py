"""Reads git's index, several times faster than building dulwich's objects."""

import struct
from dataclasses import dataclass
from typing import Final

# ctime and mtime (seconds, nanoseconds), inode, mode, size, object ID, flags.
_ENTRY = ">4I4x2I8xI{}sH"
INODE: Final = 4
MODE: Final = 5
OBJECT_ID: Final = 7
_ID_BYTES = {"sha1": 20, "sha256": 32}
_ASSUME_VALID, _EXTENDED, _STAGE, _NAME_LENGTH = 0x8000, 0x4000, 0x3000, 0x0FFF
_SKIP_WORKTREE = 0x4000
Entry = tuple[int, int, int, int, int, int, int, bytes, int]


class Unsure(Exception):
    """Only git can read this index, or say whether the tree is clean."""


@dataclass
class Index:
    entries: dict[bytes, Entry]
    unchecked: set[bytes]  # git does not look at these in the working tree
    tree: bytes | None  # what the entries would be committed as, where git has noted it


def read_index(data: bytes, object_format: str = "sha1") -> Index:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC" or version not in (2, 3):
        raise Unsure
    index = Index({}, set(), None)
    layout = struct.Struct(_ENTRY.format(id_bytes := _ID_BYTES[object_format]))
    entries, unpack, fixed, offset = index.entries, layout.unpack_from, layout.size, 12
    for _ in range(count):
        entry = unpack(data, offset)
        flags, name_start = entry[8], offset + fixed
        if flags < _NAME_LENGTH:
            name_end = name_start + flags
        else:
            name_start, name_end = _unusual_entry(index, data, name_start, flags)
        entries[data[name_start:name_end]] = entry
        offset += (name_end - offset + 8) & ~7
    while offset < len(data) - id_bytes:
        name, size = struct.unpack_from(">4sI", data, offset)
        offset += 8
        if name == b"TREE" and not data.startswith(b"\0-", offset):
            start = data.index(b"\n", offset) + 1
            index.tree = data[start : start + id_bytes]
        elif not name[:1].isupper():  # one that a reader must understand: split or sparse
            raise Unsure
        offset += size
    return index


def _unusual_entry(index: Index, data: bytes, name_start: int, flags: int) -> tuple[int, int]:
    extended = 0
    if flags & _EXTENDED:
        extended = int.from_bytes(data[name_start : name_start + 2])
        name_start += 2
    if flags & _STAGE or extended & ~_SKIP_WORKTREE:  # a conflict, or an intent to add
        raise Unsure
    name_end = data.index(b"\0", name_start)
    if flags & _ASSUME_VALID or extended:
        index.unchecked.add(data[name_start:name_end])
    return name_start, name_end
