"""The engines of scripts/cluster, as the variables that lead to each."""

import functools
import os
import shutil
from pathlib import Path

from tests.cluster import cluster

_started = functools.cache(cluster.script)


def over_tls():
    return {name: text for name, text in _started("engine").items() if name.startswith("DOCKER_")}


def over_ssh():
    """`ssh` reads no other user's settings, so one on PATH names ours."""
    config = Path(_started("engine")["SSH_CONFIG"])
    (wrapper := config.with_name("bin") / "ssh").parent.mkdir(exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh", path=os.defpath)} -F {config} "$@"\n')
    wrapper.chmod(0o755)
    return {"DOCKER_HOST": "ssh://root@engine", "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}


def podman():
    return {"DOCKER_HOST": _started("podman")["ROOTFUL"]}


def rootless_podman():
    return {"DOCKER_HOST": _started("podman")["ROOTLESS"]}
