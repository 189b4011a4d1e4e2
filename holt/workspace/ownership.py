"""Tells the user's own code from agents' work that they have not taken yet."""

import itertools

from holt.workspace.store import Store
from holt.workspace.stores import existing

#: The message of the commit that holds a one-shot run's files.
SNAPSHOT_MESSAGE = "The workspace as it stood when the run began"
_DEEPEST = 500
_USERS_REFS = ("--exclude=holt/*", "--branches", "--exclude=*/holt/*", "--remotes", "--tags")


def users_own(store: Store, base: str) -> str:
    """The newest commit at or beneath `base` whose code is the user's, or '' if there is none.

    It differs from `base` when a goal builds on a result that is on none of the user's branches.
    """
    if not base or not _line(store, base, 1)[0][1]:
        return base
    line = _line(store, base, _DEEPEST)
    agents = [commit for commit, _ in itertools.takewhile(lambda it: it[1], line)]
    beneath = [commit for commit, _ in line[len(agents) :]]
    return next(iter(_taken(store, agents) or beneath), "")


def _line(store: Store, tip: str, depth: int) -> list[tuple[str, bool]]:
    """The commits down the first parents from `tip`, and whether each is agents' work."""
    listing = ("log", "-z", "--first-parent", f"-n{depth}", "--format=%H %ae> %ce>%n%B", tip)
    found = []
    for entry in store.git.paths(*listing):
        header, _, message = entry.partition("\n")
        is_marked = "\nHolt-Workflow: " in message or "@agents.holt.invalid>" in header
        found.append((header.split()[0], is_marked and message.strip() != SNAPSHOT_MESSAGE))
    return found


def _taken(store: Store, commits: list[str]) -> list[str]:
    """Those of these commits that are on a branch or tag of the user's."""
    git = store.workspace._git
    if not (known := existing(git, commits)):
        return []
    untaken = git.maybe("rev-list", *known, "--not", "HEAD", *_USERS_REFS)
    return [] if untaken is None else [it for it in known if it not in untaken]
