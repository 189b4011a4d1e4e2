"""Signatures: SSH ones on receipts, by `ssh-keygen -Y`, and git's own on commits."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from holt.errors import HoltError
from holt.git.command import Git
from holt.text import first_line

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
    with _saved(signature.encode(errors="replace")) as file:
        check = ("check-novalidate", "-n", NAMESPACE, "-s", file.name)
        done = _keygen(git, "ssh-keygen", *check, stdin=data)
    found = re.search(rb"SHA256:\S+", done.stdout)
    return found[0].decode() if found and not done.returncode else None


def principal_of(git: Git, data: bytes, signature: str, allowed: bytes, moment: int) -> str | None:
    """Who made a signature according to an allowed-signers file, or None if nobody in it did.

    As in git, a key must have been valid at the `moment` of signing, and need not be now.
    """
    revoked = git.maybe("config", "--path", "gpg.ssh.revocationFile")
    unless = ("-r", revoked) if revoked and (git.cwd / revoked).exists() else ()
    then = time.strftime("-Overify-time=%Y%m%d%H%M%S", time.localtime(moment))
    with _saved(signature.encode(errors="replace")) as file, _saved(allowed) as signers:
        both = ("-f", signers.name, "-s", file.name, then)
        listed = _keygen(git, "ssh-keygen", "find-principals", *both).stdout
        for principal in listed.decode(errors="replace").splitlines():
            verify = ("verify", "-n", NAMESPACE, "-I", principal, *both, *unless)
            if not _keygen(git, "ssh-keygen", *verify, stdin=data).returncode:
                return principal
    return None


def signs_commits(git: Git) -> bool:
    return git.maybe("config", "--type=bool", "commit.gpgSign") == "true"


def signed_commit(git: Git, tree: str, parent: str, message: str) -> str:
    """Make a commit that git signs, with SSH or GPG as the user has set it up."""
    settings = ("-c", "core.fsync=committed", "-c", "i18n.commitEncoding=UTF-8")
    argv = ["git", *settings, "commit-tree", "-S", *(["-p", parent] if parent else []), tree]
    done = _run(git, argv, message.encode(errors="replace") + b"\n", "Check your signing key.")
    if done.returncode:
        said = done.stderr.decode(errors="replace").splitlines()
        why = " ".join(line for line in said if not line.startswith("[GNUPG:]"))
        raise SigningFailed("signing failed", first_line(why, 300))
    return done.stdout.decode().strip()


def _saved(data: bytes) -> "tempfile._TemporaryFileWrapper[bytes]":
    file = tempfile.NamedTemporaryFile(prefix="holt-", buffering=0)  # noqa: SIM115
    file.write(data)
    return file


def _keygen(
    git: Git, program: str, *args: str, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    return _run(git, [program, "-Y", *args], stdin, "Install OpenSSH 8.2 or newer.")


def _run(
    git: Git, argv: list[str], stdin: bytes, advice: str
) -> subprocess.CompletedProcess[bytes]:
    """Run a program that may ask for a passphrase, with nobody there to type one."""
    try:
        return subprocess.run(
            argv,
            cwd=git.cwd,
            env={**git.env, "SSH_ASKPASS_REQUIRE": "never"},
            input=stdin,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SigningFailed(f"cannot run {argv[0]}", str(error), advice) from error
