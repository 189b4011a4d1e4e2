"""Checking a commit against its receipt. It needs no instance."""

from collections.abc import Sequence
from pathlib import Path

from holt.git.command import users_git
from holt.receipts import verification
from holt.receipts.verification import Verified
from holt.service.base import Service


def verify(
    service: Service, ref: str, required: Sequence[str] = (), allowed_signers: Path | None = None
) -> Verified:
    git = users_git(service.folder.resolve())
    if git.maybe("rev-parse", "--is-bare-repository") != "true":
        git = service.workspace._git
    return verification.verify(git, ref, required, allowed_signers)
