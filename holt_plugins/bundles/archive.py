"""A bundle's .tar.gz: refusing what could escape its folder or fill the disk, and unpacking it."""

import gzip
import json
import math
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from holt.api import HoltError
from holt.text import decode

if TYPE_CHECKING or sys.version_info >= (3, 11, 4):
    import tarfile
else:  # as on Debian 12, whose tarfile has no filters
    from backports import tarfile

ENTRY = "bin/agent"
MAX_ARCHIVE_BYTES = 512 << 20
MAX_UNPACKED_BYTES = 2 << 30
MAX_ENTRIES = 200_000
_MAX_READ = 1 << 20
_DEFAULT_NODE = "20"


@dataclass(frozen=True)
class Bundle:
    """What a bundle says of itself, and what its files show."""

    manifest: Mapping[str, Any]
    launcher: bytes
    has_javascript: bool

    def field(self, *keys: str) -> str:
        found: Any = self.manifest
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return str(found)[:200] if isinstance(found, str | int | float) else ""

    @property
    def programs(self) -> list[str]:
        """What it needs in the sandbox. Plain shell bundles often declare Node all the same."""
        starts_node = self.launcher.startswith(b"#!") and re.search(rb"\bnode\b", self.launcher)
        is_node = self.has_javascript and self.field("runtime", "type").lower() in ("", "node")
        needs_git = self.field("capabilities", "needsGit").lower() == "true"
        return ["node"] * bool(starts_node or is_node) + ["git"] * needs_git

    @property
    def node_major(self) -> str:
        found = re.match(r"\D*(\d{1,3})\b", self.field("runtime", "version"))
        return found[1] if found else _DEFAULT_NODE

    @property
    def uses_claude_code(self) -> bool:
        engine = self.field("engine", "name") + self.field("engine", "sdk")
        return "node" in self.programs and "claude" in engine.lower()


class _Refused(Exception):
    pass


class _Rationed(gzip.GzipFile):
    """A gzip stream that limits how much may be read.

    tarfile reads an extended header whole, at once or in pieces, whatever size it claims.
    """

    ration: float = _MAX_READ

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= self.ration:
            raise _Refused("one of its headers is absurdly large")
        self.ration -= size
        return super().read(size)


def inspect(path: Path, label: str = "", unpack_to: Path | None = None) -> Bundle:
    """Check a whole archive, unpacking it as well if given an empty folder."""
    try:
        if path.stat().st_size > MAX_ARCHIVE_BYTES:
            raise _Refused(f"it is larger than {MAX_ARCHIVE_BYTES >> 20} MiB")
        with _Rationed(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            members = dict(_checked(archive, stream))
            stream.ration = math.inf  # the rest is content, whose size is now known
            _check_links(members)
            bundle = _describe(archive, members)
            if unpack_to:
                _unpack(archive, members, unpack_to)
            return bundle
    except _Refused as refused:
        why = str(refused)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        why = "it is not a whole .tar.gz archive"
    raise HoltError(
        "invalid agent bundle",
        f"{label or path}: {why}.",
        f"A bundle holds manifest.json and the program {ENTRY}. To make one:\n"
        "  tar -czf agent.tar.gz -C FOLDER .",
    )


def _checked(archive: tarfile.TarFile, stream: _Rationed) -> Iterator[tuple[str, tarfile.TarInfo]]:
    size = 0
    for count, member in enumerate(archive, 1):
        stream.ration = _MAX_READ
        name = PurePosixPath(member.name)
        size += abs(member.size)
        if name.is_absolute() or ".." in name.parts or "\0" in member.name + member.linkname:
            raise _Refused(f"{member.name} would land outside its folder")
        if not (member.isfile() or member.isdir() or member.issym() or member.islnk()):
            raise _Refused(f"{member.name} is a device or a pipe")
        if size > MAX_UNPACKED_BYTES or count > MAX_ENTRIES:
            raise _Refused(
                f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_ENTRIES:,} files"
            )
        if name.parts:
            yield str(name), member


def _check_links(members: Mapping[str, tarfile.TarInfo]) -> None:
    """Refuse links that could lead out of the bundle.

    No link leads out if each first climbs through real folders, and then only descends.
    """
    not_folders = {name.casefold() for name, member in members.items() if not member.isdir()}
    for name, member in members.items():
        path, target = PurePosixPath(name), PurePosixPath(member.linkname)
        if any(str(parent).casefold() in not_folders for parent in path.parents):
            raise _Refused(f"{name} lies beneath a link or a file")
        climbs = target.parts.count("..")
        climbs_first = ".." not in target.parts[climbs:]
        stays_inside = not target.is_absolute() and climbs_first and climbs < len(path.parts)
        is_known_file = str(target) in members and members[str(target)].isfile()
        if (member.issym() and not stays_inside) or (member.islnk() and not is_known_file):
            raise _Refused(f"the link {name} may lead outside its folder")


def _describe(archive: tarfile.TarFile, members: Mapping[str, tarfile.TarInfo]) -> Bundle:
    def start_of(name: str) -> bytes:
        try:
            file = archive.extractfile(members[name])
        except (KeyError, RecursionError):
            file = None
        if file is None:
            wrapped = next((it for it in members if it.partition("/")[2] == name), "")
            hint = f", only {wrapped}: it must have no wrapping folder" if wrapped else ""
            raise _Refused(f"it has no {name}{hint}")
        return file.read(_MAX_READ // 2)

    try:
        manifest = json.loads(decode(start_of("manifest.json")))
    except (ValueError, RecursionError) as error:
        raise _Refused(f"its manifest.json is not JSON ({error})") from error
    if not isinstance(manifest, dict):
        raise _Refused("its manifest.json is not a JSON object")
    has_javascript = any(name.endswith((".js", ".mjs", ".cjs")) for name in members)
    return Bundle(manifest, start_of(ENTRY), has_javascript)


def _unpack(archive: tarfile.TarFile, members: Mapping[str, tarfile.TarInfo], folder: Path) -> None:
    """Unpack a checked archive. Links come last, so that nothing is written through one."""
    ordered = sorted(members.values(), key=lambda member: (member.issym(), member.islnk()))
    archive.extractall(folder, ordered, filter="data")
    (folder / ENTRY).chmod(0o755)  # an archive made on Windows has no modes
