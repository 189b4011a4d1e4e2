"""`verify`: checks a commit against its receipt."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from holt.api import ShowOne

_CAVEATS = {
    "unsigned": "The receipt is unsigned. It shows that commit and receipt belong together, not "
    "that the gates ran: whoever can push could have written both.",
    "unchecked": "The signature is intact, but anyone can make a key. Pass --allowed-signers to "
    "check whose it is.",
}


class Verify(ShowOne):
    """Check that a commit is exactly what its gates passed. Needs no instance and no network."""

    topic = "looking closer"
    examples = (
        "holt verify holt/3f2a9c1e",
        "holt verify HEAD --require Tests --allowed-signers ~/.ssh/allowed_signers",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ref", metavar="REF", help="a branch or commit")
        parser.add_argument(
            "--require",
            action="append",
            default=[],
            metavar="GATE",
            help="fail unless this gate passed; may be repeated",
        )
        parser.add_argument(
            "--allowed-signers",
            type=lambda text: Path(text).resolve(),
            metavar="FILE",
            help="fail unless it is signed by a key in this OpenSSH allowed-signers file",
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service.verifying import verify

        found = verify(
            self.context.service(),
            parsed_args.ref,
            parsed_args.require,
            parsed_args.allowed_signers,
        )
        claims = found.receipt["predicate"]
        signature = (
            "trusted" if found.signer else "unchecked" if claims["signed_by"] else "unsigned"
        )
        if found.passed:
            self.say(f"✓ The receipt says that this tree passed {', '.join(found.passed)}")
        else:
            self.warn("this result is ungated: no gate saw its tree.")
        if signature in _CAVEATS:
            self.say(_CAVEATS[signature])
        fields = {
            "status": "verified" if found.passed else "ungated",
            "commit": found.commit,
            "tree": claims["tree"],
            "workflow_id": claims["workflow"],
            "goal": claims["goal"]["title"],
            "gates": found.passed,
            "signature": signature,
            "signer": found.signer or claims["signed_by"],
        }
        return list(fields), list(fields.values())
