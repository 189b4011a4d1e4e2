"""The /etc that a bubblewrap sandbox sees: a copy of the harmless part of the host's.

Each mount costs bubblewrap a third of a millisecond, so one copy replaces some twenty mounts.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from holt.files import holt_home, private_folder, remove

HOME = "/home/agent"
# Named one by one: the rest of /etc holds keys and password hashes.
_SHOWN = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release"),
    *("resolv.conf", "hosts", "nsswitch.conf", "gai.conf", "services", "protocols", "mime.types"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "fonts"),
    *("java-*", "maven", "python3*", "perl"),
)
_ACCOUNTS = {"passwd": f"agent:x:1000:1000::{HOME}:/bin/sh\n", "group": "agent:x:1000:\n"}
_HOST = Path("/etc")
_DAY = 86400


def arguments(mounts: Sequence[Path]) -> list[str]:
    """One mount, unless the user's `mounts` need places of their own under /etc."""
    copy = current_copy()
    names = ["."]
    if any(str(mount).startswith("/etc/") for mount in mounts):
        names = [*_ACCOUNTS, *(str(path.relative_to(_HOST)) for path in _entries(_HOST))]
    return [word for it in names for word in ("--ro-bind-try", str(copy / it), str(_HOST / it))]


def current_copy(host: Path = _HOST) -> Path:
    """The copy of /etc to mount.

    Made anew when one of the entries changes, as resolv.conf does, and otherwise daily.
    """
    times = [time.time() // _DAY]
    for path in _entries(host):
        with contextlib.suppress(OSError):
            times.append(os.stat(path).st_ctime_ns)
    copy = holt_home() / "etc" / hashlib.sha256(repr(times).encode()).hexdigest()[:16]
    if not copy.is_dir():
        _make(host, copy)
    return copy


@functools.cache
def _entries(host: Path) -> list[Path]:
    return [path for pattern in _SHOWN for path in host.glob(pattern)]


def _make(host: Path, copy: Path) -> None:
    for old in private_folder(copy.parent).iterdir():
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - 7 * _DAY:  # no job runs for that long
                remove(old)
    draft = Path(tempfile.mkdtemp(dir=copy.parent))
    for source in _entries(host):
        target = draft / source.relative_to(host)
        target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # what we cannot read, a job could not either
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True, copy_function=shutil.copy)
            else:
                shutil.copy(source, target)
    for name, text in _ACCOUNTS.items():
        (draft / name).write_text(text)
    try:
        draft.rename(copy)
    except OSError:  # another job was quicker
        remove(draft)
