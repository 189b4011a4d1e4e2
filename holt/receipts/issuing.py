"""Signing a receipt and attaching it: the same for a workflow's result and for `gate`."""

from collections.abc import Mapping
from typing import Any

from holt.git.command import Git
from holt.receipts import notes, statement
from holt.receipts.signing import Signer, SigningFailed


class Issuer:
    """Issues one receipt. `claims` are final; `warning` says why it will be unsigned after all."""

    def __init__(
        self, git: Git, claims: Mapping[str, Any], *, base: str, base_tree: str, at_ms: int
    ) -> None:
        self._git, self._signer, self.warning, key = git, Signer(git), "", None
        try:
            key = self._signer.fingerprint() if self._signer.key else None
        except SigningFailed as error:  # a locked key must not cost the user the result
            self.warning = f"its receipt is unsigned; {error.title}: {error.explanation}"
        self.claims = {
            **claims,
            "base": base or None,
            "base_tree": base_tree,
            "made_at_ms": at_ms,
            "signed_by": key,
        }

    def attach(self, commit: str, identity: Mapping[str, str], *, note_on: str = "") -> None:
        """Attach the receipt for a commit, to that commit unless `note_on` names another object."""
        receipt = statement.statement(self.claims, commit)
        if self.claims["signed_by"]:
            receipt["signature"] = self._signer.sign(statement.signed_part(receipt))
        notes.attach(self._git, note_on or commit, receipt, identity)
