"""Finds an agent's commits that HEAD does not lead to: stashes, branches and unfinished work."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from holt.workspace.agent_repository import names_in, read_file
from holt.workspace.store import Store, identity_of

_ID = r"[0-9a-f]{64}|[0-9a-f]{40}"
_MOST_REFS, _MOST_APART, _DEEPEST = 2000, 20, 8
_UNFINISHED = {
    "rebase-merge/orig-head": "rebase",
    "rebase-apply/orig-head": "rebase",
    "rebase-apply/last": "am",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")


def unfinished(git_dir: Path) -> str:
    """The operation that git was left in the middle of, or ''."""
    return next((name for file, name in _UNFINISHED.items() if read_file(git_dir, file)), "")


def find(git_dir: Path, store: Store, known: Collection[str]) -> dict[str, str]:
    """The commits that `known` ones do not hold, each by a name that can be part of a ref."""
    names: dict[str, str] = {}
    for name, text in _mentioned(git_dir):
        for commit in re.findall(_ID, text)[:_MOST_APART]:
            if commit not in known and len(names) < _MOST_REFS:
                names.setdefault(commit, re.sub(r"[^A-Za-z0-9_]+", "-", name)[:60])
    if not names:
        return {}
    question = "".join([*(f"{it}\n" for it in names), *(f"^{it}\n" for it in known if it)]).encode()
    listing = ("rev-list", "--parents", "--ignore-missing", "--stdin")
    lines = store.git.run(*listing, stdin=question, check=False).stdout.decode().splitlines()
    tips = {line.split()[0] for line in lines} - {it for line in lines for it in line.split()[1:]}
    beneath = next(iter(known), "")
    whole = [it for it in names if it in tips and store.find_commit(it, beneath)]
    found: dict[str, str] = {}
    for number, commit in enumerate(whole[:_MOST_APART], 1):
        name = names[commit]
        found[f"{name}-{number}" if name in found else name] = commit
    if rest := whole[_MOST_APART:]:
        found["others"] = store.commit(
            store.tree_of(rest[0]), rest, "Further side work, as parents", identity_of("Holt")
        )
    return found


def _mentioned(git_dir: Path) -> Iterator[tuple[str, str]]:
    for file, name in _UNFINISHED.items():
        yield name, read_file(git_dir, file)
    for file in ("refs/stash", *_AUTOSTASHES):
        yield "stash", read_file(git_dir, file)
    for line in read_file(git_dir, "logs/refs/stash").splitlines():
        yield "stash", "".join(line.split(" ")[1:2])
    for ref in _loose_refs(git_dir, "refs"):
        yield _short(ref), read_file(git_dir, ref)
    for commit, ref in re.findall(rf"^({_ID}) (\S+)$", read_file(git_dir, "packed-refs"), re.M):
        yield _short(ref), commit
    for worktree in names_in(git_dir, "worktrees", r".+"):
        yield "worktree", read_file(git_dir, f"worktrees/{worktree}/HEAD")
    for commit in re.findall(rf"checkout: moving from ({_ID}) ", read_file(git_dir, "logs/HEAD")):
        yield "detached", commit


def _short(ref: str) -> str:
    return ref.replace("refs/heads/", "branch-", 1).removeprefix("refs/")


def _loose_refs(git_dir: Path, folder: str) -> Iterator[str]:
    for name in sorted(names_in(git_dir, folder, r".+")):
        yield (path := f"{folder}/{name}")
        if path.count("/") < _DEEPEST:
            yield from _loose_refs(git_dir, path)
