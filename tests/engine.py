"""For tests that need a real Docker Engine."""

import functools
import json
import os
import subprocess
import unittest
from pathlib import Path

BASE = "holt-base:local"  # Debian with python3, git, jq and redis-server
BUSYBOX = "holt-busybox:local"  # a shell; no Python, no git
# For holt.yml's `services`: what lets `holt up --runtime docker` work with no registry.
SERVICES = {"redis": {"image": BASE}, "orchestrator": {"base_image": BASE}}
_IMAGES_SCRIPT = Path(__file__).resolve().parent.parent / "scripts" / "images"


def docker(*args, check=True):
    """Run Docker's own command line, and return what it printed."""
    done = subprocess.run(["docker", *args], capture_output=True, text=True, timeout=120)
    if check and done.returncode:
        raise AssertionError(f"docker {' '.join(args)}: {done.stderr}")
    return done.stdout.strip()


@functools.cache
def _why_not():
    try:
        docker("version")
    except (AssertionError, OSError, subprocess.TimeoutExpired):
        return "no Docker Engine is reachable"
    if subprocess.run([_IMAGES_SCRIPT]).returncode:
        return "scripts/images could not make the Docker images"
    return ""


def require_docker():
    """Skip unless there is an engine. Make the images if they are missing."""
    if why := _why_not():
        raise unittest.SkipTest(why)


def needs_docker(test):
    """`require_docker` as a decorator, for a test class or method."""
    is_class = isinstance(test, type)
    inner = test.setUp if is_class else test

    @functools.wraps(inner)
    def guarded(self):
        require_docker()
        return inner(self)

    if not is_class:
        return guarded
    test.setUp = guarded
    return test


def unique(prefix="t"):
    """For names on the engine, which all test workers share."""
    return f"{prefix}-{os.urandom(4).hex()}"


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def labelled(label, kind="container"):
    """The names of the containers, networks or volumes with a label."""
    flags = ["--all", "--format={{.Names}}"] if kind == "container" else ["--format={{.Name}}"]
    return sorted(docker(kind, "ls", f"--filter=label={label}", *flags).split())
