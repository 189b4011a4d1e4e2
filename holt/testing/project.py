"""A throwaway project and instance."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from holt.config.secrets import SECRET_NAME
from holt.files import remove
from holt.parsing.location import CONFIG_NAMES

if TYPE_CHECKING:
    from holt.blackboard.client import Blackboard

_TIMEOUT = 120


def _is_passed_on(name: str) -> bool:
    """Whether a variable reaches the project's commands.

    No test may spend the developer's keys, or reach their services, by accident.
    """
    is_setting = name.startswith(("GIT_", "HOL")) or name.endswith(("_BASE_URL", "_API_URL"))
    return not (is_setting or SECRET_NAME.search(name))


class Project:
    """A new git repository at `root`, with a HOLT_HOME of its own in `env`.

    Closing it destroys its instances and deletes its files.
    """

    def __init__(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="holt-test-")).resolve()
        self.root = self._scratch / "project"
        self.root.mkdir()
        config = self._scratch / "gitconfig"
        config.write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.env = {
            **{key: text for key, text in os.environ.items() if _is_passed_on(key)},
            "HOLT_HOME": str(self._scratch / "state"),
            "HOLT_CACHE_DIR": str(self._scratch / "cache"),
            "GIT_CONFIG_GLOBAL": str(config),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._boards: list[Blackboard] = []
        self.git("init", "--quiet", "--initial-branch=main")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write files under `root`. One that starts with `#!` is made executable."""
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)

    def commit(self, files: Mapping[str, str | bytes] | None = None) -> str:
        """Write files, commit everything, and return the commit's ID."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Test commit")
        return self.git("rev-parse", "HEAD")

    def up(self, files: Mapping[str, str | bytes] | None = None) -> "Blackboard":
        """Commit files, start an instance and return its client. With no holt.yml, run `init`."""
        from holt.blackboard.client import Blackboard
        from holt.blackboard.connection import Connection

        self.write(files or {})
        if not any((self.root / name).exists() for name in CONFIG_NAMES):
            self.holt("init")
        self.commit()
        name = self.json("up")["name"]
        url = urlsplit(self.holt("url", "--name", name).stdout.strip())
        archive = self._scratch / "state" / "instances" / name / "archive.sqlite"
        connection = Connection(name, "127.0.0.1", url.port or 0, url.password or "", archive)
        self._boards.append(Blackboard(connection, self.env))
        return self._boards[-1]

    def git(self, *args: str) -> str:
        return self._expect(self._run(["git", *args]), 0).stdout.strip()

    def holt(self, *args: str, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Run holt in `root`, and fail unless it exits with `status`. None accepts any."""
        return self._expect(self._run([sys.executable, "-P", "-m", "holt", *args]), status)

    def json(self, *args: str, status: int | None = 0) -> Any:
        """Run holt with `-f json`, and return what it printed."""
        return json.loads(self.holt(*args, "-f", "json", status=status).stdout)

    def close(self) -> None:
        for board in self._boards:
            board._redis.close()
        self.root.mkdir(exist_ok=True)
        for record in self._scratch.glob("state/instances/*/instance.json"):
            self.holt("destroy", "--yes", "--name", record.parent.name)
        remove(self._scratch)

    def _run(self, argv: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            argv,
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=_TIMEOUT,
        )

    @staticmethod
    def _expect(
        done: subprocess.CompletedProcess[str], status: int | None
    ) -> subprocess.CompletedProcess[str]:
        if status not in (None, done.returncode):
            output = done.stdout + done.stderr
            raise AssertionError(f"{done.args} exited with {done.returncode}:\n{output}")
        return done
