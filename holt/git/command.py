"""The one way to run git on the host."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from holt.errors import HoltError
from holt.git.recovery import worth_repeating
from holt.text import tail

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
# A fetch that does nothing but copy objects and set the refs that it is given.
QUIET_FETCH = (
    *(*NO_HOOKS, "-c", "protocol.file.allow=always"),
    *("-c", "protocol.version=2", "-c", "fetch.writeCommitGraph=false"),
    *("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc"),
    "--no-recurse-submodules",
)
FALLBACK_IDENTITY = ("Holt", "holt@localhost")
_REPEATS = 6  # for three kills, since each takes one more run to find the lock that it left
# Set when holt is run from a git hook; they would point git at another repository.
_LOCATING_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
)


class GitError(HoltError):
    pass


@dataclass(frozen=True)
class Git:
    """git, run in one folder with one environment."""

    cwd: Path
    env: Mapping[str, str]

    def __call__(self, *args: str | Path, stdin: bytes | IO[bytes] = b"") -> str:
        """Run git and return what it printed, less the final newline. Raises `GitError`."""
        return os.fsdecode(self.run(*args, stdin=stdin).stdout).removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """Run git and return what it printed, or None if it failed."""
        done = self.run(*args, check=False)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, *args: str | Path) -> list[str]:
        """The entries that git prints when given `-z`."""
        return os.fsdecode(self.run(*args).stdout).split("\0")[:-1]

    def with_env(self, **variables: str | Path) -> "Git":
        return Git(self.cwd, {**self.env, **{key: str(value) for key, value in variables.items()}})

    def run(
        self,
        *args: str | Path,
        stdin: bytes | IO[bytes] = b"",
        stdout: int | IO[bytes] = subprocess.PIPE,
        check: bool = True,
    ) -> subprocess.CompletedProcess[bytes]:
        can_repeat = isinstance(stdin, bytes) and stdout == subprocess.PIPE
        done = self._run_once(args, stdin, stdout)
        for _ in range(_REPEATS if can_repeat else 0):
            if not worth_repeating(done):
                break
            done = self._run_once(args, stdin, stdout)
        if check and done.returncode:
            verb = next(word for word in map(str, args) if word[0] != "-" and "=" not in word)
            killed = f"It was ended by signal {-done.returncode}." * (done.returncode < 0)
            raise GitError(
                f"git {verb} failed",
                tail(done.stderr, 2000).strip() or killed,
                f"Remove the cause that git names in {self.cwd}, then try again.",
            )
        return done

    def _run_once(
        self, args: Sequence[str | Path], stdin: bytes | IO[bytes], stdout: int | IO[bytes]
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self.cwd,
                env=self.env,
                input=stdin if isinstance(stdin, bytes) else None,
                stdin=None if isinstance(stdin, bytes) else stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
            )
        except (FileNotFoundError, NotADirectoryError) as error:
            if not self.cwd.is_dir():
                raise GitError(
                    "workspace not found", f"{self.cwd} was moved or deleted.", "Put it back."
                ) from error
            raise GitError(
                "git not found", "Holt runs git, and there is none on PATH.", "Install git."
            ) from error


def users_git(cwd: Path) -> Git:
    """git as the user has configured it. Only for their own repository, never an agent's."""
    env = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    return Git(cwd, {**env, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"})


def bare_git(git_dir: Path) -> Git:
    """git with no configuration but holt's, so that no file can name a filter that exists."""
    return Git(
        git_dir,
        {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(git_dir),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_NO_REPLACE_OBJECTS": "1",
        },
    )


def users_identity(git: Git) -> dict[str, str]:
    """The variables that make a commit the user's, or else holt's."""
    variables = {}
    for key, fallback in zip(("name", "email"), FALLBACK_IDENTITY, strict=True):
        value = git.maybe("config", f"user.{key}") or fallback
        for who in ("AUTHOR", "COMMITTER"):
            name = f"GIT_{who}_{key.upper()}"
            variables[name] = os.environ.get(name) or value
    return variables
