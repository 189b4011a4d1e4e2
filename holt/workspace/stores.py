"""All the stores of one instance, as the place to get work that the user's repository lacks."""

from collections.abc import Sequence
from pathlib import Path

from holt.git.command import QUIET_FETCH, Git, bare_git


def stores_in(folder: Path) -> list[Path]:
    """The stores in an instance's folder: its own, and then its contenders'."""
    found = [folder / "store.git", *sorted(folder.glob("contenders/*/store.git"))]
    return [it for it in found if it.is_dir()]


def folder_of(store: Path) -> Path:
    """The folder of the instance that a store belongs to."""
    return store.parents[2] if store.match("contenders/*/store.git") else store.parent


def store_with(folder: Path, ref: str) -> tuple[Path, str] | None:
    """The store that has a ref, and the commit that it names there."""
    for store in stores_in(folder):
        if commit := bare_git(store).maybe("show-ref", "--verify", "--hash", ref):
            return store, commit
    return None


def fetch_back(git: Git, folder: Path, *commits: str | None) -> bool:
    """Copy these commits to the user's repository if it lacks them. Return whether it got any."""
    wanted = sorted({it for it in commits if it})
    missing, has_fetched = set(wanted) - set(existing(git, wanted)), False
    for store in stores_in(folder):
        if missing and (found := existing(bare_git(store), sorted(missing))):
            git(*QUIET_FETCH, "--stdin", store, stdin="\n".join(found).encode())
            missing, has_fetched = missing - set(found), True
    return has_fetched


def reading_stores(git: Git, folder: Path) -> Git:
    """The user's git, able to read the stores' objects too. Set no ref with it."""
    # Quoted, since a colon would end a path.
    paths = (
        str(it / "objects").replace("\\", r"\\").replace('"', r"\"") for it in stores_in(folder)
    )
    return git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(f'"{it}"' for it in paths))


def existing(git: Git, objects: Sequence[str]) -> list[str]:
    """Those of these objects that a repository has."""
    question = "".join(f"{it}\n" for it in objects).encode()
    asking = git.with_env(GIT_NO_LAZY_FETCH="1")
    lines = asking("cat-file", "--batch-check=%(objectname)", stdin=question).splitlines()
    return [line for line in lines if " " not in line]
