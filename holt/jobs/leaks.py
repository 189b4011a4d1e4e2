"""Takes secrets out of what an agent wrote, before holt keeps any of it.

The sandbox is dead by now, but its files are hostile: no symlink is followed, no pipe opened.
"""

import functools
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from holt.config.secrets import Secrets
from holt.files import is_plain_path, remove
from holt.workspace import agent_repository
from holt.workspace.checkout import Checkout
from holt.workspace.store import Store

_CHUNK = 1 << 20


def scrub_folder(folder: Path, secrets: Secrets, since_ns: int) -> None:
    """Redact the names and contents of the files that were written since a moment."""
    if not secrets.is_empty:
        _rewrite(folder, _search(folder, secrets, since_ns), secrets)


def scrub_checkout(
    checkout: Checkout, store: Store, secrets: Secrets, since_ns: int
) -> tuple[dict[str, list[str]], list[str]]:
    """Redact the files, and drop the agent's own commits if any of its objects holds a secret.

    Return the secrets' names for each redacted path, and those that its objects held.
    """
    if secrets.is_empty:
        return {}, []
    in_files = _search(checkout.tree, secrets, since_ns, skip={".git"})
    in_objects = _search_objects(checkout, store, secrets)
    # What the project already holds is no leak, and redacting it would damage its files.
    new = {
        form
        for form in in_objects.union(*in_files.values())
        if not _is_committed(form, store, checkout.start)
    }
    in_files = {path: forms & new for path, forms in in_files.items() if forms & new}
    secrets = secrets.only(new)
    _rewrite(checkout.tree, in_files, secrets)
    if in_objects & new:
        remove(checkout.tree / ".git")
    redacted = {secrets.redact(path): secrets.names_of(forms) for path, forms in in_files.items()}
    return redacted, secrets.names_of(in_objects & new)


def _search(
    root: Path, secrets: Secrets, since_ns: int, skip: Collection[str] = ()
) -> dict[str, set[bytes]]:
    """The secret values that each path holds. A folder comes before its contents."""
    found, folders = {}, [str(root)]
    while folders:
        _allow(folder := folders.pop(), stat.S_IRWXU)
        for entry in list(os.scandir(folder)):
            if entry.name in skip:
                continue
            forms = secrets.found_in(os.fsencode(entry.name))
            if entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
            elif entry.is_symlink():
                forms |= secrets.found_in(os.fsencode(os.readlink(entry.path)))
            elif entry.is_file() and entry.stat().st_ctime_ns >= since_ns:  # none can backdate it
                _allow(entry.path, stat.S_IRUSR)
                with open(entry.path, "rb") as file:
                    forms |= secrets.found_across(_chunks(file))
            if forms:
                found[os.path.relpath(entry.path, root)] = forms
    return found


def _rewrite(root: Path, paths: Collection[str], secrets: Secrets) -> None:
    for relative in reversed(list(paths)):
        path = root / relative
        if path.is_symlink():
            target = secrets.redact(os.readlink(path))
            path.unlink()
            path.symlink_to(target)
        elif path.is_file():
            _redact_file(path, secrets)
        if (renamed := path.with_name(secrets.redact(path.name))) != path:
            remove(renamed)
            path.rename(renamed)


def _redact_file(path: Path, secrets: Secrets) -> None:
    replacer = secrets.stream()
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with open(path, "rb") as source, open(descriptor, "wb") as copy:
        copy.writelines(map(replacer.feed, _chunks(source)))
        copy.write(replacer.flush())
    shutil.copymode(path, draft)
    os.replace(draft, path)


def _search_objects(checkout: Checkout, store: Store, secrets: Secrets) -> set[bytes]:
    """Read them in a store of their own: every later job can see the real one."""
    if not _has_objects(checkout.tree):
        return set()
    remove(folder := checkout.folder / "quarantine.git")
    quarantine = Store(folder, store.workspace)
    try:
        agent_repository.take_objects(checkout.tree / ".git", quarantine)
        with tempfile.TemporaryFile(dir=folder) as contents:
            everything = ("cat-file", "--batch", "--batch-all-objects", "--unordered")
            quarantine.git.run(*everything, stdout=contents)
            contents.seek(0)
            return secrets.found_across(_chunks(contents))
    finally:
        remove(folder)


def _has_objects(tree: Path) -> bool:
    objects = tree / ".git/objects"
    if not is_plain_path(tree, ".git/objects") or not os.access(objects, os.R_OK | os.X_OK):
        return False
    return objects.is_dir() and os.listdir(objects) != ["info"]


def _is_committed(form: bytes, store: Store, commit: str) -> bool:
    if b"\n" in form:  # git searches line by line
        return False
    search = ("grep", "--quiet", "--fixed-strings", "-f", "-", store.tree_of(commit))
    return store.git.run(*search, stdin=form, check=False).returncode == 0


def _allow(path: str, rights: int) -> None:
    if (mode := os.lstat(path).st_mode) & rights != rights:
        os.chmod(path, mode | rights)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(functools.partial(file.read, _CHUNK), b"")
