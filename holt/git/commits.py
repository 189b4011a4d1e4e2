"""Reading commits by name, as they are stored."""

import re
from dataclasses import dataclass

from holt.errors import NotFoundError
from holt.git.command import Git


@dataclass(frozen=True)
class Commit:
    """A commit. `parents` are its true ones, also where a shallow clone lacks them."""

    id: str
    tree: str
    parents: list[str]
    committed_at: int
    message: str

    @property
    def parent(self) -> str:
        """The first parent, or '' if there is none."""
        return "".join(self.parents[:1])


def find_commit(git: Git, name: str) -> Commit | None:
    """The commit that a name stands for, or None if the repository has no such commit."""
    found = git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
    if not (found and found.isalnum()):  # `^main` is answered with a negated ID
        return None
    header, _, message = git("cat-file", "commit", found).partition("\n\n")
    fields = [line.partition(" ")[::2] for line in header.split("\n")]
    parents = [value for key, value in fields if key == "parent"]
    moment = re.search(r"^committer .*> (\d{1,11}) ", header, re.MULTILINE)
    return Commit(found, fields[0][1], parents, int(moment[1]) if moment else 0, message)


def require_commit(git: Git, name: str) -> Commit:
    if (commit := find_commit(git, name)) is None:
        raise NotFoundError(
            f"'{name}' is not a commit", "This repository has no such ref.", "Fetch it first."
        )
    return commit


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    """Whether `newer` has `older` in its history. A commit has itself."""
    return git.maybe("merge-base", "--is-ancestor", "--end-of-options", older, newer) is not None
