"""Which Python a project wants, and how to get it on this machine."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from holt_plugins.detection import pins
from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.toolchains import find_program

# In order of preference: the default, then the newer, then the older.
_VERSIONS = [f"3.{minor}" for minor in (*range(12, 20), *range(11, 5, -1))]
_PROBE_TIMEOUT = 20


@dataclass(frozen=True)
class Interpreter:
    """`program` runs that `version`, after `prefix`. It is empty if none is installed."""

    version: str
    program: str = "python3"
    prefix: str = ""
    note: str = ""


def choose(project: ProjectFiles, *, in_image: bool) -> Interpreter:
    pin = pins.shortened(pins.pinned(project, ("python",), ".python-version"), 2)
    pinned = [pin] if pin in _VERSIONS else []
    allowed = _allowed(project)
    wanted = (pinned or allowed)[0]
    if in_image or (not pinned and allowed == _VERSIONS):
        return Interpreter(wanted)
    # A version manager answers for the folder that it is asked in.
    place = project if project.has(".python-version", ".tool-versions") else project.repository
    usual = _version(place, "python3")
    for version in dict.fromkeys([*pinned, *([usual] if usual in allowed else []), *allowed]):
        note = f"Python {pin} is not installed, so the gate uses {version}."
        note = note if pinned and version != pin else ""
        if version == usual:
            return Interpreter(version, note=note)
        if _version(place, program := f"python{version}") == version:
            return Interpreter(version, program, note=note)
        if _version(place, program, PYENV_VERSION=version) == version:
            return Interpreter(version, program, f"PYENV_VERSION={version} ", note)
    return Interpreter(wanted, "", note=f"Python {wanted} is not installed, so `setup` fetches it.")


def _allowed(project: ProjectFiles) -> list[str]:
    in_script = re.search(r"""python_requires\s*=\s*['"](.+?)['"]""", project.text("setup.py"))
    written = str(
        project.table("pyproject.toml", "project").get("requires-python")
        or project.table("pyproject.toml", "tool", "poetry", "dependencies").get("python")
        or project.table("setup.cfg", "options").get("python_requires")
        or (in_script[1] if in_script else "")
    )
    # Poetry's `^3.9` and `~3.9`.
    written = re.sub(r"~(\d+\.\d+)[.\d]*", r"==\1.*", written.replace("^", ">="))
    return _satisfying(written)


@functools.cache
def _satisfying(written: str) -> list[str]:
    try:
        limits = SpecifierSet(written)
    except InvalidSpecifier:
        return _VERSIONS
    found = [it for it in _VERSIONS if any(f"{it}.{patch}" in limits for patch in range(30))]
    return found or _VERSIONS


@functools.lru_cache(maxsize=100)
def _version(project: ProjectFiles, program: str, **env: str) -> str:
    """What a program of the user's says that it is, in the project's folder, or ''."""
    if not (path := find_program(program, project.repository.root)):
        return ""
    # A job inherits neither the user's choice in this shell nor their virtualenv.
    inherited = {name: text for name, text in os.environ.items() if name != "PYENV_VERSION"}
    try:
        done = subprocess.run(
            [path, "--version"],
            cwd=project.root,
            env={**inherited, **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    found = re.match(rb"Python (\d+\.\d+)", done.stdout)
    return found[1].decode() if found else ""
