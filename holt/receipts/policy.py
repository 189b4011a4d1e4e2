"""A team's policy for receipts: the `verify` key of holt.yml, as a trusted commit has it."""

from collections.abc import Sequence
from dataclasses import dataclass

from holt.config.committed import file_at, section_at
from holt.errors import HoltError
from holt.git.command import Git
from holt.receipts.signers import AllowedSigners


@dataclass(frozen=True)
class Policy:
    """The gates that must have passed, and who may say so. `commit` is where it was read."""

    commit: str = ""
    required: Sequence[str] = ()
    signers: AllowedSigners | None = None


def policy_at(git: Git, commit: str) -> Policy | None:
    if not (section := section_at(git, commit, "verify")):
        return None
    signers = None
    if path := section.get("allowed_signers"):
        if (text := file_at(git, commit, path)) is None:
            raise HoltError(
                "cannot read the allowed signers",
                f"The holt.yml of {commit[:12]} names {path}, and that commit has no such file.",
                "Commit the file on that branch.",
            )
        signers = AllowedSigners(f"{path} of {commit[:12]}", text)
    return Policy(commit, section.get("require", ()), signers)
