"""The ways to name a repository, an issue or a pull request."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from holt.api import HoltError, UsageError
from holt.git.remote import Remote, remote_url
from holt_plugins.github.access import web_host

_REPOSITORY = r"(?P<repository>[\w][\w-]*/(?!\.+(?![\w.-]))[\w.-]+?)(?:\.git)?"
_ADDRESS = re.compile(
    r"(?:\w+://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/|[^/@]+@(?P<ssh>[^/:]+):/?"
    r"|(?P<bare>[\w-]+(?:\.[\w-]+)+)[/:])(?P<path>.*)"
)
_NUMBERED = re.compile(
    rf"(?:{_REPOSITORY}(?:#|/(?:issues|pull|pulls|pr)/)|#|GH-)?(?P<number>[1-9]\d{{0,9}})(?:[/?#].*)?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Ref:
    """An issue or a pull request. `repository` is OWNER/REPO."""

    repository: str
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def issue_path(self) -> str:
        return f"/repos/{self.repository}/issues/{self.number}"

    @property
    def pull_path(self) -> str:
        return f"/repos/{self.repository}/pulls/{self.number}"


def is_numbered(text: str) -> bool:
    return _match_numbered(text) is not None


def _match_numbered(text: str) -> re.Match[str] | None:
    path = _path_on_github(text)
    found = _NUMBERED.fullmatch(path)
    # `12/repo` is a repository whose owner is a number.
    return found if found and (found["repository"] or "/" not in path) else None


def parse_ref(text: str, workspace: Path, repository: str = "") -> Ref:
    """Read a reference to an issue or a pull request.

    A bare number is in `repository`, else in the workspace's.
    """
    if not (found := _match_numbered(text)):
        raise UsageError(
            f"'{Remote(text)}' is not an issue or a pull request"
            if text
            else "no issue or pull request given",
            "It is named by its URL, as OWNER/REPO#12, or by its number in `origin`.",
            "In a shell, quote a name that starts with #.",
        )
    return Ref(found["repository"] or parse_repository(repository, workspace), int(found["number"]))


def parse_repository(text: str, workspace: Path) -> str:
    """OWNER/REPO, from that, a URL or a remote's name. The default is `origin`."""
    text = text.strip()
    if url := remote_url(workspace, text or "origin"):
        text = url
    elif not (text := text or os.environ.get("GITHUB_REPOSITORY", "")):
        raise HoltError(
            "cannot tell which repository is meant",
            f"{workspace} has no remote named origin.",
            "Name it in full, as OWNER/REPO or OWNER/REPO#12.",
        )
    if not (found := re.fullmatch(f"{_REPOSITORY}/?", _path_on_github(text), re.ASCII)):
        raise UsageError(
            f"'{Remote(text)}' is not a GitHub repository", "", "Name it as OWNER/REPO."
        )
    return found["repository"]


def repository_of_remote(workspace: Path, name: str = "origin") -> str:
    """OWNER/REPO, or '' if there is no such remote on this GitHub."""
    try:
        return parse_repository(name, workspace)
    except HoltError:
        return ""


def _path_on_github(text: str) -> str:
    """Drop the host, which must be ours: the same name elsewhere is another repository."""
    if not (found := _ADDRESS.fullmatch(text := text.strip())):
        return text
    host, ours = (found["host"] or found["ssh"] or found["bare"]).lower(), web_host()
    is_ssh_alias = not found["host"] and host.startswith(f"{ours}-")
    if host not in (ours, f"www.{ours}", f"ssh.{ours}") and not is_ssh_alias:
        raise HoltError(
            f"{host} is not {ours}",
            f"{Remote(text)} is not on the GitHub that holt talks to.",
            f"For GitHub Enterprise Server, set GITHUB_API_URL=https://{host}/api/v3.\n"
            "For an SSH alias, name it as OWNER/REPO. Other hosts take `--provider git`.",
        )
    return found["path"]
