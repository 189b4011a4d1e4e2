"""A throwaway bare repository, from which one remote is fetched and pushed to."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from holt.errors import HoltError, UsageError
from holt.git.command import QUIET_FETCH, GitError, users_git
from holt.git.commits import is_ancestor
from holt.text import tail

# How the user reaches a host and signs. No hook, filter or push setting of theirs comes along.
_CARRIED = (
    r"^(credential|http|url|ssh|protocol|lfs|safe|gpg|user)\."
    r"|^core\.(sshcommand|askpass|gitproxy)$|^commit\.gpgsign$"
)
_TOKEN_HELPER = (
    """!f() { printf 'username=x-access-token\\npassword=%s\\n' "$HOLT_PUSH_TOKEN"; }; f"""
)
_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_LOG_IN = "Holt cannot ask for a password. Export GIT_TOKEN, or give git a credential helper."
_CHECK_ACCESS = (
    "Check the address, that your token or key may write there, and the branch's "
    "protection rules. If someone pushed just now, simply publish again."
)


@dataclass(frozen=True)
class Remote:
    """A remote's address. Without a token, git uses the user's own credentials."""

    url: str = field(repr=False)
    token: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.redact(self.url)

    def redact(self, text: str) -> str:
        return _USER_INFO.sub("", text.replace(self.token, "***") if self.token else text)


class PrivateClone:
    """A bare repository that reads the user's objects, and writes nothing to theirs."""

    def __init__(self, path: Path, workspace: Path, remote: Remote) -> None:
        self.remote = remote
        self.users = users_git(workspace)
        self.git = users_git(path).with_env(GIT_DIR=path, **self._environment())
        object_format = self.users.maybe("rev-parse", "--show-object-format") or "sha1"
        self.git("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        self.lfs_storage: Path | None = None
        if common := self.users.maybe("rev-parse", "--git-common-dir"):
            self._share_objects(path, (workspace / common).resolve())

    def _share_objects(self, path: Path, theirs: Path) -> None:
        (path / "objects/info/alternates").write_bytes(os.fsencode(theirs / "objects") + b"\n")
        if (theirs / "shallow").exists():
            shutil.copyfile(theirs / "shallow", path / "shallow")
        if self.users.maybe("config", "--get-regexp", r"^remote\..*\.promisor$"):
            self.git("config", "remote.origin.promisor", "true")  # a partial clone lacks blobs
        storage = theirs / (self.users.maybe("config", "lfs.storage") or "lfs")
        self.lfs_storage = storage if storage.is_dir() else None

    def _environment(self) -> dict[str, str]:
        """All settings travel in the environment, so no secret is in a file or an argument."""
        listed = self.users.maybe("config", "--null", "--get-regexp", _CARRIED) or ""
        entries = (entry.partition("\n") for entry in listed.split("\0")[:-1])
        settings = [
            ("http.lowSpeedLimit", "1"),
            ("http.lowSpeedTime", "120"),
            *((key, value if has_value else "true") for key, has_value, value in entries),
            ("core.hooksPath", os.devnull),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
            ("remote.origin.url", self.remote.url),
        ]
        address = urlsplit(self.remote.url)
        if self.remote.token and address.scheme in ("http", "https"):
            # A header left by a CI checkout would win over the token; a helper would store it.
            settings = [it for it in settings if not it[1].lower().startswith("authorization:")]
            helper = f"credential.{address.scheme}://{address.netloc.rpartition('@')[2]}.helper"
            settings += [(helper, ""), (helper, _TOKEN_HELPER)]
        variables = {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": str(len(settings)),
            "HOLT_PUSH_TOKEN": self.remote.token,
        }
        for number, (key, value) in enumerate(settings):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    def default_branch(self) -> str:
        """The branch that the remote's HEAD names, else `main` or `master`; '' if none exists."""
        usual = ("refs/heads/main", "refs/heads/master")
        listed = self.talk("read", "ls-remote", "--symref", "origin", "HEAD", *usual)
        found = re.search(r"refs/heads/(\S+)", listed)
        return found[1] if found else ""

    def listed(self, ref: str, source: str = "origin") -> bool:
        return ref in self.talk("read", "ls-remote", source, ref).split()

    def fetch(self, ref: str, source: str = "origin") -> str:
        """Fetch a ref to the same name here. Return its commit, or '' if the remote has none."""
        if not self.listed(ref, source):
            return ""
        self.talk(
            "read", "fetch", "--quiet", "--no-tags", "--update-shallow", source, f"+{ref}:{ref}"
        )
        return self.git("rev-parse", ref)

    def push(self, commit: str, ref: str, expected: str) -> None:
        """Move a ref, but only if it is still at `expected` ('' for absent)."""
        self.talk(
            "push to", "push", f"--force-with-lease={ref}:{expected}", "origin", f"{commit}:{ref}"
        )

    def lend_to_user(self, ref: str, kept_as: str) -> None:
        """Copy a fetched ref to the user's repository, so that a job can start from it."""
        self.users(*QUIET_FETCH, "--update-shallow", self.git.cwd, f"+{ref}:{kept_as}")

    def contains(self, tip: str, commit: str) -> bool:
        return bool(tip and commit) and is_ancestor(self.git, commit, tip)

    def talk(self, doing: str, *args: str) -> str:
        """Run a command that reaches the remote."""
        done = self.git.run(*args, check=False)
        if done.returncode:
            lacks_login = not self.remote.token and b"terminal prompts disabled" in done.stderr
            raise GitError(
                f"cannot {doing} {self.remote}",
                self.remote.redact(tail(done.stderr, 2000)).strip(),
                _LOG_IN if lacks_login else _CHECK_ACCESS,
            )
        return os.fsdecode(done.stdout)


@contextlib.contextmanager
def private_clone(workspace: Path, remote: Remote) -> Iterator[PrivateClone]:
    with tempfile.TemporaryDirectory(prefix="holt-publish-") as scratch:
        yield PrivateClone(Path(scratch), workspace, remote)


def remote_url(workspace: Path, name: str) -> str:
    """Where the user's remote of that name pushes to, or '' if there is none."""
    git = users_git(workspace)
    if name not in (git.maybe("remote") or "").splitlines():
        return ""
    # Not `remote get-url`: it applies insteadOf, which the private clone would apply again.
    return (
        git.maybe("config", f"remote.{name}.pushurl")
        or git.maybe("config", f"remote.{name}.url")
        or ""
    )


def no_such_branch(branch: str, where: object) -> HoltError:
    return HoltError(
        f"{where} has no branch '{branch}'" if branch else f"{where} has no default branch",
        "The work needs a branch there to build on.",
        "Push that branch first, or name another:\n"
        "  --target TARGET:BRANCH, or for `holt solve`, --base BRANCH",
    )


def require_branch_name(workspace: Path, name: str) -> None:
    is_odd = name.startswith(("-", "refs/")) or name == "HEAD" or "\0" in name
    if is_odd or users_git(workspace).maybe("check-ref-format", f"refs/heads/{name}") is None:
        raise UsageError(f"'{name}' is not a valid branch name", "", "Choose another name.")
