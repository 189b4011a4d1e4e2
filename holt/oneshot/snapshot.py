"""A folder as it stands, committed to a store of the run's own. The folder is only read."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from holt.errors import HoltError, NotFoundError
from holt.files import holt_home
from holt.git.command import Git, bare_git, users_git
from holt.jobs.runner import JobRunner
from holt.oneshot import history
from holt.oneshot.scratch import scratch_folder
from holt.workspace.ownership import SNAPSHOT_MESSAGE
from holt.workspace.repository import Workspace
from holt.workspace.store import Store, identity_of

MAX_PLAIN_FILES = 200_000
MAX_PLAIN_BYTES = 4 << 30
_AUTHOR = identity_of("Holt")


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """A folder's files as a commit.

    `base` is a commit in the runner's store, and `head` the user's commit beneath it, if any.
    `directory` is where `root` lies in a repository that it is only part of.
    """

    runner: JobRunner
    root: Path
    folder: Path
    base: str
    head: str = ""
    directory: str = ""
    has_uncommitted_changes: bool = False


@dataclass(frozen=True)
class _Source(Workspace):
    """A workspace whose git is set up to write nothing into it."""

    git: Git

    @property
    def _git(self) -> Git:
        return self.git


def workspace_root(folder: Path, chosen: Path | None = None) -> Path:
    """The folder to work on: `chosen`, else the repository that holds `folder`, else `folder`."""
    if chosen is None:
        return _repository_of(here := folder.resolve()) or here
    if not (path := folder / chosen.expanduser()).is_dir():
        raise NotFoundError("workspace not found", f"{chosen} is not a folder.", "Check the path.")
    return path.resolve()


def _repository_of(folder: Path) -> Path | None:
    """The root of the repository that holds a folder. None if there is none, or it is ignored."""
    try:
        root = Workspace.find(folder).root
    except HoltError:
        return None
    is_ignored = root != folder and users_git(root).maybe("check-ignore", "--", folder)
    return None if is_ignored else root


@contextlib.contextmanager
def snapshot_of(
    root: Path,
    say: Callable[[str], None],
    environ: Mapping[str, str] = os.environ,
    commit: str = "",
) -> Iterator[Snapshot]:
    """Commit a folder to a scratch store, for as long as the block lasts.

    With `commit`, that commit of the repository stands in for its working tree.
    """
    require_project(root)
    repository = _repository_of(root)
    with scratch_folder(root) as scratch:
        source = _repository(root, scratch) if repository == root else _plain(root, scratch)
        runner = JobRunner(source, scratch, scratch.name, environ)
        if commit:
            base = head = _import_named(runner.store, commit)
        elif repository == root:
            head = source.head()
            history.import_commit(runner.store, head)
            base = _commit_changes(runner.store, head, scratch, say)
        else:
            whole = f"only part of {repository}" if repository else "not a Git repository"
            say(f"{root} is {whole}; the agent gets a copy of its files, with no history.")
            base, head = _commit_folder(runner.store, scratch, repository), ""
        try:
            yield Snapshot(
                runner=runner,
                root=root,
                folder=scratch,
                base=base,
                head=head,
                directory="/".join(root.relative_to(repository or root).parts),
                has_uncommitted_changes=repository == root and base != head,
            )
        finally:
            runner.reap()


def _repository(root: Path, scratch: Path) -> _Source:
    """The user's repository, set up so that reading it writes nothing.

    New LFS content goes to the run's folder, where links stand for the user's own.
    """
    git = users_git(root)
    common = root / git("rev-parse", "--git-common-dir")
    theirs = common / (git.maybe("config", "lfs.storage") or "lfs")
    for path in theirs.glob("objects/??/??/*"):
        link = scratch / "lfs" / path.relative_to(theirs)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    number = int(git.env.get("GIT_CONFIG_COUNT") or 0)
    redirected = {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": "lfs.storage",
        f"GIT_CONFIG_VALUE_{number}": str(scratch / "lfs"),
    }
    return _Source(root, git.with_env(**redirected))


def require_project(root: Path) -> None:
    if root in (Path.home().resolve(), Path("/")) and _repository_of(root) != root:
        raise HoltError(
            "this folder is not a project",
            f"The agent would get a copy of everything in {root}, keys included.",
            "Work on your project's own folder instead.",
        )


def _plain(root: Path, scratch: Path) -> _Source:
    (empty := scratch / "empty.git").mkdir()
    (git := bare_git(empty))("init", "--quiet", "--bare", "--template=")
    return _Source(root, git)


def _import_named(store: Store, name: str) -> str:
    git = store.workspace._git
    found = git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
    if not found:
        raise NotFoundError(
            "commit not found", f"{store.workspace.root} has no commit {name}.", "Fetch it first."
        )
    history.import_commit(store, found)
    return found


def _commit_changes(store: Store, head: str, scratch: Path, say: Callable[[str], None]) -> str:
    """Commit what is uncommitted. The user's git stages it, in our index and objects."""
    source = store.workspace
    index, objects = scratch / "index", scratch / "objects"
    (objects / "info").mkdir(parents=True)
    (objects / "info/alternates").write_bytes(os.fsencode(source._git_path("objects")) + b"\n")
    git = source._git.with_env(GIT_OBJECT_DIRECTORY=objects, **_AUTHOR)
    commit = source._commit_as_it_stands(
        git, index, head, SNAPSHOT_MESSAGE, unless_tree=store.tree_of(head)
    )
    if commit == head:
        return head
    wanted = f"{commit}\n" + (f"^{head}\n" if head else "")
    git(
        "pack-objects", "--quiet", "--revs", store.path / "objects/pack/pack", stdin=wanted.encode()
    )
    changes = store.changed_paths(head, commit)
    shown = ", ".join(changes[:3]) + (", ..." if len(changes) > 3 else "")
    say(f"Including your uncommitted changes ({shown})")
    return commit


def _commit_folder(store: Store, scratch: Path, repository: Path | None) -> str:
    root = store.workspace.root
    git = Git(root, store.git.env).with_env(GIT_WORK_TREE=root, GIT_INDEX_FILE=scratch / "index")
    if not repository:  # outside a repository, a patch must match the files byte for byte
        (store.path / "info").mkdir(exist_ok=True)
        (store.path / "info/attributes").write_text("* -text -eol -ident -working-tree-encoding\n")
    paths, size = [], 0
    for path in _files(users_git(root) if repository else git):
        if not path.is_relative_to(holt_home()):
            paths.append(os.fsencode(path.relative_to(root)) + b"\0")
            size += path.lstat().st_size
        if len(paths) > MAX_PLAIN_FILES or size > MAX_PLAIN_BYTES:
            raise HoltError(
                "the workspace is too large to copy",
                f"A folder that is not a repository may have up to {MAX_PLAIN_FILES:,} files "
                f"and {MAX_PLAIN_BYTES >> 30} GiB, and {root} has more.",
                "Work on a smaller one, or list what to skip in its .gitignore.",
            )
    git("update-index", "--add", "-z", "--stdin", stdin=b"".join(paths))
    return store.commit(git("write-tree"), [], SNAPSHOT_MESSAGE, _AUTHOR)


def _files(git: Git) -> Iterator[Path]:
    """All that is not ignored. Repositories inside the folder count as plain folders."""
    for name in git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        path = git.cwd / name
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from _files(users_git(path))
