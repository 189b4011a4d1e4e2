"""Tells the user's own code from agents' work that they have not taken yet."""

from holt.workspace.store import Store

#: The message of the commit that holds a one-shot run's files.
SNAPSHOT_MESSAGE = "The workspace as it stood when the run began"
_DEEPEST = 500
_USERS_REFS = ("--exclude=holt/*", "--branches", "--exclude=*/holt/*", "--remotes", "--tags")


def users_own(store: Store, base: str) -> str:
    """The newest commit at or beneath `base` whose code is the user's, or '' if there is none.

    It differs from `base` when a goal builds on a result that is on none of the user's branches.
    """
    commit = base
    for _ in range(_DEEPEST):
        if not commit or not _is_agents(store, commit) or _is_taken(store, commit):
            return commit
        commit = store.resolve(f"{commit}^")
    return ""


def _is_agents(store: Store, commit: str) -> bool:
    header, _, message = store.git("cat-file", "commit", commit).partition("\n\n")
    is_marked = "\nHolt-Workflow: " in message or "@agents.holt.invalid>" in header
    return is_marked and message != SNAPSHOT_MESSAGE


def _is_taken(store: Store, commit: str) -> bool:
    git = store.workspace._git
    return git.maybe("rev-list", "-n1", commit, "--not", "HEAD", *_USERS_REFS) == ""
