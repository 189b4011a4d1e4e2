"""What the user's repository has besides its commits: names, ignore rules and a sparse checkout."""

import contextlib
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holt.files import write_atomically
from holt.git.command import Git, GitError
from holt.workspace import fidelity, ownership
from holt.workspace.store import Store

_USUAL_DEFAULTS = ("main", "master", "trunk")
_REMEMBERED = 64


@dataclass(frozen=True, kw_only=True)
class View:
    """The user's repository as a checkout shows it, for work that began at `base`.

    `refs` maps full names to objects in the store. `filters` says which of the user's git filters
    are required. `problems` are the ways in which a checkout differs all the same. `own` is
    the newest commit at or beneath the base whose code is the user's.
    """

    base: str = ""
    own: str = ""
    refs: Mapping[str, str] = field(default_factory=dict)
    ignores: bytes = b""
    sparse: bytes = b""
    filters: Mapping[str, bool] = field(default_factory=dict)
    problems: Sequence[str] = ()
    first_branch: str = ""  # the name that `git init` gives


class Views:
    """Reads views, and remembers each until a file that it came from changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._known: dict[tuple[str, str], tuple[list[Path], list[object], View]] = {}

    def of(self, base: str, branch: str = "") -> View:
        """The view in which `branch`, by default the one that is checked out, is at `base`."""
        with self._lock:
            sources, stamps, view = self._known.get((base, branch)) or ([], [], None)
            if view is None or stamps != _stamps(sources):
                if len(self._known) >= _REMEMBERED:
                    self._known.clear()
                try:
                    sources = _sources(self._store.workspace._git)
                except GitError:  # the repository is gone, and the store has all that a job needs
                    return view or View(base=base, own=base)
                stamps = _stamps(sources)
                view = self._read(base, branch, sources)
                self._known[base, branch] = sources, stamps, view
            return view

    def _read(self, base: str, branch: str, sources: Sequence[Path]) -> View:
        store, workspace = self._store, self._store.workspace
        ignore, exclude, attributes, sparse = (_contents(path) for path in sources[:4])
        ignores = ignore + exclude  # the later pattern wins
        if ignores != _contents(store.path / "info/exclude"):
            (store.path / "info").mkdir(exist_ok=True)
            write_atomically(store.path / "info/exclude", ignores)
        write_atomically(store.path / "users-attributes", attributes)
        is_sparse = sparse and workspace._git.maybe("config", "--type=bool", "core.sparseCheckout")
        return View(
            base=base,
            own=ownership.users_own(store, base),
            refs=self._refs(base, branch or workspace._branch()) if base else {},
            ignores=ignores,
            sparse=sparse if is_sparse == "true" else b"",
            filters=fidelity.filters_of(workspace),
            problems=fidelity.problems(workspace),
            first_branch=workspace._git.maybe("config", "init.defaultBranch") or "",
        )

    def _refs(self, base: str, branch: str) -> dict[str, str]:
        git = self._store.workspace._git
        upstream = git.maybe("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
        configured = git.maybe("config", "init.defaultBranch") or ""
        defaults = [upstream.removeprefix("refs/remotes/origin/"), *_USUAL_DEFAULTS, configured]
        names = [name for name in dict.fromkeys([branch, *defaults]) if name]
        wanted = [f"refs/{it}/{name}" for name in names for it in ("heads", "remotes/origin")]
        found = _listed(git, "refs/remotes/origin/HEAD", *wanted)
        refs = {ref: found[ref] for ref in [*wanted, "refs/remotes/origin/HEAD"] if ref in found}
        for name in names:  # a clone of another branch has no local default
            if commit := refs.get(f"refs/remotes/origin/{name}"):
                refs.setdefault(f"refs/heads/{name}", commit)
        if branch:
            refs[f"refs/heads/{branch}"] = base
        known = [base, *self._store.copy_in(sorted(set(refs.values()) - {base}), [base])]
        if git.maybe("cat-file", "-e", base) is None:  # a run's snapshot is in the store alone
            known[0] = self._store.resolve(f"{base}^")
        merged = [f"--merged={commit}" for commit in known if commit]
        tags = _listed(git, *merged, "refs/tags") if merged else {}
        arrived = {base, *known, *self._store.copy_in(sorted(set(tags.values())), known)}
        return {ref: it for ref, it in {**refs, **tags}.items() if it in arrived}


def _listed(git: Git, *which: str) -> dict[str, str]:
    lines = git.maybe("for-each-ref", "--format=%(refname) %(objectname)", *which) or ""
    return dict(line.split(" ") for line in lines.split("\n") if line)


def _sources(git: Git) -> list[Path]:
    """The files that a view is read from. The first four are read as they are."""
    names = ["info/exclude", "info/attributes", "info/sparse-checkout", "HEAD", "config"]
    names += ["packed-refs", "reftable", "refs/heads", "refs/tags", "refs/remotes/origin"]
    listed = git("rev-parse", *(word for name in names for word in ("--git-path", name)))
    paths = [git.cwd / line for line in listed.split("\n")]
    home = git.env.get("HOME", os.devnull)
    usual = Path(git.env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git")
    ignore = git.maybe("config", "--path", "core.excludesFile") or usual / "ignore"
    settings = [Path(git.env.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig"), usual / "config"]
    return [git.cwd / ignore, *paths, *paths[-2].glob("**/"), *settings]


def _stamps(paths: Sequence[Path]) -> list[object]:
    stamps: list[object] = []
    for path in paths:
        with contextlib.suppress(OSError):
            status = path.stat()
            stamps.append((path, status.st_ctime_ns, status.st_size))
    return stamps


def _contents(path: Path) -> bytes:
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return b""
    return data if not data or data.endswith(b"\n") else data + b"\n"
