"""SSH signatures, made and checked with `ssh-keygen -Y` and configured as git's own are."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from holt.errors import HoltError
from holt.git.command import Git

NAMESPACE = "holt-receipt"
_TIMEOUT = 60


class SigningFailed(HoltError):
    pass


class Signer:
    """The user's key, where `gpg.format` is `ssh` and `user.signingKey` is set."""

    def __init__(self, git: Git) -> None:
        self._git = git
        uses_ssh = git.maybe("config", "gpg.format") == "ssh"
        self.key = (git.maybe("config", "--path", "user.signingKey") or "") if uses_ssh else ""

    def fingerprint(self) -> str:
        """The key's fingerprint, found by signing, which also proves that the key works now."""
        return fingerprint_of(self._git, b"", self.sign(b"")) or ""

    def sign(self, data: bytes) -> str:
        with tempfile.TemporaryDirectory(prefix="holt-") as scratch:
            key = ["-f", self.key]
            if self.key.startswith(("key::", "ssh-")):  # a public key, whose agent has the rest
                Path(scratch, "key.pub").write_text(self.key.removeprefix("key::"))
                key = ["-U", "-f", f"{scratch}/key.pub"]
            Path(scratch, "data").write_bytes(data)
            program = self._git.maybe("config", "gpg.ssh.program") or "ssh-keygen"
            done = _keygen(self._git, program, "sign", "-n", NAMESPACE, *key, f"{scratch}/data")
            if done.returncode:
                why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise SigningFailed("signing failed", why)
            return Path(scratch, "data.sig").read_text()


def fingerprint_of(git: Git, data: bytes, signature: str) -> str | None:
    """The key that made this signature of this data, or None if it does not match."""
    with _saved(signature) as file:
        check = ("check-novalidate", "-n", NAMESPACE, "-s", file.name)
        done = _keygen(git, "ssh-keygen", *check, stdin=data)
    found = re.search(rb"SHA256:\S+", done.stdout)
    return found[0].decode() if found and not done.returncode else None


def principal_of(git: Git, data: bytes, signature: str, allowed_signers: Path) -> str | None:
    """Who made a signature according to an allowed-signers file, or None if nobody in it did."""
    revoked = git.maybe("config", "--path", "gpg.ssh.revocationFile")
    unless = ("-r", revoked) if revoked and (git.cwd / revoked).exists() else ()
    with _saved(signature) as file:
        both = ("-f", str(allowed_signers), "-s", file.name)
        listed = _keygen(git, "ssh-keygen", "find-principals", *both).stdout
        for principal in listed.decode(errors="replace").splitlines():
            verify = ("verify", "-n", NAMESPACE, "-I", principal, *both, *unless)
            if not _keygen(git, "ssh-keygen", *verify, stdin=data).returncode:
                return principal
    return None


def _saved(signature: str) -> "tempfile._TemporaryFileWrapper[bytes]":
    file = tempfile.NamedTemporaryFile(prefix="holt-", buffering=0)  # noqa: SIM115
    file.write(signature.encode(errors="replace"))
    return file


def _keygen(
    git: Git, program: str, *args: str, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [program, "-Y", *args],
            cwd=git.cwd,
            env={**os.environ, "SSH_ASKPASS_REQUIRE": "never"},  # nobody is there to type
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SigningFailed(
            f"cannot run {program}", str(error), "Install OpenSSH 8.2 or newer."
        ) from error
