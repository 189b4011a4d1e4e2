"""Whether a receipt's signature holds, and whether its key is one that the reader trusts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from holt.errors import HoltError
from holt.files import read_up_to
from holt.git.command import Git
from holt.parsing.yaml_file import MAX_BYTES
from holt.receipts import signing
from holt.receipts.binding import Altered, Bound
from holt.receipts.statement import signed_part

_NAMESPACES = re.compile(rb'\bnamespaces="', re.IGNORECASE)


@dataclass(frozen=True)
class AllowedSigners:
    """The text of an OpenSSH allowed-signers file, and what to call it."""

    name: str
    text: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_up_to(path, MAX_BYTES, "the allowed signers")
        if len(text) > MAX_BYTES:
            raise HoltError(
                "cannot read the allowed signers",
                f"{path} is larger than {MAX_BYTES // 1024} KiB.",
                "Name a file that lists only those who may sign receipts.",
            )
        return cls(str(path), text)


class _OtherNamespace(HoltError):
    """The key is allowed, but only to sign other things, such as commits."""


def signer_of(git: Git, bound: Bound, demanded: Sequence[AllowedSigners]) -> str | None:
    """Who signed a receipt, or None if no file vouches for anyone. Raises `HoltError`.

    Each of the `demanded` files must allow the key. Without any, git's own file is asked.
    """
    signature, key = bound.receipt.get("signature"), bound.receipt["predicate"]["signed_by"]
    if not signature:
        if key:
            raise Altered(f"It was signed by {key}, and the signature has been removed.")
        if demanded:
            raise HoltError(
                "the receipt is not signed",
                f"Its signer must be in {demanded[0].name}, and an unsigned receipt has none.",
                "Have someone in that file set gpg.format and user.signingKey, and run:\n"
                f"  holt gate {bound.commit.id[:12]}",
            )
        return None
    if not key or signing.fingerprint_of(git, signed_part(bound.receipt), signature) != key:
        raise Altered("Its signature does not match its content.")
    if demanded:
        return [_principal(git, bound, allowed) for allowed in demanded][-1]
    if not (configured := git.maybe("config", "--path", "gpg.ssh.allowedSignersFile")):
        return None
    try:
        return _principal(git, bound, AllowedSigners.read(git.cwd / configured))
    except _OtherNamespace:  # that file is for commits, and says nothing against this receipt
        return None


def _principal(git: Git, bound: Bound, allowed: AllowedSigners) -> str:
    def listed_in(text: bytes) -> str | None:
        data, signature = signed_part(bound.receipt), bound.receipt["signature"]
        return signing.principal_of(git, data, signature, text, bound.made_at)

    if principal := listed_in(allowed.text):
        return principal
    title, key = "the receipt's signer is not allowed", bound.receipt["predicate"]["signed_by"]
    if listed_in(_NAMESPACES.sub(rb"\g<0>" + f"{signing.NAMESPACE},".encode(), allowed.text)):
        raise _OtherNamespace(
            title,
            f"It was signed by {key}, which {allowed.name} allows only for other namespaces.",
            f'To trust it for receipts too, write namespaces="git,{signing.NAMESPACE}" there.',
        )
    raise HoltError(
        title,
        f"It was signed by {key}, which {allowed.name} did not allow at the time, or which is in "
        "your gpg.ssh.revocationFile.",
        "If you trust that key, add it to the file.",
    )
