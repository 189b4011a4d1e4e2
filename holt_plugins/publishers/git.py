"""The `git` publisher."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from holt.api import Destination, HoltError, Publication, PublishAction, Publisher
from holt.git.command import users_git
from holt.git.remote import Remote, no_such_branch, private_clone, remote_url
from holt_plugins.publishers.branches import carry_out, plan_push, require_success
from holt_plugins.publishers.notes import push_receipt

_OWN_NAMES = {"created_commit": "committed", "pushed_branch": "pushed"}


class GitPublisher(Publisher):
    """Commit the change and push it as a branch to any git remote.

    Target: REMOTE[:BASE], a URL, or `.` for a branch in your own repository. The default is
    `origin` and its default branch. It uses your git credentials, or GIT_TOKEN if that is set.
    """

    def default_target(self, work: Publication, destination: Destination) -> str:
        """The remote that a manifest picks: one of the user's, never an address of its own."""
        if "false" in (work.metadata.get("push"), work.metadata.get("commit")):
            return "."
        name = work.metadata.get("remote", "")
        if name and not remote_url(destination.workspace, name):
            raise _unknown_remote(name)
        return name

    def check(self, destination: Destination) -> str:
        name, remote, base = _locate(destination.workspace, destination.target)
        with private_clone(destination.workspace, remote) as clone:
            default = clone.default_branch()
            if base and not clone.listed(f"refs/heads/{base}"):
                raise no_such_branch(base, name)
        return f"{name}:{base or default}".rstrip(":") if name else str(remote)

    def publish(self, work: Publication, destination: Destination) -> Iterator[PublishAction]:
        require_success(work)
        if not (work.commit or work.patch):
            yield PublishAction("no_op", "No file changed, so there is nothing to push")
            return
        _, remote, base = _locate(destination.workspace, destination.target)
        with private_clone(destination.workspace, remote) as clone:
            base = base or clone.default_branch()
            base_tip = clone.fetch(f"refs/heads/{base}") if base else ""
            if not (push := plan_push(clone, work, base_tip, destination.branch)):
                yield PublishAction("no_op", f"{base} has this change already")
                return
            for action in carry_out(clone, work, push, dry_run=destination.dry_run):
                yield dataclasses.replace(action, type=_OWN_NAMES.get(action.type, action.type))
            yield from push_receipt(clone, work.commit, dry_run=destination.dry_run)


def _locate(workspace: Path, target: str) -> tuple[str, Remote, str]:
    """The remote's name ('' for an address), the remote, and the base branch if one is given."""
    token = os.environ.get("GIT_TOKEN", "").strip()
    for separator in ":/":
        name, _, base = target.partition(separator)
        if name == "." and separator == ":":
            return name, Remote(users_git(workspace)("rev-parse", "--absolute-git-dir")), base
        name = name or ("origin" if separator == ":" else "")
        if url := remote_url(workspace, name):
            break
    else:
        name, url, base = "", target, ""
    if url and (workspace / url).exists():
        url = str((workspace / url).resolve())
    elif not name and not _is_address(url):
        raise _unknown_remote(target.partition(":")[0] or "origin")
    return name, Remote(url, token), base


def _is_address(text: str) -> bool:
    host, colon, path = text.partition(":")
    return bool(host and colon) and ("@" in host or path.startswith("/") or path.endswith(".git"))


def _unknown_remote(name: str) -> HoltError:
    return HoltError(
        f"no remote named '{name}'",
        "The git publisher pushes to one of your repository's remotes, or to a URL.",
        "Add it with `git remote add`, or give --target URL. For a local branch: --target .",
    )
