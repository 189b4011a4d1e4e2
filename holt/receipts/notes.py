"""Receipts in a repository, as notes on their commits."""

import contextlib
import json
import shlex
from collections.abc import Collection, Mapping

from holt.errors import HoltError
from holt.files import holt_home, locked
from holt.git.command import NO_HOOKS, Git
from holt.git.refs import NOTES_REF, fetch_command
from holt.receipts.statement import MAX_RECEIPT_BYTES, Receipt, parse


def how_to_fetch(git: Git) -> str:
    """The command that fetches receipts: the short one, if this clone has none of its own."""
    remotes = (git.maybe("remote") or "").split()
    remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    if git.maybe("show-ref", "--verify", NOTES_REF):
        return fetch_command(remote)
    return f"git fetch {shlex.quote(remote)} {NOTES_REF}:{NOTES_REF}"


def attach(git: Git, commit: str, receipt: Receipt, identity: Mapping[str, str]) -> None:
    text = json.dumps(receipt, indent=2).encode()
    notes = (*NO_HOOKS, "notes", f"--ref={NOTES_REF}")
    with locked(holt_home() / "notes.lock"):  # `git notes` would let the later of two writers win
        git.with_env(**identity)(*notes, "add", "--force", "--file=-", commit, stdin=text)


def read_receipt(git: Git, commit: str) -> Receipt | None:
    """The receipt attached to a commit, unchecked. Raises ValueError if the note is not one."""
    if not (blob := git.maybe("notes", f"--ref={NOTES_REF}", "list", commit)):
        return None
    return _read(git, blob)


def receipts_for(git: Git, trees: Collection[str]) -> dict[str, list[Receipt]]:
    """The receipts of each of these trees, unchecked, whatever they are attached to."""
    found: dict[str, list[Receipt]] = {}
    if trees and git.maybe("show-ref", "--verify", NOTES_REF):
        search = ("grep", "--no-color", "--no-recurse-submodules", "-alzF", "-f", "-", NOTES_REF)
        listed = git.run(*search, "--", stdin="\n".join(trees).encode(), check=False).stdout
        for note in listed.decode(errors="replace").split("\0")[:-1]:
            with contextlib.suppress(ValueError):  # a damaged note spoils only its own commit
                receipt = _read(git, note)
                found.setdefault(receipt["predicate"]["tree"], []).append(receipt)
    return found


def _read(git: Git, blob: str) -> Receipt:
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
