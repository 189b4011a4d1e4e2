"""Receipts in a repository, as notes on their commits."""

import json
import shlex
from collections.abc import Mapping

from holt.errors import HoltError
from holt.files import holt_home, locked
from holt.git.command import NO_HOOKS, Git
from holt.git.refs import FETCH_COMMAND, NOTES_REF
from holt.receipts.statement import MAX_RECEIPT_BYTES, Receipt, parse


def how_to_fetch(git: Git) -> str:
    """The command that fetches receipts.

    A clone that has receipts of its own must merge, since the two histories differ.
    """
    remotes = (git.maybe("remote") or "").split()
    remote = shlex.quote("origin" if "origin" in remotes or not remotes else remotes[0])
    if git.maybe("show-ref", "--verify", NOTES_REF):
        return f"git fetch {remote} {NOTES_REF} && git notes --ref=holt merge -s ours FETCH_HEAD"
    return FETCH_COMMAND.replace("origin", remote)


def attach(git: Git, commit: str, receipt: Receipt, identity: Mapping[str, str]) -> None:
    text = json.dumps(receipt, indent=2).encode()
    notes = (*NO_HOOKS, "notes", f"--ref={NOTES_REF}")
    with locked(holt_home() / "notes.lock"):  # `git notes` would let the later of two writers win
        git.with_env(**identity)(*notes, "add", "--force", "--file=-", commit, stdin=text)


def read_receipt(git: Git, commit: str) -> Receipt | None:
    """The receipt attached to a commit, unchecked. Raises ValueError if the note is not one."""
    if not (blob := git.maybe("notes", f"--ref={NOTES_REF}", "list", commit)):
        return None
    if int(git("cat-file", "-s", blob)) > MAX_RECEIPT_BYTES:
        raise ValueError(f"it is larger than {MAX_RECEIPT_BYTES >> 20} MiB")
    return parse(git.run("cat-file", "blob", blob).stdout)


def commits_with_receipts(git: Git) -> list[str]:
    listed = git.maybe("notes", f"--ref={NOTES_REF}", "list") or ""
    return [line.split()[1] for line in listed.splitlines()]


def receipt_or_none(git: Git, commit: str | None) -> Receipt | None:
    """A commit's receipt for showing, or None if it has none that can be read."""
    try:
        return read_receipt(git, commit) if commit else None
    except (ValueError, HoltError):
        return None
