"""The patch of a checkout in which an agent is still working.

The agent may change any file at any moment, so git only lists names there. The files themselves
are read through descriptors, which no symlink can lead elsewhere.
"""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

from holt.config.secrets import Secrets
from holt.errors import HoltError
from holt.git.command import Git
from holt.workspace.checkout import Checkout
from holt.workspace.patches import readable_patch
from holt.workspace.staging import as_input

MAX_BYTES = 16 << 20
_LISTING_SECONDS = 20  # git waits for ever on a .gitignore that is a pipe


def patch(checkout: Checkout, base: str, secrets: Secrets, form: str) -> bytes:
    """The change from `base`, redacted. `form` is `text`, `stat` or `binary`. Nothing is stored."""
    store = checkout.store
    with tempfile.TemporaryDirectory(dir=checkout.folder, prefix="so-far-") as name:
        scratch = Path(name)
        (copies := scratch / "tree").mkdir()
        (scratch / "objects").mkdir()
        shutil.copy2(checkout.git.env["GIT_INDEX_FILE"], scratch / "index")
        git = Git(copies, store.git.env).with_env(
            GIT_INDEX_FILE=scratch / "index",
            GIT_WORK_TREE=copies,
            GIT_OBJECT_DIRECTORY=scratch / "objects",
            GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{store.path / "objects"}"',
        )
        paths, room = _changed(checkout, git.with_env(GIT_WORK_TREE=checkout.tree)), MAX_BYTES
        git("update-index", "--force-remove", "-z", "--stdin", stdin=as_input(paths))
        copied = []
        for path in paths:
            with contextlib.suppress(OSError):  # it is gone, or no longer a file
                room -= _copy(checkout.tree, path, copies, room, secrets)
                copied.append(path)
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=as_input(copied))
        ends = (store.tree_of(base), git("write-tree"))
        if form == "stat":
            return secrets.redact(
                git.run("diff-tree", "-r", "--find-renames", "--stat", *ends).stdout
            )
        return secrets.redact(readable_patch(git, *ends, binary=form == "binary"))


def _changed(checkout: Checkout, git: Git) -> list[str]:
    argv = ["git", "ls-files", "-z", "--modified", "--others", "--exclude-standard"]
    try:
        listed = subprocess.check_output(
            argv,
            cwd=checkout.tree,
            env=git.env,
            stderr=subprocess.DEVNULL,
            timeout=_LISTING_SECONDS,
        )
    except subprocess.SubprocessError as error:
        raise HoltError("cannot list the job's files", f"{error}", "Try again.") from error
    laid = checkout.laid()
    apart = tuple(f"{path}/" for path in (*laid.lent, *laid.submodules, *laid.large_files))
    paths = set(os.fsdecode(listed).split("\0")[:-1])
    # One that ends in a slash is a repository of its own.
    return sorted(it for it in paths if not (it.endswith("/") or f"{it}/".startswith(apart)))


def _copy(root: Path, path: str, copies: Path, room: int, secrets: Secrets) -> int:
    """Copy a file or a link, and return its size."""
    *folders, name = path.split("/")
    target = copies / path
    if any((copies / parent).is_symlink() for parent in Path(path).parents):
        raise NotADirectoryError(path)
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, at := os.open(root, os.O_RDONLY))
        for folder in folders:
            at = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at)
            opened.callback(os.close, at)
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(os.stat(name, dir_fd=at, follow_symlinks=False).st_mode):
            target.symlink_to(os.readlink(name, dir_fd=at))
            return 0
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        opened.callback(os.close, descriptor := os.open(name, flags, dir_fd=at))
        if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
            raise IsADirectoryError(path)
        with open(descriptor, "rb", closefd=False) as file:
            data = file.read(room + 1)
    if len(data) > room:
        raise HoltError(
            "its work so far is too large to show",
            f"The changed files hold more than {MAX_BYTES >> 20} MiB, counting {path}.",
            "Look again when the job has ended.",
        )
    with open(target, "xb") as file:
        file.write(secrets.redact(data))  # a binary patch would hide a secret from the last pass
    target.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
    return len(data)
