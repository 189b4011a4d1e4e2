"""Where a pull request goes, and where its branch is pushed."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from holt.api import HoltError
from holt.git.remote import no_such_branch
from holt_plugins.github.client import Client, Json
from holt_plugins.github.refs import (
    Ref,
    is_numbered,
    parse_ref,
    parse_repository,
    repository_of_remote,
)
from holt_plugins.github.refusals import GitHubError


@dataclass(frozen=True)
class PullTarget:
    """Where a pull request goes. `pull` is set if the work is for a pull request that exists."""

    repository: str
    base: str
    clone_url: str
    push_url: str
    head_owner: str
    pull: Json | None = None

    def __str__(self) -> str:
        return self.repository + (f"#{self.pull['number']}" if self.pull else f":{self.base}")

    @property
    def is_from_fork(self) -> bool:
        return self.push_url != self.clone_url

    @property
    def base_source(self) -> str:
        """Where a private clone of `push_url` fetches the base."""
        return self.clone_url if self.is_from_fork else "origin"


def locate(client: Client, target: str, workspace: Path) -> PullTarget:
    """Look a target up on GitHub. Refuses a target that cannot take a push and a pull request."""
    name, base = _split_base(target.strip())
    if not base and is_numbered(name):
        return _existing(client, parse_ref(name, workspace))
    repository = client.get(f"/repos/{parse_repository(name, workspace)}")
    full_name, base = repository["full_name"], base or repository["default_branch"]
    try:
        client.get(f"/repos/{full_name}/branches/{quote(base)}")
    except GitHubError as error:
        if error.status == 404:
            raise no_such_branch(base, full_name) from None
        raise
    pushed = _users_fork(client, full_name, workspace) or repository
    _require_writable(pushed)
    return PullTarget(
        full_name, base, repository["clone_url"], pushed["clone_url"], pushed["owner"]["login"]
    )


def _split_base(target: str) -> tuple[str, str]:
    """Split a target into its repository and its base branch.

    An address has colons of its own, all before its last two path segments.
    """
    found = re.fullmatch(r"([\w-]*|.*[^/:]/[^/:]+):([^/:][^:]*)", target)
    return (found[1], found[2]) if found else (target, "")


def _users_fork(client: Client, upstream: str, workspace: Path) -> Json | None:
    origin = repository_of_remote(workspace)
    if origin.lower() in ("", upstream.lower()):
        return None
    try:
        fork = client.get(f"/repos/{origin}")
    except GitHubError as error:
        if error.status == 404:
            return None
        raise
    family = [(fork.get(key) or {}).get("full_name") for key in ("parent", "source")]
    return fork if upstream in family else None


def _require_writable(repository: Json) -> None:
    # An app's token is shown with no permission at all, even to pull, so that tells nothing.
    may = repository.get("permissions") or {}
    if repository.get("archived") or (may.get("pull") and not may.get("push")):
        raise HoltError(
            f"you cannot push to {repository['full_name']}",
            "It is archived." if repository.get("archived") else "The token may only read it.",
            "Use a token with write access, or make your fork the `origin` remote.",
        )


def _existing(client: Client, ref: Ref) -> PullTarget:
    pull = client.get(ref.pull_path)
    base, head = pull["base"]["repo"], pull["head"]["repo"]
    if pull["state"] != "open" or not head:
        raise HoltError(
            f"{ref} takes no more commits",
            "It is closed, or its fork was deleted.",
            f"Reopen it, or publish a new pull request:\n  --target {ref.repository}",
        )
    if head["full_name"] == base["full_name"] or not pull["maintainer_can_modify"]:
        _require_writable(client.get(f"/repos/{head['full_name']}"))
    return PullTarget(
        base["full_name"],
        pull["base"]["ref"],
        base["clone_url"],
        head["clone_url"],
        head["owner"]["login"],
        pull,
    )
