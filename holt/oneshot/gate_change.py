"""What `gate` judges: a commit, the commit it is compared with, and whose holt.yml applies."""

import re
from dataclasses import dataclass

from holt.config.committed import config_at, file_at
from holt.config.model import Config
from holt.errors import HoltError, NotFoundError
from holt.git.command import Git
from holt.git.commits import Commit, find_commit, is_ancestor, require_commit
from holt.parsing.location import CONFIG_NAMES

_TRUNKS = (
    *("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD"),
    *("refs/remotes/origin/main", "refs/remotes/origin/master"),
)


@dataclass(frozen=True, kw_only=True)
class Change:
    """The change from `base` to `commit`. `config` is the holt.yml of what `source` names.

    `branch` is the name that the gates know the base by, if `source` is a branch.
    """

    commit: Commit
    base: str
    config: Config
    source: str
    branch: str


def change_of(git: Git, ref: str, source: str = "") -> Change:
    """The change that `ref` would bring to `source`, by default the main branch."""
    commit = require_commit(git, ref)
    source = source or _usual_source(git, commit)
    trusted = require_commit(git, source).id
    if not (base := git.maybe("merge-base", trusted, commit.id)):
        raise HoltError(
            f"{ref} and {source} have no history in common",
            "The gates judge a change, so they need the commit where it began.",
            "Name another --base, or in a shallow clone run:\n  git fetch --unshallow",
        )
    if base == commit.id != trusted and commit.parent:  # it is merged already
        base = require_commit(git, commit.parent).id
    if (config := config_at(git, trusted)) is None:
        raise NotFoundError(
            "holt.yml not found",
            f"The gates come from the base, never from the commit that they judge, and {source} "
            "has no holt.yml.",
            "Commit one there (`holt init` writes it), or name a --base that has one. To try the "
            f"commit's own gates, with no receipt:\n  holt gate {ref} --base {ref}",
        )
    named = git("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", source)
    branch = found[1] if (found := re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", named)) else ""
    return Change(commit=commit, base=base, config=config, source=source, branch=branch)


def _usual_source(git: Git, commit: Commit) -> str:
    """The main branch that the commit left most lately. For a commit on it, its parent."""
    trunks = [name for name in _TRUNKS if find_commit(git, name)]
    others = [name for name in ("HEAD", "@{upstream}") if not trunks and find_commit(git, name)]
    lacking = [
        name
        for name in (*trunks, *others)
        if not is_ancestor(git, commit.id, name)
        and any(file_at(git, name, file) is not None for file in CONFIG_NAMES)
    ]
    if lacking:
        nearest = min(lacking, key=lambda it: int(git("rev-list", "--count", f"{it}..{commit.id}")))
        return git("rev-parse", "--abbrev-ref", nearest)
    if trunks and not any(is_ancestor(git, commit.id, name) for name in trunks):
        return git("rev-parse", "--abbrev-ref", trunks[0])  # the parent is the branch's own work
    if not (commit.parent and find_commit(git, commit.parent)):
        short = commit.id[:12]
        raise HoltError(
            f"{short} has nothing to be compared with",
            "It is the first commit, or the first that this shallow clone has.",
            f"Fetch more history, or try its own gates:\n  holt gate {short} --base {short}",
        )
    return commit.parent[:12]
