"""The /etc that a bubblewrap sandbox sees: a copy of the harmless part of the host's.

Each mount costs bubblewrap a third of a millisecond, so one copy replaces some twenty mounts.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from holt.files import holt_home, private_folder, remove
from holt_plugins.sandboxes import account

HOME = "/home/agent"
HOSTNAME = "localhost"
# Named one by one: the rest of /etc holds keys and password hashes.
_SHOWN = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release"),
    *("resolv.conf", "hosts", "nsswitch.conf", "gai.conf", "services", "protocols", "mime.types"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "fonts"),
    *("timezone", "locale.alias", "host.conf", "networks", "rpc", "shells", "terminfo", "magic"),
    *("debian_version", "*-release", "papersize", "ImageMagick-*", "xml", "sgml"),
    *("java", "java-*", "maven", "python3*", "perl", "php/*/cli", "php/*/mods-available", "R"),
)
# The accounts that every system has. Files of the host's other users seem to be nobody's.
_USUAL = {"root": 0, "daemon": 1, "bin": 2, "nobody": 65534}
_OURS = account.files((1000, 1000), HOME)
_MADE = {
    **_OURS,
    "passwd": _OURS["passwd"]
    + "".join(f"{name}:x:{it}:{it}:{name}:/:/bin/sh\n" for name, it in _USUAL.items()),
    "group": _OURS["group"]
    + "".join(f"{name}:x:{it}:\n" for name, it in {"nogroup": 65534, "tty": 5, **_USUAL}.items()),
    "hostname": f"{HOSTNAME}\n",
    "machine-id": f"{'1':0>32}\n",
}
_HOST = Path("/etc")
_DAY = 86400


def arguments(mounts: Sequence[Path]) -> list[str]:
    """One mount, unless the user's `mounts` need places of their own under /etc."""
    copy = current_copy()
    names = ["."]
    if any(str(mount).startswith("/etc/") for mount in mounts):
        shown = (str(path.relative_to(_HOST)) for path in _entries(_HOST))
        names = list(dict.fromkeys([*_MADE, "hosts", *shown]))
    return [word for it in names for word in ("--ro-bind-try", str(copy / it), str(_HOST / it))]


def current_copy(host: Path = _HOST) -> Path:
    """The copy of /etc to mount.

    Made anew when one of the entries changes, as resolv.conf does, and otherwise daily.
    """
    times = [time.time() // _DAY]
    for path in _entries(host):
        with contextlib.suppress(OSError):
            times.append(os.stat(path).st_ctime_ns)
    copy = holt_home() / "etc" / hashlib.sha256(repr([times, _MADE]).encode()).hexdigest()[:16]
    if not copy.is_dir():
        _make(host, copy)
    return copy


@functools.cache
def _entries(host: Path) -> list[Path]:
    return list(dict.fromkeys(path for pattern in _SHOWN for path in host.glob(pattern)))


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
            elif source.name == "localtime" and source.resolve().is_relative_to("/usr"):
                target.symlink_to(source.resolve())  # programs read the zone's name from the link
            else:
                shutil.copy(source, target)
    for name, text in _MADE.items():
        (draft / name).write_text(text)
    (draft / "mtab").symlink_to("/proc/self/mounts")
    with open(draft / "hosts", "a+", errors="replace") as hosts:
        hosts.seek(0)
        if not re.search(rf"(?m)^127\.0\.0\.1\s+{HOSTNAME}(?!\S)", hosts.read()):
            hosts.write(f"\n127.0.0.1 {HOSTNAME}\n")
    try:
        draft.rename(copy)
    except OSError:  # another job was quicker
        remove(draft)
