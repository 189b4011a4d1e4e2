"""The `.git` that an agent sees. Holt writes it, and reads it back as hostile data.

Host git is never pointed at it, so nothing planted in its hooks or configuration can run.
"""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from holt.workspace.store import PARTIAL_CONFIG, Store
from holt.workspace.users_view import View

_CONFIG = """\
[core]
\trepositoryformatversion = {version}
\tfilemode = true
\tcheckStat = minimal
\ttrustctime = true
[gc]
\tauto = 0
[maintenance]
\tauto = false
[advice]
\tdetachedHead = false
"""
_USER = "[user]\n\tname = {name}\n\temail = {email}\n"
#: A file in `.git` that gives an identity to the other repositories that a job makes.
SYSTEM_CONFIG = "system-config"
_CHUNK = 1 << 20
_LARGEST_REF_FILE = 16 << 20


def lay(
    git_dir: Path,
    store: Store,
    commit: str,
    *,
    index: Path,
    objects_at: str,
    identity: dict[str, str],
    excluded: Sequence[str],
    view: View,
    sparse: bytes,
) -> None:
    """Write a fresh `.git` for an agent.

    `objects_at` is where the sandbox sees the store's objects.
    """
    for folder in ("objects/info", "refs/heads", "refs/tags", "info"):
        (git_dir / folder).mkdir(parents=True)
    is_sha1 = store.object_format == "sha1"
    config = _CONFIG.format(version=0 if is_sha1 else 1)
    user = _USER.format(name=identity["GIT_AUTHOR_NAME"], email=identity["GIT_AUTHOR_EMAIL"])
    extensions = "" if is_sha1 else f"[extensions]\n\tobjectformat = {store.object_format}\n"
    extensions += PARTIAL_CONFIG if store.is_partial else ""
    if sparse:
        extensions += "[core]\n\tsparseCheckout = true\n"
        (git_dir / "info/sparse-checkout").write_bytes(sparse)
    (git_dir / "config").write_text(config + user + extensions)
    is_plain_name = re.fullmatch(r"[\w./-]+", view.first_branch, re.ASCII)
    first = f"[init]\n\tdefaultBranch = {view.first_branch}\n" if is_plain_name else ""
    (git_dir / SYSTEM_CONFIG).write_text("[include]\n\tpath = /etc/gitconfig\n" + user + first)
    is_taken = any(f"{ref}/".startswith("refs/heads/work/") for ref in view.refs)
    branch = "refs/heads/holt-work" if is_taken else "refs/heads/work"
    (git_dir / "HEAD").write_text(f"ref: {branch}\n")
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(objects_at) + b"\n")
    (git_dir / "info/exclude").write_bytes(view.ignores + patterns_for(excluded))
    if commit:
        (git_dir / branch).write_text(commit + "\n")
    if view.refs:
        lines = "".join(f"{view.refs[ref]} {ref}\n" for ref in sorted(view.refs))
        (git_dir / "packed-refs").write_bytes(os.fsencode(lines))
    shutil.copy2(index, git_dir / "index")
    if (store.path / "shallow").exists():
        shutil.copy(store.path / "shallow", git_dir / "shallow")


def patterns_for(paths: Sequence[str]) -> bytes:
    """Lines in the syntax of .gitignore that match these paths alone."""
    escaped = (re.sub(r"([*?\[\\ ])", r"\\\1", path).replace("\n", "?") for path in paths)
    return os.fsencode("".join(f"/{path}\n" for path in escaped))


def read_head(git_dir: Path, file: str = "HEAD") -> str:
    """The commit ID that HEAD names, or '' if it names none."""
    text = read_file(git_dir, file)
    if text.startswith("ref: refs/"):
        ref = text.removeprefix("ref: ")
        packed = re.search(rf"^(\w+) {re.escape(ref)}$", read_file(git_dir, "packed-refs"), re.M)
        text = read_file(git_dir, ref) or (packed[1] if packed else "")
    return text if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) else ""


def take_objects(git_dir: Path, store: Store) -> None:
    """Copy the agent's objects to the store. Each is filed under the hash that holt computes."""
    for folder in names_in(git_dir, "objects", r"[0-9a-f]{2}"):
        for name in names_in(git_dir, f"objects/{folder}", r"[0-9a-f]{38}|[0-9a-f]{62}"):
            destination = store.path / "objects" / folder / name
            if not destination.exists() and (
                file := open_file(git_dir, f"objects/{folder}/{name}")
            ):
                with file:
                    _take_loose(file, destination, folder + name, store.object_format)
    for name in names_in(git_dir, "objects/pack", r".+\.pack"):
        if file := open_file(git_dir, f"objects/pack/{name}"):
            with file:
                store.git.run("index-pack", "--stdin", "--fix-thin", stdin=file, check=False)


def _take_loose(file: IO[bytes], destination: Path, claimed: str, algorithm: str) -> None:
    digest, inflater = hashlib.new(algorithm), zlib.decompressobj()
    try:
        while not inflater.eof and (chunk := inflater.unconsumed_tail or file.read(_CHUNK)):
            digest.update(inflater.decompress(chunk, _CHUNK))
        digest.update(inflater.flush())
    except zlib.error:
        return
    if digest.hexdigest() != claimed or not inflater.eof or inflater.unused_data or file.read(1):
        return
    destination.parent.mkdir(exist_ok=True)
    draft = destination.with_name(f"tmp_obj_{os.urandom(6).hex()}")
    file.seek(0)
    with open(draft, "wb") as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        os.fsync(copy.fileno())
    draft.chmod(0o444)
    draft.replace(destination)


def _plain_mode(git_dir: Path, relative: str) -> int:
    """The mode of what lies at a path in `git_dir`. 0 if nothing does, or a symlink leads there."""
    path, names = str(git_dir), relative.split("/")
    try:
        mode = os.lstat(path).st_mode
        for name in names:
            if not stat.S_ISDIR(mode) or name in ("", ".", ".."):
                return 0
            mode = os.lstat(path := f"{path}/{name}").st_mode
    except (OSError, ValueError):
        return 0
    return mode


def names_in(git_dir: Path, relative: str, pattern: str) -> Iterator[str]:
    """The names that match in a folder that no symlink leads to."""
    folder = f"{git_dir}/{relative}"
    if stat.S_ISDIR(_plain_mode(git_dir, relative)) and os.access(folder, os.R_OK | os.X_OK):
        yield from (name for name in os.listdir(folder) if re.fullmatch(pattern, name))


def open_file(git_dir: Path, relative: str) -> IO[bytes] | None:
    """Open a regular file that no symlink leads to: a pipe would hang, and a link would leak."""
    if stat.S_ISREG(_plain_mode(git_dir, relative)):
        with contextlib.suppress(OSError):
            return open(f"{git_dir}/{relative}", "rb")
    return None


def read_file(git_dir: Path, relative: str) -> str:
    """The text of a regular file, or ''."""
    if (file := open_file(git_dir, relative)) is None:
        return ""
    with file:
        return os.fsdecode(file.read(_LARGEST_REF_FILE)).strip()
