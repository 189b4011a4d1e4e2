"""Where a job's checkout cannot be the user's repository as they know it."""

from collections.abc import Iterator, Sequence

from holt.workspace.external_content import LargeFiles
from holt.workspace.repository import Workspace

_MOST_NAMED = 3


def problems(workspace: Workspace) -> list[str]:
    """One sentence for each way in which jobs will see other files than the user does."""
    if not (workspace.root / ".git").exists():
        return []
    return [*_filters(workspace), *_large_files(workspace), *_submodules(workspace)]


def some(paths: Sequence[str]) -> str:
    """The first few paths, and how many more there are."""
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(paths[:_MOST_NAMED]) + more


def filters_of(workspace: Workspace) -> dict[str, bool]:
    """The filters that the user's git runs, other than LFS, and whether each is required."""
    git = workspace._git
    pattern = r"^filter\..*\.(clean|smudge|process|required)$"
    keys = (git.maybe("config", "--name-only", "--get-regexp", pattern) or "").splitlines()
    names = {key.removeprefix("filter.").rpartition(".")[0] for key in keys} - {"lfs"}
    return {
        name: git.maybe("config", "--type=bool", f"filter.{name}.required") == "true"
        for name in sorted(names)
    }


def _filters(workspace: Workspace) -> Iterator[str]:
    for name, is_required in filters_of(workspace).items():
        if listed := workspace._git.maybe("ls-files", "-z", "--", f":(attr:filter={name})"):
            fate = "is sent back" if is_required else "is committed unfiltered"
            paths = some(listed.split("\0")[:-1])
            yield (
                f"Jobs do not run the git filter {name}: they see {paths} as stored, "
                f"and a change there {fate}."
            )


def _large_files(workspace: Workspace) -> Iterator[str]:
    if missing := LargeFiles(workspace).missing():
        yield f"Jobs see LFS pointers in place of {some(missing)}. To mend that: git lfs pull"


def _submodules(workspace: Workspace) -> Iterator[str]:
    if not (workspace.root / ".gitmodules").is_file():
        return
    entries = (it.split(None, 3) for it in workspace._git.paths("ls-files", "--stage", "-z"))
    folders = [workspace.root / path for mode, _, _, path in entries if mode == "160000"]
    absent = [it for it in folders if it.is_dir() and not (it / ".git").exists()]
    if absent:
        names = some([str(it.relative_to(workspace.root)) for it in absent])
        yield (
            f"Jobs see an empty folder for the submodule {names}. "
            "To mend that: git submodule update --init --recursive"
        )
