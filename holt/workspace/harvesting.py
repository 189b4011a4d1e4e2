"""Takes in all that an agent did in a checkout, once its sandbox is dead."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from holt.files import is_plain_path, remove
from holt.workspace import agent_repository, side_work, submodules, worktrees
from holt.workspace.checkout import Checkout
from holt.workspace.fidelity import some
from holt.workspace.small_commits import Change, Delta
from holt.workspace.staging import GITLINK, Staging, as_input, changes, filter_of
from holt.workspace.sweeping import disarm

LARGE_FILE = 50 << 20


@dataclass
class Harvest:
    """What a writer did.

    `commit` holds its work, and `side_work` the commits that this does not lead to, by name.
    `replaced` is the agent's own last commit, if that must not stand for the work. `objections` are
    reasons to send the work back.
    """

    commit: str = ""
    replaced: str = ""
    side_work: dict[str, str] = field(default_factory=dict)
    objections: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def harvest(checkout: Checkout, message: str, identity: Mapping[str, str]) -> Harvest:
    """Take in the agent's commits, and commit what it left on top."""
    checkout.tree.chmod(0o755)
    with tempfile.TemporaryDirectory(dir=checkout.folder, prefix="harvest-") as scratch:
        return _Harvester(checkout, Path(scratch)).run(message, identity)


