"""Which of the host's files a bubblewrap sandbox sees, and what to say when one is missing."""

import functools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.api import Share, Site
from holt_plugins.sandboxes.etc import HOME

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store")
_SYSTEM_FOLDERS = [(f"{folder}/", folder) for folder in _SYSTEM if not os.path.islink(folder)]
_PROCESSORS = "/sys/devices/system/cpu"  # numerical libraries will not load without it
_BIND = {True: "--bind", False: "--ro-bind"}
_DEFAULT_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_TOOLCHAIN_VARIABLES = (
    *("PYENV_ROOT", "NVM_DIR", "RBENV_ROOT", "ASDF_DATA_DIR", "VOLTA_HOME"),
    *("RUSTUP_HOME", "JAVA_HOME", "GOROOT"),
)
# The version that the user's shell has chosen, by the folder that its manager installs into.
CHOSEN = {"PYENV_VERSION": ".pyenv", "RBENV_VERSION": ".rbenv", "RUSTUP_TOOLCHAIN": ".rustup"}


@functools.cache
def system_arguments() -> tuple[str, ...]:
    arguments = []
    for folder in _SYSTEM:
        if os.path.islink(folder):
            arguments += ["--symlink", os.readlink(folder), folder]
        elif os.path.isdir(folder):
            arguments += ["--ro-bind", folder, folder]
    if os.path.isdir(_PROCESSORS):
        arguments += ["--ro-bind", _PROCESSORS, _PROCESSORS]
    arguments += ["--dir", "/var/tmp", "--dir", "/run", "--symlink", "/run", "/var/run"]
    return (*arguments, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", HOME)


def share_arguments(
    shares: Sequence[Share], toolchains: Sequence[Path], hidden: Sequence[Path]
) -> list[str]:
    """Mount the shares and toolchains, then cover whatever hidden path one of them lets in."""
    mounted = [*shares, *_toolchain_shares(toolchains)]
    layered: dict[Path, Share] = {}
    mounts = []
    for share in mounted:
        if not share.layers:
            mounts.append((share.target, [_BIND[share.writable], str(share.source)]))
        elif (first := layered.setdefault(share.source, share)) is share:
            mounts.append((share.target, overlay_arguments(share)))
        elif first.target != share.target:  # two overlays would not see each other's writes
            mounts.append((share.target, ["--symlink", first.target]))
    resolved = [(os.path.realpath(share.source) + "/", share.target) for share in mounted]
    for source, target in [*resolved, *_SYSTEM_FOLDERS]:
        for path in hidden:
            if str(path).startswith(source) and path.exists():
                cover = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
                mounts.append((f"{target}/{str(path).removeprefix(source)}", cover))
    mounts.sort(key=lambda mount: mount[0].count("/"))  # an inner one must come after its outer
    return [word for target, how in mounts for word in (*how, target)]


def overlay_arguments(share: Share) -> list[str]:
    """Mount a share on top of its layers, so that all writes go to the share. Add the target."""
    lower = [word for layer in share.layers for word in ("--overlay-src", str(layer))]
    if not share.writable:
        return [*lower, "--overlay-src", str(share.source), "--ro-overlay"]
    # The kernel's scratch folder, which must be on the same file system.
    (work := share.source.with_name(f"{share.source.name}.overlay")).mkdir(exist_ok=True)
    return [*lower, "--overlay", str(share.source), str(work)]


def _toolchain_shares(toolchains: Sequence[Path]) -> Iterator[Share]:
    """Where each toolchain is mounted.

    At its own path, which its scripts have recorded, and under HOME, where others look.
    """
    for folder in toolchains:
        yield Share(folder, str(folder))
        if folder.is_relative_to(Path.home()) and folder != Path.home():
            yield Share(folder, f"{HOME}/{folder.relative_to(Path.home())}")


def _is_visible(path: Path, toolchains: Sequence[Path], hidden: Sequence[Path]) -> bool:
    return _is_under(path, toolchains) or (_is_under(path, _SYSTEM) and not _is_under(path, hidden))


def _is_under(path: Path, folders: Sequence[Path | str]) -> bool:
    # On the text, which is far quicker than `is_relative_to`.
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def search_path(toolchains: Sequence[Path], hidden: Sequence[Path]) -> list[str]:
    """The user's PATH, less what the sandbox cannot see."""
    users = os.environ.get("PATH", "").split(os.pathsep)
    seen = [folder for folder in users if _is_visible(Path(folder), toolchains, hidden)]
    own = [str(bin_folder) for folder in toolchains if (bin_folder := folder / "bin").is_dir()]
    unlisted = [folder for folder in own if folder not in seen]
    return list(dict.fromkeys([*unlisted, *seen, *_DEFAULT_PATH]))


def toolchain_variables(toolchains: Sequence[Path]) -> dict[str, str]:
    values = {name: os.environ.get(name) for name in _TOOLCHAIN_VARIABLES}
    places = {
        name: value
        for name, value in values.items()
        if value and _is_visible(Path(value), toolchains, ())
    }
    mounted = {folder.name for folder in toolchains}
    chosen = (name for name, folder in CHOSEN.items() if folder in mounted and name in os.environ)
    return places | {name: os.environ[name] for name in chosen}


def advice(programs: Sequence[str], toolchains: Sequence[Path], site: Site) -> str:
    """The `mounts` line that would let the sandbox run these programs, if one would."""
    needed: dict[Path, str] = {}
    for program in programs:
        local = site.workspace / program
        if "/" in program and not os.path.isabs(program):
            if local.is_file() and (local.parent.parent / "pyvenv.cfg").exists():
                return (
                    f"{program} is in your own virtualenv, which jobs do not get. Have holt.yml "
                    "build one: setup: python3 -m venv .venv && .venv/bin/pip install -e ."
                )
        elif found := shutil.which(program):
            for folder in unseen_folders(Path(found), toolchains, site.hidden):
                needed.setdefault(folder, program)
    if not needed:
        return ""
    folders = ", ".join(with_tilde(folder) for folder in (*toolchains, *needed))
    return (
        f"{next(iter(needed.values()))} is installed where the sandbox cannot see it. "
        f"Add this line to holt.yml, then restart the instance: mounts: [{folders}]"
    )


def unseen_folders(
    program: Path, toolchains: Sequence[Path] = (), hidden: Sequence[Path] = ()
) -> list[Path]:
    """The folders to mount so that the sandbox can run this program."""
    unseen = (path for path in _files_behind(program) if not _is_visible(path, toolchains, hidden))
    return list(dict.fromkeys(map(_toolchain_root, unseen)))


def _files_behind(program: Path, depth: int = 3) -> Iterator[Path]:
    """A program, what it links to, and its interpreter."""
    yield program
    yield program.resolve()
    try:
        with open(program, "rb") as file:
            line = os.fsdecode(file.readline(300))
    except OSError:
        return
    if depth and line.startswith("#!/") and os.path.exists(interpreter := line[2:].split()[0]):
        yield from _files_behind(Path(interpreter), depth - 1)


def _toolchain_root(path: Path) -> Path:
    """The nearest folder that holds a whole toolchain, and as little else as can be told."""
    for folder in path.parents:
        if (folder / "pyvenv.cfg").exists():
            return folder
    parts = path.relative_to(Path.home()).parts if path.is_relative_to(Path.home()) else ()
    if len(parts) > 2 and parts[0] == ".local":
        return Path.home().joinpath(*parts[: 3 if parts[1] == "share" else 2])
    if len(parts) > 1 and parts[0].startswith("."):
        return Path.home() / parts[0]
    prefix = path.parent.parent
    is_prefix = path.parent.name == "bin" and prefix not in (Path.home(), Path("/"))
    return prefix if is_prefix else path.parent


def with_tilde(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)
