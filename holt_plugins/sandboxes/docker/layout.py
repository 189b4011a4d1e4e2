"""What a launch looks like to the engine: its mounts, variables and limits."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from holt.api import Agent, Launch, Share
from holt.containers.engine import Engine, Record
from holt.containers.images import Image
from holt_plugins.sandboxes import account, host_view

HOME = "/holt/home"  # not under /home, where an image may keep its programs
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def variables(launch: Launch, image: Image) -> list[str]:
    """A container's variables. The image's own are added by the engine."""
    path = [*launch.path, *_toolchain_path(launch.toolchains), image.env.get("PATH", _DEFAULT_PATH)]
    env = {
        **account.variables(HOME),
        **({"TZ": zone} if (zone := account.time_zone()[0]) else {}),
        "PATH": ":".join(path),
        **host_view.toolchain_variables(launch.toolchains),
        **launch.env,
    }
    return [f"{name}={text}" for name, text in env.items()]


def _toolchain_path(toolchains: Sequence[Path]) -> list[str]:
    users = map(Path, os.environ.get("PATH", "").split(os.pathsep))
    seen = [folder for folder in users if any(map(folder.is_relative_to, toolchains))]
    own = [folder / "bin" for folder in toolchains if (folder / "bin").is_dir()]
    return [str(folder) for folder in dict.fromkeys([*seen, *own])]


def mounts(shares: Sequence[Share], toolchains: Sequence[Path], hidden: Sequence[Path]) -> Record:
    """Mount the shares and toolchains, then cover whatever hidden path one of them lets in."""
    binds = {share.target: share for share in [*_toolchain_shares(toolchains), *shares]}
    scratch = ["/tmp", HOME]
    if any(target.startswith("/root/") for target in binds):
        scratch.append("/root")  # the image's own is closed to other users
    for share in list(binds.values()):
        for path, target in _exposed(share, hidden):
            if path.is_dir():
                scratch.append(target)
            else:
                binds.setdefault(target, Share(Path(os.devnull), target))
    options = "rw,exec,nosuid,nodev,mode=1777"  # Podman refuses uid= and gid=
    return {
        "Tmpfs": {target: options for target in scratch if target not in binds},
        "Mounts": [
            {
                "Type": "bind",
                "Source": os.path.realpath(share.source),
                "Target": share.target,
                "ReadOnly": not share.writable,
            }
            for share in binds.values()
        ],
    }


def _toolchain_shares(toolchains: Sequence[Path]) -> Iterator[Share]:
    """Where each toolchain is mounted.

    At its own path, which its scripts have recorded, and under HOME, where others look.
    """
    for folder in toolchains:
        yield Share(folder, str(folder))
        if folder.parent == Path.home():  # a deeper one would put root's folders in the job's HOME
            yield Share(folder, f"{HOME}/{folder.name}")


def _exposed(share: Share, hidden: Sequence[Path]) -> Iterator[tuple[Path, str]]:
    source = share.source.resolve()
    inside = {path for each in hidden if source in (path := each.resolve()).parents}
    for path in sorted(inside):
        if path.exists() and inside.isdisjoint(path.parents):
            yield path, f"{share.target}/{path.relative_to(source)}"


def resources(agent: Agent, cpus_there: int) -> Record:
    limits, reserved = (agent.resources.get(key, {}) for key in ("limits", "reservations"))
    amounts = {
        "NanoCpus": min(limits.get("cpus", 0), cpus_there) * 1e9,  # the engine refuses more
        "Memory": limits.get("memory", 0),
        "MemorySwap": limits.get("memory", 0),  # memory and swap together, so no swap
        "PidsLimit": limits.get("pids", 0),
        "CpuShares": reserved.get("cpus", 0) * 1024,
        "MemoryReservation": reserved.get("memory", 0),
    }
    return {key: int(amount) for key, amount in amounts.items() if amount}


def ignored_limits(agent: Agent, engine: Engine) -> list[str]:
    """The limits of an agent that the engine would accept and not apply."""
    has_no_cgroups = engine.is_rootless and str(engine.info.get("CgroupVersion", "1")) == "1"
    flags = {"memory": "MemoryLimit", "cpus": "CpuCfsQuota", "pids": "PidsLimit"}
    limits = [name for name in flags if agent.resources.get("limits", {}).get(name)]
    return [name for name in limits if has_no_cgroups or engine.info.get(flags[name]) is False]
