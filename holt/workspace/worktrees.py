"""The linked worktrees that an agent added inside its checkout: side work, not new folders."""

from collections.abc import Mapping
from pathlib import Path

from holt.workspace.agent_repository import names_in, read_head
from holt.workspace.store import Store


def heads_of(git_dir: Path) -> dict[str, str]:
    """The commit that each linked worktree is on, by its name in `git_dir`."""
    names = names_in(git_dir, "worktrees", r".+")
    return {name: read_head(git_dir, f"worktrees/{name}/HEAD") for name in names}


def commit_edits(folder: Path, head: str, store: Store, identity: Mapping[str, str]) -> str:
    """A commit of what a worktree holds beyond `head`, or '' if it is clean."""
    with store.git_in(folder) as git:
        git("read-tree", store.tree_of(head))
        git("add", "--all")
        tree = git("write-tree")
    if tree == store.tree_of(head):
        return ""
    return store.commit(tree, [head], f"Uncommitted in the worktree {folder.name}", identity)
