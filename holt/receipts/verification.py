"""Checks a commit against its receipt, with nothing but the repository."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.errors import HoltError, NotFoundError
from holt.git.command import Git
from holt.git.refs import NOTES_REF
from holt.receipts import notes, signing
from holt.receipts.statement import Receipt, digest, signed_part, trailer_of

_ANCESTORS_SEARCHED = 200
_DISTRUST = "Do not rely on this receipt. Run the gates on the commit yourself."


@dataclass(frozen=True)
class Verified:
    """A commit whose receipt holds.

    `signer` is set only if an allowed-signers file vouched for the key.
    """

    commit: str
    receipt: Receipt
    passed: list[str]
    signer: str | None


def verify(git: Git, ref: str, required: Sequence[str], allowed_signers: Path | None) -> Verified:
    """Check a commit against its receipt. Raises `HoltError`, naming the cause."""
    git = git.with_env(GIT_NO_REPLACE_OBJECTS="1")
    commit = git.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        raise NotFoundError(
            f"'{ref}' is not a commit", "This repository has no such ref.", "Fetch it first."
        )
    try:
        receipt = notes.read_receipt(git, commit)
    except ValueError as error:
        raise _altered(f"The note on {commit[:12]} is not a valid receipt: {error}.") from error
    header, _, message = git("cat-file", "commit", commit).partition("\n\n")
    fields = [line.split(" ", 1) for line in header.splitlines()]
    tree, parents = fields[0][1], [field[1] for field in fields if field[0] == "parent"]
    if receipt is None:
        raise _missing(git, commit, tree, trailer_of(message))
    _check_binding(receipt, commit, tree, parents, trailer_of(message))
    signer = _check_signature(git, receipt, allowed_signers)
    gates = receipt["predicate"]["gates"]
    passed = [it["name"] for it in gates if it["verdict"] == "passed" and it["tree"] == tree]
    if unmet := [name for name in (*required, *(it["name"] for it in gates)) if name not in passed]:
        raise HoltError(
            f"gate '{unmet[0]}' did not pass on this tree",
            f"The gates that passed {commit[:12]}: {', '.join(passed) or 'none'}.",
            "Run that gate on the commit yourself, or have the work redone with it in the team.",
        )
    return Verified(commit, receipt, passed, signer)


def _check_binding(
    receipt: Receipt, commit: str, tree: str, parents: list[str], trailer: str
) -> None:
    claims, subject = receipt["predicate"], receipt["subject"][0]["digest"]
    is_its_own = trailer == digest(claims)
    if is_its_own and claims["tree"] != tree:
        raise _tree_changed(commit, claims["tree"])
    if subject["gitCommit"] != commit:
        raise HoltError(
            "the receipt was moved",
            f"It was made for {subject['gitCommit'][:12]}, but is attached to {commit[:12]}.",
            _DISTRUST,
        )
    if not is_its_own:
        raise _altered("Its content does not match the digest in the commit's message.")
    if subject.get("gitTree") != tree or parents != [it for it in [claims.get("base")] if it]:
        raise _altered("The tree or the base that it names is not this commit's.")


def _check_signature(git: Git, receipt: Receipt, allowed_signers: Path | None) -> str | None:
    signature, key = receipt.get("signature"), receipt["predicate"]["signed_by"]
    if not signature:
        if key:
            raise _altered(f"It was signed by {key}, and the signature has been removed.")
        if allowed_signers:
            raise HoltError(
                "the receipt is not signed",
                "--allowed-signers asks who made it, and an unsigned receipt cannot tell.",
                "Ask its author to set gpg.format and user.signingKey, and to run the work again.",
            )
        return None
    data = signed_part(receipt)
    if not key or signing.fingerprint_of(git, data, signature) != key:
        raise _altered("Its signature does not match its content.")
    configured = git.maybe("config", "--path", "gpg.ssh.allowedSignersFile")
    if not (file := allowed_signers or (configured and Path(configured))):
        return None
    if not (git.cwd / file).is_file():
        raise HoltError("cannot read the allowed signers", f"{file} is no file.", "Check the path.")
    if not (principal := signing.principal_of(git, data, signature, file)):
        raise HoltError(
            "the receipt's signer is not allowed",
            f"It was signed by {key}, which {file} does not allow for '{signing.NAMESPACE}', "
            "or which is in your gpg.ssh.revocationFile.",
            "If you trust that key, add it to the file.",
        )
    return principal


def _missing(git: Git, commit: str, tree: str, trailer: str) -> HoltError:
    """Say why a commit has no receipt: most often it came after, or in place of, one that has."""
    noted = notes.commits_with_receipts(git)
    ancestors = git("rev-list", f"--max-count={_ANCESTORS_SEARCHED}", commit).split()
    # A result's message names its receipt, so only a commit without that can be built on one.
    for other in noted if trailer else [each for each in ancestors if each in set(noted)][:1]:
        try:
            claims = (notes.read_receipt(git, other) or {})["predicate"]
        except ValueError:
            continue
        if trailer and digest(claims) != trailer:
            continue
        if claims["tree"] != tree:
            return _tree_changed(commit, claims["tree"], f"The receipt is for {other[:12]}. ")
        return HoltError(
            "no receipt",
            f"{commit[:12]} has none, though it has the same tree as {other[:12]}, which has one.",
            f"Check that commit:\n  holt verify {other[:12]}",
        )
    return HoltError(
        "no receipt",
        f"No note under {NOTES_REF} is attached to {commit[:12]}.",
        "git fetches no notes unless asked. If holt made this commit:\n"
        f"  {notes.how_to_fetch(git)}",
    )


def _tree_changed(commit: str, gated_tree: str, lead: str = "") -> HoltError:
    return HoltError(
        "the tree changed after the receipt was made",
        f"{lead}The gates saw tree {gated_tree[:12]}, and {commit[:12]} holds another.",
        f"See what no gate saw:\n  git diff {gated_tree[:12]} {commit[:12]}",
    )


def _altered(explanation: str) -> HoltError:
    return HoltError("the receipt was altered", explanation, _DISTRUST)
