"""Writes the store's loose objects and refs, and small packs, for less than git costs to start."""

import hashlib
import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

from holt.files import write_atomically

_PACK_TYPES = {b"commit": 1, b"tree": 2, b"blob": 3}
_LARGEST_PACK = 1 << 20  # beyond this, git's deltas and streaming pay for its start


def path_of(git_dir: Path, object_id: str) -> str:
    return f"{git_dir}/objects/{object_id[:2]}/{object_id[2:]}"


def framed(kind: bytes, content: bytes) -> bytes:
    """An object as git hashes it."""
    return b"%b %d\0%b" % (kind, len(content), content)


def write_object(git_dir: Path, data: bytes, algorithm: str) -> str:
    """Store a framed object, and return its ID."""
    path = Path(path_of(git_dir, object_id := hashlib.new(algorithm, data).hexdigest()))
    try:
        os.utime(path)  # as git does, so that it is not pruned as old
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, zlib.compress(data, 1), 0o444)
    return object_id


def write_ref(git_dir: Path, ref: str, commit: str) -> bool:
    """Set a ref, under the lock that git takes. Return False if git must do it."""
    path = git_dir / ref
    lock = f"{path}.lock"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = open(lock, "x")  # noqa: SIM115 - only the lock's own holder may remove it
    except OSError:
        return False
    try:
        with file:
            file.write(f"{commit}\n")
            file.flush()
            os.fsync(file.fileno())
        os.replace(lock, path)
    except OSError:
        os.unlink(lock)
        return False
    return True


def pack_of(git_dir: Path, objects: Sequence[str], algorithm: str) -> bytes:
    """A pack of these objects. It is empty if they are large, or not all loose."""
    pack, room = bytearray(struct.pack(">4sII", b"PACK", 2, len(objects))), _LARGEST_PACK
    for object_id in objects:
        inflater = zlib.decompressobj()
        try:
            with open(path_of(git_dir, object_id), "rb") as file:
                data = inflater.decompress(file.read(room), room)
        except (OSError, zlib.error):
            return b""
        if not inflater.eof or (room := room - len(data)) <= 0:
            return b""
        header, _, content = data.partition(b"\0")
        pack.append(_PACK_TYPES[header.split()[0]] << 4 | len(content) & 0xF)
        size = len(content) >> 4
        while size:
            pack[-1] |= 0x80
            pack.append(size & 0x7F)
            size >>= 7
        pack += zlib.compress(content, 1)
    return bytes(pack) + hashlib.new(algorithm, pack).digest()
