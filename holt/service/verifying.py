"""Checking commits against their receipts. It needs no instance."""

from collections.abc import Sequence
from pathlib import Path

from holt.git.command import Git, users_git
from holt.receipts.verification import Checked as Checked
from holt.receipts.verification import Verified as Verified
from holt.receipts.verification import Verifier
from holt.service import recalling
from holt.service.base import Service


def verify(
    service: Service,
    ref: str,
    required: Sequence[str] = (),
    allowed_signers: Path | None = None,
    target: str = "",
) -> Verified:
    """Check one commit, or raise `HoltError`. `target` is the branch whose policy applies."""
    git = _git(service)
    ref = recalling.revision_or_result(service, git, ref)
    return Verifier(git, required, allowed_signers, target).commit(ref)


def verify_range(
    service: Service,
    span: str,
    required: Sequence[str] = (),
    allowed_signers: Path | None = None,
    target: str = "",
) -> list[Checked]:
    """Check each commit of `A..B`, newest first. The policy is A's unless there is a `target`."""
    git = _git(service)
    span = "..".join(recalling.revision(service, git, it) for it in span.split(".."))
    return Verifier(git, required, allowed_signers, target).range(span)


def _git(service: Service) -> Git:
    git = users_git(service.folder.resolve())
    is_bare = git.maybe("rev-parse", "--is-bare-repository") == "true"
    return git if is_bare else service.workspace._git
