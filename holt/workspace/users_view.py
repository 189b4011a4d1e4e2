"""What the user's repository has besides its commits: names, ignore rules and a sparse checkout."""

import contextlib
import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from holt.files import write_atomically
from holt.git.command import Git, GitError
from holt.workspace import fidelity, ownership
from holt.workspace.store import Store
from holt.workspace.stores import existing

_USUAL_DEFAULTS = ("main", "master", "trunk")
_REMEMBERED = 64
_STORES_OWN = 600  # commits on top of the user's: a run's snapshot, or a merge queue's tries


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
    """Reads views, and remembers them until a file that they came from changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._sources: list[Path] = []
        self._stamps: list[object] | None = None
        self._common = View()
        self._has_tags = False
        self._tips: dict[str, dict[str, str]] = {}
        self._known: dict[tuple[str, str], View] = {}

    def of(self, base: str, branch: str = "") -> View:
        """The view in which `branch`, by default the one that is checked out, is at `base`."""
        with self._lock:
            if self._stamps != _stamps(self._sources) or len(self._known) >= _REMEMBERED:
                try:
                    self._read_common()
                except GitError:  # the repository is gone, and the store has all that a job needs
                    return self._known.get((base, branch)) or View(base=base, own=base)
            if (base, branch) not in self._known:
                own = ownership.users_own(self._store, base)
                refs = self._refs(base, branch or self._store.workspace._branch()) if base else {}
                self._known[base, branch] = replace(self._common, base=base, own=own, refs=refs)
            return self._known[base, branch]

    def _read_common(self) -> None:
        """Read anew what is the same for every base. A merge queue has a new base for each job."""
        store, workspace = self._store, self._store.workspace
        git = workspace._git
        stamps = _stamps(sources := _sources(git))
        ignore, exclude, attributes, sparse = (_contents(path) for path in sources[:4])
        ignores = ignore + exclude  # the later pattern wins
        if ignores != _contents(store.path / "info/exclude"):
            (store.path / "info").mkdir(exist_ok=True)
            write_atomically(store.path / "info/exclude", ignores)
        write_atomically(store.path / "users-attributes", attributes)
        is_sparse = sparse and git.maybe("config", "--type=bool", "core.sparseCheckout")
        self._common = View(
            ignores=ignores,
            sparse=sparse if is_sparse == "true" else b"",
            filters=fidelity.filters_of(workspace),
            problems=fidelity.problems(workspace),
            first_branch=git.maybe("config", "init.defaultBranch") or "",
        )
        self._has_tags = bool(_listed(git, "--count=1", "refs/tags"))
        self._sources, self._stamps, self._tips, self._known = sources, stamps, {}, {}

    def _branch_tips(self, branch: str) -> dict[str, str]:
        """Where a branch and the default ones stand, here and on the remote."""
        git = self._store.workspace._git
        upstream = git.maybe("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
        remote_default = upstream.removeprefix("refs/remotes/origin/")
        defaults = [remote_default, *_USUAL_DEFAULTS, self._common.first_branch]
        names = [name for name in dict.fromkeys([branch, *defaults]) if name]
        wanted = [f"refs/{it}/{name}" for name in names for it in ("heads", "remotes/origin")]
        found = _listed(git, "refs/remotes/origin/HEAD", *wanted)
        refs = {ref: found[ref] for ref in [*wanted, "refs/remotes/origin/HEAD"] if ref in found}
        for name in names:  # a clone of another branch has no local default
            if commit := refs.get(f"refs/remotes/origin/{name}"):
                refs.setdefault(f"refs/heads/{name}", commit)
        return refs

    def _refs(self, base: str, branch: str) -> dict[str, str]:
        git = self._store.workspace._git
        if branch not in self._tips:
            self._tips[branch] = self._branch_tips(branch)
        refs = self._tips[branch] | ({f"refs/heads/{branch}": base} if branch else {})
        known = [base, *self._store.copy_in(sorted(set(refs.values()) - {base}), [base])]
        tags = {}
        if self._has_tags:
            if git.maybe("cat-file", "-e", base) is None:  # it is in the store alone
                line = self._store.git("rev-list", "--first-parent", f"-n{_STORES_OWN}", base)
                known[0] = next(iter(existing(git, line.split())), "")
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
