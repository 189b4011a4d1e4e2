"""Installs a program from the wheel that its makers publish, checked against a pinned hash."""

import subprocess
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from holt.errors import HoltError
from holt.files import locked, remove
from holt.text import tail

_PIP_TIMEOUT = 1800
_PLATFORM_TAGS = {
    "linux-x86_64": ("manylinux_2_17_x86_64", "musllinux_1_1_x86_64"),
    "linux-aarch64": ("manylinux_2_17_aarch64", "musllinux_1_1_aarch64"),
    "darwin-x86_64": ("macosx_14_0_x86_64",),
    "darwin-aarch64": ("macosx_14_0_arm64",),
}


@dataclass(frozen=True)
class Wheel:
    """A pinned wheel. `hashes` holds the SHA-256 of the wheel for each platform."""

    requirement: str
    hashes: Mapping[str, str]


def install(
    wheel: Wheel, target: str, executable: str, folder: Path, environ: Mapping[str, str]
) -> None:
    """Unpack the wheel as `folder`, whole or not at all. Concurrent callers download once."""
    if target not in wheel.hashes:
        raise HoltError(
            f"no build for {target}",
            f"Holt knows builds of {wheel.requirement} for {', '.join(wheel.hashes)}.",
            "Install the program yourself, and put it on PATH.",
        )
    draft = folder.with_name(f".{folder.name}.draft")
    with locked(folder.with_name(f".{folder.name}.lock")):
        if (folder / executable).is_file():
            return
        remove(draft)
        draft.mkdir()
        try:
            _unpack(_download(wheel, target, draft, environ), executable, draft / "unpacked")
            remove(folder)
            (draft / "unpacked").rename(folder)
        finally:
            remove(draft)


def _download(wheel: Wheel, target: str, folder: Path, environ: Mapping[str, str]) -> Path:
    """Download a wheel with pip, which knows the user's index and proxy, and checks the hash."""
    requirements = folder / "requirements.txt"
    requirements.write_text(f"{wheel.requirement} --hash=sha256:{wheel.hashes[target]}\n")
    argv = [
        *(sys.executable, "-P", "-m", "pip", "download", "--disable-pip-version-check"),
        *("--no-input", "--no-deps", "--only-binary=:all:", "--require-hashes"),
        *(f"--platform={tag}" for tag in _PLATFORM_TAGS[target]),
        *(f"--dest={folder}", f"--requirement={requirements}"),
    ]
    progress = sys.stderr if sys.stderr.isatty() else subprocess.DEVNULL
    try:
        done = subprocess.run(
            argv,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=progress,
            stderr=subprocess.PIPE,
            timeout=_PIP_TIMEOUT,
        )
        problem = (tail(done.stderr, 1500).strip() or "pip failed") if done.returncode else ""
    except subprocess.TimeoutExpired:
        problem = f"pip took more than {_PIP_TIMEOUT // 60} minutes."
    if problem:
        raise HoltError(
            f"could not install {wheel.requirement}",
            problem,
            "Check pip's network and index settings, or put the program on PATH yourself.",
        )
    return next(folder.glob("*.whl"))


def _unpack(archive: Path, executable: str, folder: Path) -> None:
    """Unpack the package that holds the program, with the modes that zipfile drops."""
    package = executable.partition("/")[0]
    with zipfile.ZipFile(archive) as wheel:
        for member in wheel.infolist():
            if member.filename.startswith(f"{package}/"):
                runs = member.external_attr >> 16 & 0o100 or member.filename == executable
                mode = 0o755 if runs or member.is_dir() else 0o644
                Path(wheel.extract(member, folder)).chmod(mode)
    for path in folder.rglob("*/"):
        path.chmod(0o755)  # whatever the umask, a container's user must be able to look inside
