"""What `solve` does around the run: from an issue or a pull request to a job, and back."""

import contextlib
import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from holt.api import HoltError, UsageError
from holt.git.command import users_git
from holt.git.remote import Remote, no_such_branch, private_clone
from holt.service.records import RunRequest
from holt.service.runs import RunResult
from holt_plugins.github import collect
from holt_plugins.github.client import Client
from holt_plugins.github.issue_goal import goal_for_issue, goal_for_pull
from holt_plugins.github.pulls import PullTarget, locate
from holt_plugins.github.refs import Ref, repository_of_remote


@dataclass(frozen=True)
class Assignment:
    """All that was read from GitHub. Making one changes nothing."""

    ref: Ref
    kind: str
    goal: str
    files: collect.Files
    target: PullTarget
    token: str = dataclasses.field(repr=False)

    @classmethod
    def fetch(cls, ref: Ref, expected: str, base: str, workspace: Path) -> Self:
        with contextlib.closing(Client()) as client:
            kind, issue = collect.fetch_issue(client, ref, expected)
            if kind == "pr" and base:
                raise UsageError("--base is for issues", f"{ref} has its base.", "Leave it out.")
            wanted = str(ref) if kind == "pr" else f"{ref.repository}:{base}".rstrip(":")
            target = locate(client, wanted, workspace)
            _require_clone_of({ref.repository, target.repository}, target, workspace)
            if kind == "pr":
                files = collect.pull_files(client, ref, collect.PullOptions())
                return cls(ref, kind, goal_for_pull(ref), files, target, client.token)
            files = collect.issue_files(client, ref, issue)
            files["github/issue_comments.json"] = files["github/comments.json"]  # bundles read it
            return cls(ref, kind, goal_for_issue(ref, issue), files, target, client.token)

    def prepare(self, request: RunRequest, workspace: Path, branch: str) -> RunRequest:
        """Fetch the commit to start from. Return the request in full."""
        context = request.out.expanduser().resolve() / "context"
        issue = {"issue": str(self.ref), "branch": f"holt/fix-{self.ref.number}"}
        return dataclasses.replace(
            request,
            goal=self.goal,
            name=f"{self.kind}-{self.ref.number}",
            workspace=workspace,
            commit=self._fetch_start(workspace, branch),
            context=context,
            write_context=lambda: collect.write_context(context, self.ref, self.kind, self.files),
            mode=request.mode or ("pr-fix" if self.kind == "pr" else "solve"),
            metadata=issue if self.kind == "issue" else {},
        )

    def _fetch_start(self, workspace: Path, branch: str) -> str:
        """The newest commit of the branch that the change is for."""
        target = self.target
        own = target.pull["head"]["ref"] if target.pull else branch
        with private_clone(workspace, Remote(target.push_url, self.token)) as clone:
            commit = clone.fetch(ref := f"refs/heads/{own}") if own else ""
            if not (commit or target.pull):
                commit = clone.fetch(ref := f"refs/heads/{target.base}", target.base_source)
            if not commit:
                raise no_such_branch(ref.removeprefix("refs/heads/"), target.repository)
            clone.lend_to_user(ref, f"refs/holt/solve/{self.ref.number}")
        return commit


def _require_clone_of(names: set[str], target: PullTarget, workspace: Path) -> None:
    remotes = (users_git(workspace).maybe("remote") or "").splitlines()
    known = {repository_of_remote(workspace, name).lower() for name in remotes} - {""}
    # With no remote that we can read, such as an SSH alias, we take the user's word for it.
    if known and not target.is_from_fork and not known & {name.lower() for name in names}:
        raise HoltError(
            f"this is not a clone of {target.repository}",
            f"The remotes of {workspace} are {', '.join(sorted(known))}.",
            "Change to a clone of that repository, or add it as a remote.",
        )


def require_unprotected(result: RunResult) -> None:
    """Refuse to publish a change to protected paths: CI would run it, unread, with its secrets."""
    if result.protected:
        raise HoltError(
            "the change touches protected paths",
            f"It changes {', '.join(result.protected[:20])}, so it was not published.",
            f"Read {result.out / 'diff.patch'} before you publish it.",
        )
