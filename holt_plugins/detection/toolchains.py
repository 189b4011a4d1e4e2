"""Where the user's compilers and interpreters are, and what a sandbox must mount to run them."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from holt_plugins.sandboxes.host_view import unseen_folders, with_tilde


def find_program(name: str, root: Path) -> Path | None:
    # An activated virtualenv is the user's own, not the toolchain: jobs build theirs in `setup`.
    search_path = os.pathsep.join(
        folder
        for folder in os.get_exec_path()
        if os.path.isabs(folder)
        and not Path(folder).resolve().is_relative_to(root)
        and not os.path.exists(f"{folder}/../pyvenv.cfg")
    )
    found = shutil.which(name, path=search_path)
    return Path(found) if found else None


def mounts(programs: Sequence[str], root: Path) -> list[str]:
    found = filter(None, (find_program(name, root) for name in programs))
    folders = dict.fromkeys(folder for program in found for folder in _toolchain_of(program))
    return [with_tilde(it) for it in folders if folders.keys().isdisjoint(it.parents)]


def _toolchain_of(program: Path) -> list[Path]:
    unseen, manager = unseen_folders(program), program.parent.parent
    if unseen and program.parent.name == "shims" and manager != Path.home():
        return [manager]  # a shim is no use without the versions beside it
    if not (program.parent / "rustup").exists():
        return unseen
    # Only cargo's programs, since the folder above them holds the token for publishing crates.
    toolchains = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    own = [program.parent] if unseen else []
    return [*own, toolchains] if toolchains.is_dir() else own
