"""Holt's own object store: what jobs read from, and where their work is kept first."""

import contextlib
import functools
import os
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from holt.errors import HoltError
from holt.files import locked, private_folder, write_atomically
from holt.git.command import QUIET_FETCH, Git, GitError, bare_git
from holt.git.commits import is_ancestor
from holt.workspace import loose, small_commits
from holt.workspace.copying import copy_commit, copy_pack
from holt.workspace.repository import Workspace
from holt.workspace.stores import existing, fetch_back, folder_of

_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_PLAIN_REF = re.compile(r"refs/holt(/[\w-]+)+", re.ASCII)
_REMEMBERED = 64
_NEAR = 32
#: The settings that make a clone partial.
PROMISOR = r"^(remote\..*\.promisor|extensions\.partialclone)$"
_CONFIG = """\
[core]
\thooksPath = /dev/null
\tfsync = committed
\tfsyncMethod = batch
\tlogAllRefUpdates = false
[gc]
\tauto = 0
"""
# With it, git accepts that blobs are missing, and has nowhere to fetch them from.
PARTIAL_CONFIG = '[remote "partial-clone"]\n\tpromisor = true\n\turl = /dev/null\n'


class Store:
    """Holt's own bare repository.

    Commits are named by full ID. The empty string stands for a repository with no commit.
    """

    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.path = path
        self.workspace = workspace
        self.git: Git = bare_git(path)
        self._importing = threading.Lock()
        self._deltas: dict[str, small_commits.Delta] = {}
        self._tree_of = functools.lru_cache(maxsize=1024)(self._read_tree_of)
        with locked(private_folder(path.parent) / f"{path.name}.lock"):
            if not (path / "holt-ready").exists():
                self._create()
        self.object_format = (path / "holt-ready").read_text()

    def _create(self) -> None:
        object_format = self.workspace._git("rev-parse", "--show-object-format")
        self.path.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        with open(self.path / "config", "a") as config:
            config.write(_CONFIG)
        (self.path / "holt-ready").write_text(object_format)

    @contextlib.contextmanager
    def git_in(self, folder: Path) -> Iterator[Git]:
        """git for staging a folder's files in this store, with an empty index of its own."""
        with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
            yield Git(folder, self.git.env).with_env(
                GIT_INDEX_FILE=Path(scratch, "index"), GIT_WORK_TREE=folder
            )

    def tree_of(self, commit: str) -> str:
        return delta.tree if (delta := self._delta_of(commit)) else self._tree_of(commit)

    def _delta_of(self, commit: str) -> small_commits.Delta | None:
        """What a commit changed, if it is small, was made lately, and is still there."""
        delta = self._deltas.get(commit)
        return delta if delta and os.path.exists(loose.path_of(self.path, commit)) else None

    def _read_tree_of(self, commit: str) -> str:
        if not commit:
            return self.git("hash-object", "-w", "-t", "tree", "--stdin")
        return self.git("rev-parse", "--verify", f"{commit}^{{tree}}")

    def import_commit(self, commit: str) -> None:
        """Copy a commit in from the user's repository. Its ref vouches that all of it arrived."""
        try:
            self._import(commit)
        except GitError:  # another store made it, and the user's repository has since dropped it
            if not fetch_back(self.workspace._git, folder_of(self.path), commit):
                raise
            self._import(commit)

    def _import(self, commit: str) -> None:
        ref, user = f"refs/imported/{commit}", self.workspace._git
        with self._importing:
            if not commit or self._is_imported(commit):
                return
            if user.maybe("config", "--get-regexp", PROMISOR):
                self._import_partial(commit)
                self.keep(ref, commit)
                return
            known = self._imported_near(commit, user)
            if known and copy_commit(user, self.git, commit, ref, known=known, scratch=self.path):
                return
            git = user.with_env(GIT_DIR=self.path)
            git(*QUIET_FETCH, "--update-shallow", self.workspace.root, f"+{commit}:{ref}")

    @property
    def is_partial(self) -> bool:
        """Whether it lacks blobs, as the user's partial clone does."""
        return (self.path / "holt-partial").exists()

    def _import_partial(self, commit: str) -> None:
        if not self.is_partial:
            with open(self.path / "config", "a") as config:
                config.write(PARTIAL_CONFIG)
            (self.path / "holt-partial").touch()
        git = self.workspace._git
        git.maybe("diff-tree", "-r", "--shortstat", "HEAD", commit)  # fetches the blobs that differ
        self._pack_from_user([commit], self._imported())
        # An earlier import may have had this tree's blobs among those that it lacked.
        listed = self.git("rev-list", "--objects", "--missing=print", f"{commit}^{{tree}}")
        if "\n?" in listed:
            self._pack_from_user([f"{commit}^{{tree}}"], [])

    def copy_in(self, objects: Sequence[str], known: Sequence[str]) -> list[str]:
        """Copy the user's tags or commits, and what they lead to beyond the `known` commits.

        Return those that the store then has.
        """
        if not objects:
            return []
        with self._importing:
            if missing := set(objects) - set(existing(self.git, objects)):
                with contextlib.suppress(GitError):  # one broken ref must not stop every job
                    self._pack_from_user(sorted(missing), [*known, *self._imported()])
                return existing(self.git, objects)
        return list(objects)

    def _pack_from_user(self, wanted: Sequence[str], known: Sequence[str]) -> None:
        git = self.workspace._git
        lines = [*wanted, *(f"^{it}" for it in existing(git, [it for it in known if it]))]
        missing = ["--missing=allow-promisor"] if self.is_partial else []
        with tempfile.TemporaryFile(dir=self.path, buffering=0) as pack:
            packing = ("pack-objects", "--quiet", "--revs", "--stdout", *missing)
            git.run(*packing, stdin="".join(f"{it}\n" for it in lines).encode(), stdout=pack)
            pack.seek(0)
            self.git("index-pack", "--stdin", stdin=pack)
        if (theirs := self.workspace._git_path("shallow")).exists():
            ours = self.path / "shallow"
            ends = {
                *theirs.read_text().split(),
                *(ours.read_text().split() if ours.exists() else ()),
            }
            if ends := set(existing(self.git, sorted(ends))):
                write_atomically(ours, "".join(f"{it}\n" for it in sorted(ends)).encode())

    def _imported(self) -> list[str]:
        return [it.name for it in self.path.glob("refs/imported/*") if not it.suffix]

    def _is_imported(self, commit: str) -> bool:
        return (self.path / "refs/imported" / commit).exists()

    def _imported_near(self, commit: str, git: Git) -> list[str]:
        """The imports among a commit's latest ancestors. To name them all would grow costly."""
        latest = git.maybe("rev-list", f"--max-count={_NEAR}", commit, "--") or ""
        return list(filter(self._is_imported, latest.split()))

    def ensure(self, commit: str) -> None:
        """Import a commit from the user's repository if it is missing, as after `holt import`."""
        try:
            self.tree_of(commit)
        except GitError:
            self.import_commit(commit)

    def find_commit(self, text: str, known: str = "") -> str:
        """The full ID of the commit that `text` spells, if the store has all of it; else ''.

        What `known` holds is not checked again.
        """
        if (delta := self._delta_of(text)) and known in (text, delta.parent):
            return text
        if not (found := _spelt_commit(self.git, text)) or found == known:
            return found
        question = ["rev-list", "--objects", "--quiet", found, *(["--not", known] if known else [])]
        if self.is_partial:  # it may point to any blob that the user lacks
            question.insert(1, "--missing=allow-any")
        return found if self.git.maybe(*question) is not None else ""

    def find_users_commit(self, text: str) -> str:
        """Find a commit in the user's repository by its ID or a prefix, and import it."""
        found = _spelt_commit(self.workspace._git, text)
        self.import_commit(found)
        return found

    def resolve(self, ref: str) -> str:
        with contextlib.suppress(OSError, ValueError):
            if _PLAIN_REF.fullmatch(ref) and self._delta_of(
                it := (self.path / ref).read_text()[:-1]
            ):
                return it
        return self.git.maybe("rev-parse", "--quiet", "--verify", ref) or ""

    def is_ancestor(self, older: str, newer: str) -> bool:
        if older and (delta := self._delta_of(newer)) and delta.parent == older:
            return True
        return is_ancestor(self.git, older, newer)

    def changed_paths(self, old: str, new: str) -> list[str]:
        if (delta := self._delta_of(new)) and delta.parent == old:
            return [it.path for it in delta.changes]
        trees = (self.tree_of(old), self.tree_of(new))
        return self.git.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", *trees)

    def commit(
        self, tree: str, parents: Sequence[str], message: str, identity: Mapping[str, str]
    ) -> str:
        flags = [word for parent in parents if parent for word in ("-p", parent)]
        text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
        commit = self.git.with_env(**identity)("commit-tree", *flags, tree, stdin=text)
        for delta in self._deltas.values():  # a workflow's result often repeats its writer's
            if (delta.tree, [delta.parent]) == (tree, list(parents)):
                return self._remember(commit, delta)
        return commit

    def commit_delta(
        self, delta: small_commits.Delta, message: str, identity: Mapping[str, str]
    ) -> str:
        """Commit a small change. Keeping, listing and packing it then need no git process."""
        commit = small_commits.write_commit(self.path, self.object_format, delta, message, identity)
        commit = commit or self.commit(delta.tree, [delta.parent], message, identity)
        return self._remember(commit, delta)

    def _remember(self, commit: str, delta: small_commits.Delta) -> str:
        self._deltas = dict([*list(self._deltas.items())[-_REMEMBERED:], (commit, delta)])
        return commit

    def keep(self, ref: str, commit: str) -> None:
        is_plain = _PLAIN_REF.fullmatch(ref) and self._delta_of(commit)
        if not (is_plain and loose.write_ref(self.path, ref, commit)):
            self.git("update-ref", ref, commit)

    def export_refs(self, *refs: str) -> None:
        """Copy refs to the user's repository, checking every new object."""
        git = self.workspace._git
        for ref in refs:
            commit = self.resolve(ref)
            if (pack := self._small_pack(commit)) and copy_pack(git, pack, commit, ref):
                continue
            known = self._imported_near(commit, self.git) or self._imported()
            if not copy_commit(self.git, git, commit, ref, known=known, scratch=self.path):
                git("-c", "fetch.fsckObjects=true", *QUIET_FETCH, self.path, f"+{ref}:{ref}")

    def _small_pack(self, commit: str) -> bytes:
        """All that the user lacks of a small change to a commit of theirs, or else nothing."""
        delta = self._delta_of(commit)
        if not (delta and delta.parent and self._is_imported(delta.parent)):
            return b""
        return loose.pack_of(self.path, [commit, *delta.objects], self.object_format)

    def share(self, ref: str, commit: str) -> None:
        """Keep a commit under a ref, here and in the user's repository. It needs no import then."""
        self.keep(ref, commit)
        self.export_refs(ref)
        self.keep(f"refs/imported/{commit}", commit)

    def merge(self, commits: Sequence[str], identity: Mapping[str, str]) -> str:
        """One commit that holds all of `commits`. Raises `MergeConflict` if there is none."""
        independent = set(self.git("merge-base", "--independent", *commits).split())
        merged, *others = [commit for commit in commits if commit in independent]
        for other in others:
            tree, conflicts = self.merge_trees(merged, other)
            if conflicts:
                raise MergeConflict("merge conflict", ", ".join(conflicts[:20]))
            merged = self.commit(tree, [merged, other], "Merge accepted work", identity)
        return merged

    def merge_trees(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The tree that merges two commits, with markers, and the paths that conflict."""
        done = self.git.run(
            *("merge-tree", "--write-tree", "--allow-unrelated-histories", "--name-only"),
            *("--no-messages", "-z", ours, theirs),
            check=False,
        )
        tree, *paths = os.fsdecode(done.stdout).split("\0")[:-1] or [""]
        if not tree:
            why = done.stderr.decode(errors="replace")[:500]
            raise GitError("cannot merge the work", why, "Merging needs git 2.38 or newer.")
        return tree, (paths or ["a renamed folder"]) if done.returncode else []


class MergeConflict(HoltError):
    """Commits cannot be merged. Its explanation lists the files."""


def _spelt_commit(git: Git, text: str) -> str:
    if len(text) > 100 or not _COMMIT_ID.fullmatch(text := text.strip()):
        return ""
    found = git.maybe("rev-parse", "--quiet", "--verify", f"{text}^{{commit}}") or ""
    return found if found.startswith(text) else ""  # else it was a ref with such a name


def identity_of(name: str) -> dict[str, str]:
    """The variables that make a commit an agent's."""
    fields = {"NAME": name, "EMAIL": f"{name.lower()}@agents.holt.invalid"}
    return {f"GIT_{who}_{key}": fields[key] for who in ("AUTHOR", "COMMITTER") for key in fields}
