"""The user's repository. Holt reads it, and adds only objects and refs of its own."""

import getpass
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from holt.errors import HoltError

if TYPE_CHECKING:
    from holt.git.command import Git


@dataclass(frozen=True)
class Workspace:
    """A git working tree. `root` has its symlinks resolved."""

    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> Self:
        """The working tree that holds `start`, by default the current folder."""
        try:
            here = (start or Path.cwd()).resolve()
        except FileNotFoundError as error:
            raise HoltError(
                "the current folder no longer exists", "", "Change to your repository."
            ) from error
        for folder in (here, *here.parents):
            if (folder / ".git").is_file() or (folder / ".git" / "HEAD").exists():
                return cls(folder)
        raise HoltError(
            "not a Git repository",
            f"Holt works on a Git repository, and {here} is not inside one.",
            "Change to your project, or start one here:\n  git init\n  holt init\n  holt up",
        )

    def head(self) -> str:
        """The commit that is checked out, or '' if there is none yet."""
        from holt.workspace.clean import head_without_git

        found = head_without_git(self.root)
        if found is None:
            found = self._git.maybe("rev-parse", "--quiet", "--verify", "HEAD^{commit}")
        return found or ""

    def changes(self) -> list[tuple[str, str]]:
        """What `git status --porcelain` would list, as (status, path). The index is not written."""
        from holt.workspace.clean import is_surely_clean

        if is_surely_clean(self.root):
            return []
        entries = self._git.paths("status", "--porcelain", "-z", "--no-renames")
        return [(entry[:2], entry[3:]) for entry in entries]

    @property
    def _git(self) -> "Git":
        from holt.git.command import users_git

        return users_git(self.root)

    def _branch(self) -> str:
        """The branch that is checked out, or '' for a detached HEAD."""
        # --short would say heads/v1 if there is also a tag v1.
        ref = self._git.maybe("symbolic-ref", "--quiet", "HEAD") or ""
        return ref.removeprefix("refs/heads/")

    def _git_path(self, name: str) -> Path:
        return self.root / self._git("rev-parse", "--git-path", name)

    def _worktree_holding(self, folder: Path) -> Self:
        """The linked worktree of this repository that holds `folder`, else this one."""
        try:
            here = self.find(folder)
            is_linked = here != self and here._git_path("refs").samefile(self._git_path("refs"))
        except (HoltError, OSError):
            return self
        return here if is_linked else self

    def _user(self) -> str:
        """Who is at the keyboard, for the record: their git identity, else their login."""
        name, email = (self._git.maybe("config", f"user.{key}") for key in ("name", "email"))
        try:
            name = name or getpass.getuser()
        except (KeyError, OSError):  # in a container, a user may have no name
            name = f"uid {os.getuid()}"
        return name + (f" <{email}>" if email else "")

    def _keep(self, ref: str, commit: str) -> None:
        """Set a ref of holt's, so that no rewriting of history can take the commit away."""
        from holt.git.command import NO_HOOKS

        self._git(*NO_HOOKS, "update-ref", ref, commit)

    def _snapshot(self, ref: str) -> str:
        """Commit the working tree as it stands, and keep it at `ref`."""
        from holt.git.command import users_identity

        message = "Uncommitted work, as it stood when the goal was set"
        with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
            git = self._git.with_env(**users_identity(self._git))
            commit = self._commit_as_it_stands(git, Path(scratch, "index"), self.head(), message)
        self._keep(ref, commit)
        return commit

    def _commit_as_it_stands(
        self, git: "Git", index: Path, head: str, message: str, *, unless_tree: str = ""
    ) -> str:
        """Commit the working tree without touching it.

        `head` plus all that is uncommitted, staged in `index` and not in the user's own. If that
        comes to `unless_tree`, no commit is made and the result is `head`.
        """
        from holt.git.command import NO_HOOKS

        if (users_index := self._git_path("index")).exists():
            shutil.copy2(users_index, index)
        git = git.with_env(GIT_INDEX_FILE=index)
        privately = ("-c", "core.splitIndex=false", *NO_HOOKS)
        git(*privately, "add", "--all")
        if (tree := git(*privately, "write-tree")) == unless_tree:
            return head
        parents = ["-p", head] if head else []
        return git("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree)