class _Harvester:
    def __init__(self, checkout: Checkout, scratch: Path) -> None:
        self._checkout = checkout
        self._store = checkout.store
        self._laid = checkout.laid()
        self._start = self._laid.start
        self._staging = Staging(checkout.git, self._store, self._start, scratch)
        self._found = Harvest()
        self._delta: Delta | None = None
        self._has_attributes = bool(self._laid.attributes) or self._users_have_attributes()

    def _users_have_attributes(self) -> bool:
        file = self._store.path / "users-attributes"
        return file.exists() and file.stat().st_size > 0

    def run(self, message: str, identity: Mapping[str, str]) -> Harvest:
        store, found, git_dir = self._store, self._found, self._checkout.tree / ".git"
        agent_repository.take_objects(git_dir, store)
        head = agent_repository.read_head(git_dir)
        if head == self._start or store.find_commit(head, self._start):
            tracked = self._staging.agents_index(git_dir, head)
        else:
            head, tracked = self._start, None
        known = dict.fromkeys([self._start, head, *self._checkout.view.refs.values()])
        found.side_work = side_work.find(git_dir, store, known)
        if operation := side_work.unfinished(git_dir):
            other = found.side_work.get(operation)
            found.objections.append(
                f"The work ended in the middle of a git {operation}.\nIts files were kept as they "
                "stood. Resolve any conflict markers, and bring in what is missing"
                + (f" from commit {other}." if other else ".")
            )
        repositories = self._disarm(identity)
        tree = self._stage(head, tracked, repositories)
        tree, parent = self._correct(tree, head)
        if tree == store.tree_of(parent):
            found.commit = parent
        elif self._delta and self._delta.tree == tree:
            found.commit = store.commit_delta(self._delta, message, identity)
        else:
            found.commit = store.commit(tree, [parent], message, identity)
        self._keep_submodule_edits(identity)
        return found

    def _keep_submodule_edits(self, identity: Mapping[str, str]) -> None:
        tree, found = self._checkout.tree, self._found
        for number, (path, before) in enumerate(self._laid.submodule_files.items(), 1):
            if not (is_plain_path(tree, path) and (tree / path).is_dir()):
                continue
            if commit := submodules.commit_edits(tree / path, before, self._store, identity):
                found.side_work[f"submodule-{number}"] = commit
                found.warnings.append(
                    f"Edits inside the submodule {path} are not part of the result, "
                    "since they belong to another repository."
                )

    def _disarm(self, identity: Mapping[str, str]) -> list[str]:
        """Leave only the work in the tree. Return the folders that were repositories."""
        tree, store = self._checkout.tree, self._store
        heads = worktrees.heads_of(tree / ".git")
        self._checkout.take_back_lent()
        repositories, has_attributes = disarm(tree)
        self._has_attributes |= has_attributes
        for number, path in enumerate(sorted(repositories, reverse=True), 1):
            if (head := heads.get(repositories[path].rpartition("/worktrees/")[2])) is not None:
                head = store.find_commit(head, self._start) or self._start
                if commit := worktrees.commit_edits(tree / path, head, store, identity):
                    self._found.side_work[f"worktree-edits-{number}"] = commit
                remove(tree / path)
        return sorted(repositories)

    def _stage(
        self, head: str, tracked: Mapping[str, bool] | None, repositories: Sequence[str]
    ) -> str:
        checkout, staging, found = self._checkout, self._staging, self._found
        self._has_attributes |= head != self._start
        if head != self._start:
            staging.git("read-tree", "--reset", head)
            if staging.open_repositories(head):
                found.replaced = head
        if tracked is not None:
            staging.track_as(tracked)
        left_out = [path for path, omitted in (tracked or {}).items() if omitted]
        if left_out or self._laid.is_sparse:
            staging.skip_absent(left_out)
        if checkout.large_files.in_use() or checkout.large_files.is_installed:
            checkout.large_files.put_away(staging.git, checkout.tree, self._laid.plain_files)
        if refused := staging.add_all():
            found.objections.append(
                f"The work has paths that git refuses to store: {some(refused)}\n"
                "They have been dropped. Reach the goal without them."
            )
        if head == self._start:
            self._delta = staging.small_tree()
        tree = self._delta.tree if self._delta else staging.git("write-tree")
        if repositories:
            listed = staging.git.paths("ls-files", "-z")
            folders = [it for it in repositories if any(p.startswith(f"{it}/") for p in listed)]
            if folders:
                found.warnings.append(
                    f"{some(folders)} had a .git of its own. Its files were kept, its history not."
                )
        return tree

    def _correct(self, tree: str, head: str) -> tuple[str, str]:
        """Undo the changes that must not be committed. Return the tree, and its parent."""
        store, found, filters = self._store, self._found, self._checkout.view.filters
        delta = self._delta
        made = delta.changes if delta else changes(store, store.tree_of(self._start), tree)
        written = [it for it in made if it.new_mode.startswith("100")]
        committed = {it: self._paths_in(it) for it in [head, *found.side_work.values()]}
        paths = {it.path for it in made}.union(*committed.values())
        attributes = self._staging.attributes(paths) if self._has_attributes else {}
        converted = [it for it in written if it.path in attributes]
        if any(path.endswith(".gitattributes") for path in committed[head]):
            # It has committed new line endings together with the rule for them.
            converted = [it for it in converted if it.path not in committed[head]]
        unwanted = self._staging.untouched(converted)
        kinds = {path: filter_of(values, filters) for path, values in attributes.items()}
        # A file that was only moved is filtered already.
        stored = {(it.old, kinds.get(it.path)) for it in made}
        moved = {it.path for it in written if (it.new, kinds.get(it.path)) in stored}
        as_it_was = moved | {it.path for it in unwanted}
        edited = [it for it in written if it.path not in as_it_was]
        required = {path for path, kind in kinds.items() if kind == "required"} - moved
        unwanted += [it for it in edited if it.path in required]
        if committed[head] & {it.path for it in unwanted}:
            found.replaced = head
        if required := required & {it.path for it in edited}.union(*committed.values()):
            found.objections.append(
                f"The change writes to paths that need a git filter: {some(sorted(required))}\n"
                "Such a filter, which may encrypt, does not run for agents, so what was written "
                "there has been dropped. Reach the goal without those paths."
            )
            found.side_work = {
                name: it for name, it in found.side_work.items() if not committed[it] & required
            }
            if committed[head] & required:
                found.replaced, head = head, self._start
        if optional := [it.path for it in edited if kinds.get(it.path) == "optional"]:
            found.warnings.append(f"{some(optional)} did not pass through your git filter.")
        self._warn_of(made, edited, committed.get(head, ()))
        return self._staging.undo(unwanted) if unwanted else tree, head

    def _paths_in(self, commit: str) -> set[str]:
        """The paths that the agent wrote to in the commits that lead to this one."""
        if commit == self._start:
            return set()
        known = [self._start, *self._checkout.view.refs.values()]
        question = "".join([f"{commit}\n", *(f"^{it}\n" for it in known if it)]).encode()
        listing = ("log", "--format=", "--name-only", "--no-renames", "--diff-filter=d", "-c", "-z")
        return set(self._store.git(*listing, "--stdin", stdin=question).split("\0")) - {""}

    def _warn_of(
        self, made: Sequence[Change], edited: Sequence[Change], committed: Collection[str]
    ) -> None:
        warnings = self._found.warnings
        if large := self._large([it for it in edited if self._may_be_large(it.path)]):
            warnings.append(f"The change adds very large files: {', '.join(large)}.")
        if added := [it.path for it in made if it.new_mode == GITLINK != it.old_mode]:
            warnings.append(f"The new submodule {some(added)} is only a link: gates see it empty.")
        lent = tuple(f"{path}/" for path in self._laid.lent)
        if dropped := sorted(path for path in committed if f"{path}/".startswith(lent)):
            warnings.append(f"{some(dropped)} was left out, since `setup` or `copy` provides it.")

    def _may_be_large(self, path: str) -> bool:
        try:
            return (self._checkout.tree / path).lstat().st_size >= LARGE_FILE
        except OSError:
            return False

    def _large(self, files: Sequence[Change]) -> list[str]:
        """Name those that were not large before, with their sizes."""
        if not files:
            return []
        question = as_input([blob for it in files for blob in (it.old, it.new)])
        asking = ("cat-file", "--batch-check=%(objectsize)")
        lines = self._store.git(*asking, stdin=question.replace(b"\0", b"\n")).split("\n")
        sizes = [int(line) if line.isdigit() else 0 for line in lines]
        return [
            f"{it.path} ({new >> 20} MiB)"
            for it, old, new in zip(files, sizes[::2], sizes[1::2], strict=True)
            if old < LARGE_FILE <= new
        ]
