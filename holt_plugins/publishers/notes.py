"""Sending a commit's receipt along with it."""

from collections.abc import Iterator

from holt.api import PublishAction
from holt.git.command import GitError, users_identity
from holt.git.refs import NOTES_REF
from holt.git.remote import PrivateClone

_ATTEMPTS = 5


def push_receipt(clone: PrivateClone, commit: str, *, dry_run: bool) -> Iterator[PublishAction]:
    """Add this one note on top of the remote's notes. The user's other receipts stay at home."""
    note = commit and clone.users.maybe("notes", f"--ref={NOTES_REF}", "list", commit)
    if not note:
        return
    git = clone.git.with_env(**users_identity(clone.users))
    tip = clone.fetch(NOTES_REF)
    for attempts_left in reversed(range(_ATTEMPTS)):
        if theirs := git.maybe("notes", f"--ref={NOTES_REF}", "list", commit):
            if theirs != note:
                text = f"Keep the different receipt that the remote has for {commit[:12]}"
                yield PublishAction("kept_receipt", text, {"commit": commit})
            return
        if dry_run:
            break
        git("notes", f"--ref={NOTES_REF}", "add", "-C", note, commit)
        try:
            clone.push(NOTES_REF, NOTES_REF, tip)
            break
        except GitError:
            before, tip = tip, clone.fetch(NOTES_REF)
            if tip == before or not attempts_left:  # else someone's note came in between
                raise
    yield PublishAction("pushed_receipt", f"Push its receipt to {NOTES_REF}", {"commit": commit})
