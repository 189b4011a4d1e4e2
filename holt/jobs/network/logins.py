"""Logins of package indexes, which the proxy adds to downloads so that a sandbox never has them."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from holt.jobs.network.certificates import Authority

PACKAGE_FILE = re.compile(r"\.(whl(\.metadata)?|tar\.gz|tgz)$")
_SOURCE_ARCHIVE = re.compile(r"/archive[/.]")  # a whole repository, where a forge is the index
# Servers differ on where such a path leads.
_UNCLEAR_PATH = re.compile(r"/\.\.(/|$)|[;\\?#]|%[0-9a-fA-F]{2}")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


@dataclass(frozen=True)
class Login:
    """The `Authorization` header for the index at `path`, which ends with a slash.

    With `has_files_elsewhere`, it also serves for package files anywhere on that host.
    `is_unverified` says that the user's settings accept any certificate from it.
    """

    origin: Origin
    path: str
    header: str = field(repr=False)
    has_files_elsewhere: bool = False
    is_unverified: bool = False

    @property
    def secrets(self) -> list[str]:
        kind, _, token = self.header.partition(" ")
        if kind != "Basic":
            return [token]
        try:
            user, _, password = base64.b64decode(token).decode().partition(":")
        except ValueError:
            return [token]
        return [token, password or user]


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode(errors="replace")).decode()


class Logins:
    """The logins for one run of `setup`. `have_served` says whether an index accepted one."""

    def __init__(self, logins: Iterable[Login]) -> None:
        self._logins = sorted(logins, key=lambda it: -len(it.path))
        self.origins = {it.origin for it in self._logins}
        self.have_served = False

    @cached_property
    def authority(self) -> "Authority | None":
        """What signs the proxy's certificates, if it has to stand in for an https index."""
        if not any(it.scheme == "https" for it in self.origins):
            return None
        from holt.jobs.network.certificates import Authority

        return Authority()

    def for_request(self, method: str, origin: Origin, raw_path: str) -> Login | None:
        """The login for a download from an index. No other request gets one."""
        path = unquote(raw_path)
        if method not in ("GET", "HEAD") or _UNCLEAR_PATH.search(path):
            return None
        here = [it for it in self._logins if it.origin == origin]
        fitting = [it for it in here if f"{path}/".startswith(it.path)]
        if PACKAGE_FILE.search(path) and not _SOURCE_ARCHIVE.search(path):
            fitting += [it for it in here if it.has_files_elsewhere]
        return next(iter(fitting), None)
