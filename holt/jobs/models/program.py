"""Finds an agent's program: the one on PATH if the sandbox can run it, else a pinned build."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from holt.config.model import Agent
from holt.errors import HoltError
from holt.jobs.models.wheels import Wheel, install
from holt.jobs.process import Completed
from holt.jobs.sandbox import Capabilities, Share
from holt.settings import cache_dir, is_on, setting

PINNED = "pinned"
IN_IMAGE = "image"  # the one on the sandbox's own PATH


@dataclass(frozen=True, kw_only=True)
class Program:
    """An agent's program: `name` on PATH, or else a build that holt installs from a pinned wheel.

    `wheel` is that build's requirement, `hashes` its SHA-256 for each platform, and `executable`
    its path in the wheel. `marker` lies in the folder of its companions. `version_setting` names
    the HOLT_ variable by which a user may insist on a version.
    """

    name: str
    title: str
    version: str = ""
    wheel: str = ""
    hashes: Mapping[str, str] = field(default_factory=dict)
    executable: str = ""
    version_setting: str = ""
    marker: str = ""
    image_needs: str = "sh"

    def locate(self, agent: Agent, environ: Mapping[str, str], say: Callable[[str], None]) -> Path:
        """The executable on the host. Installs it if need be, or raises `HoltError`."""
        found, why_not = self._own(agent, environ)
        if found:
            return found
        if not self.wheel:
            raise HoltError(f"{self.title} is not installed", f"{why_not}.", "Install it.")
        if setting(self.version_setting, environ) not in ("", "latest", self.version):
            raise HoltError(
                f"{self.title} {setting(self.version_setting, environ)} is not installed",
                f"HOLT_{self.version_setting} or its HOLON_ twin asks for it, but {why_not}, "
                f"and holt itself installs only {self.version}.",
                "Put that version on PATH, or unset the variable.",
            )
        target = _platform_for(agent)
        folder = self._folder(target, environ)
        if not (folder / self.executable).is_file():
            if is_on("NO_AUTO_INSTALL", environ):
                raise HoltError(
                    f"{self.title} is not installed",
                    f"Holt needs its own copy, because {why_not}. But HOLT_NO_AUTO_INSTALL or "
                    "HOLON_NO_AUTO_INSTALL forbids installing one.",
                    f"Unset that variable, or give the agent `program: PATH`, a {target} build.",
                )
            say(f"Installing {self.title} {self.version} in {folder}, because {why_not}")
            install(Wheel(self.wheel, self.hashes), target, self.executable, folder, environ)
        return folder / self.executable

    def describe(self, environ: Mapping[str, str], agent: Agent | None = None) -> dict[str, str]:
        """What `locate` would use. Installs nothing."""
        agent = agent or Agent(name=self.name)
        if found := self._own(agent, environ)[0]:
            return {"name": self.title, "source": "PATH", "path": str(found), "status": "installed"}
        target = _platform_for(agent)
        path = self._folder(target, environ) / self.executable
        missing = "auto-install is off" if is_on("NO_AUTO_INSTALL", environ) else "not installed"
        return {
            "name": self.title,
            "source": self.wheel,
            "version": self.version,
            "sha256": self.hashes.get(target, ""),
            "path": str(path),
            "status": "installed" if path.is_file() else missing,
        }

    def share(self, executable: Path) -> tuple[Share, str]:
        """What a sandbox must be given, and the rest of the executable's path inside that."""
        package = executable.parent.parent
        facts, target = executable.stat(), f"/holt/{self.name}"
        identity = os.fsencode(f"{executable} {facts.st_size} {facts.st_mtime_ns}")
        key = f"{self.name}-{hashlib.sha256(identity).hexdigest()[:24]}"
        if self.marker and (package / self.marker).is_file():
            return Share(package, target, content_key=key), f"/{executable.relative_to(package)}"
        return Share(executable, f"{target}/{self.name}", content_key=key), ""

    def advice(self, done: Completed, agent: Agent) -> str:
        """What to try when the program could not even start."""
        if done.exit_code == 127 and agent.options.get("program") == IN_IMAGE:
            return f". With `program: {IN_IMAGE}`, {self.name} must be on the image's PATH."
        if done.exit_code in (126, 127) and agent.image:
            return f". The image {agent.image} must have {self.image_needs}."
        if b"unknown option" in done.stderr or b"unexpected argument" in done.stderr:
            return f". Update it, or give the agent `program: {PINNED}` to use {self.version}."
        return ""

    def _own(self, agent: Agent, environ: Mapping[str, str]) -> tuple[Path | None, str]:
        """The user's own installation, or else why it will not do."""
        chosen = agent.options.get("program", "")
        if chosen == PINNED:
            return None, f"{agent.name} has `program: {PINNED}`"
        search_path = environ.get("PATH", "")
        found = shutil.which(os.path.expanduser(chosen) or self.name, path=search_path)
        wanted = setting(self.version_setting, environ)
        if not found:
            why_not = f"{chosen} is no executable file" if chosen else f"{self.name} is not on PATH"
        elif self.wheel and Capabilities.of(agent.sandbox).isolates and not _is_linux_binary(found):
            why_not = f"{found} is not a Linux binary, which the {agent.sandbox} sandbox needs"
        elif not chosen and wanted not in ("", "latest") and wanted not in _version_words(found):
            why_not = f"{found} is another version"
        else:
            return Path(found).resolve(), ""
        if chosen:
            raise HoltError(
                f"{agent.name} cannot use its `program`",
                f"{why_not}.",
                f"Give an absolute path, or write `program: {PINNED}`.",
            )
        return None, why_not

    def _folder(self, target: str, environ: Mapping[str, str]) -> Path:
        digest = self.hashes.get(target, "")[:12]
        return cache_dir(environ) / self.name / f"{self.version}-{target}-{digest}"


def _platform_for(agent: Agent) -> str:
    """The platform whose build the agent needs.

    Every sandbox is Linux inside, also Docker on macOS.
    """
    system = "linux" if Capabilities.of(agent.sandbox).isolates else sys.platform
    machine = platform.machine().lower()
    return f"{system}-{ {'arm64': 'aarch64', 'amd64': 'x86_64'}.get(machine, machine) }"


def _is_linux_binary(path: str) -> bool:
    """Whether a program is an ELF file.

    A script would need its interpreter and its packages inside the sandbox as well.
    """
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _version_words(path: str) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="holt-home-") as home:
        env = {"HOME": home, "PATH": os.environ.get("PATH", os.defpath)}
        try:
            done = subprocess.run(
                [path, "--version"], env=env, cwd=home, input=b"", capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired):
            return []
    return done.stdout.decode(errors="replace").split()
