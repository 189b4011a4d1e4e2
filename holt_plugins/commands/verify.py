"""`verify`: checks a commit, or each commit of a range, against its receipt."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holt.api import Lister, ShowOne, UsageError
from holt.errors import EXIT_FAILED
from holt.text import first_line
from holt_plugins.commands.gate import add_gate_flags

if TYPE_CHECKING:
    from holt.service.verifying import Checked, Verified

_CAVEATS = {
    "unsigned": "The receipt is unsigned. It shows that commit and receipt belong together, not "
    "that the gates ran: whoever can push could have written both.",
    "unchecked": "The signature is intact, but anyone can make a key. Pass --allowed-signers to "
    "check whose it is.",
}
_RANGE_COLUMNS = ("commit", "status", "gates", "signature", "subject", "reason")


class Verify(ShowOne):
    """Check that a commit is exactly what its gates passed. Needs no instance and no network.

    Given a range A..B, it lists each commit, and fails if any has no receipt that holds.
    """

    topic = "looking closer"
    examples = (
        "holt verify holt/3f2a9c1e --require Tests",
        "holt verify origin/main..HEAD",
        "holt verify HEAD --rerun",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "ref", metavar="REF", help="a branch, a commit, a workflow or a range A..B"
        )
        parser.add_argument(
            "--require",
            action="append",
            default=[],
            metavar="GATE",
            help="fail unless this gate passed as the base's holt.yml defines it; may be repeated",
        )
        parser.add_argument(
            "--allowed-signers",
            type=_path,
            metavar="FILE",
            help="fail unless it is signed by a key in this OpenSSH allowed-signers file",
        )
        parser.add_argument(
            "--target", default="", metavar="REF", help="the branch whose `verify` policy applies"
        )
        again = parser.add_argument_group("running the gates again")
        again.add_argument("--rerun", action="store_true", help="run the base's gates, sandboxed")
        again.add_argument(
            "--env", action="append", default=[], metavar="NAME", help="lend them this variable"
        )
        again.add_argument(
            "--mount",
            action="append",
            default=[],
            type=_path,
            metavar="PATH",
            help="let them read this folder",
        )
        add_gate_flags(again)

    def run(self, parsed_args: Namespace) -> int:
        given = [it for it in ("env", "mount", "allow", "sandbox") if getattr(parsed_args, it)]
        if given and not parsed_args.rerun:
            raise UsageError(f"--{given[0]} needs --rerun", "Without it no gate runs.", "Add it.")
        if ".." not in parsed_args.ref:
            return super().run(parsed_args)
        if parsed_args.rerun or parsed_args.formatter == "shell":
            flag = "--rerun" if parsed_args.rerun else "-f shell"
            raise UsageError(f"{flag} takes one commit", "This is a range.", "Name one commit.")
        listing = _VerifyRange(self.app, self.app_args)
        defaults = listing.get_parser("holt verify").parse_args([])
        return listing.run(Namespace(**{**vars(defaults), **vars(parsed_args)}))

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        from holt.service.verifying import verify

        found = verify(self.context.service(), *_question(parsed_args))
        fields = _fields(found)
        if found.passed:
            self.say(f"✓ The receipt says that this tree passed {', '.join(found.passed)}")
        else:
            self.warn("this result is ungated: no gate passed its tree.")
        for remark in found.remarks:
            self.warn(f"{remark}.")
        if found.policy:
            self.say(f"✓ It meets the policy in the holt.yml of {found.policy[:12]}")
        if parsed_args.rerun:
            self.check_columns(parsed_args, [*fields, "rerun"])
            fields["rerun"] = self._rerun(found, parsed_args)
        elif fields["signature"] in _CAVEATS:
            self.say(_CAVEATS[fields["signature"]])
        return list(fields), list(fields.values())

    def _rerun(self, found: "Verified", parsed_args: Namespace) -> list[str]:
        from holt.service.rerunning import rerun

        passed = rerun(
            self.context.service(),
            found,
            variables=parsed_args.env,
            mounts=parsed_args.mount,
            allow=parsed_args.allow,
            sandbox=parsed_args.sandbox,
        )
        self.say(f"✓ Run again here, it passed {', '.join(passed) or 'no gate, as none applies'}")
        return passed


class _VerifyRange(Lister):
    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        from holt.service.verifying import verify_range

        checked = verify_range(self.context.service(), *_question(parsed_args))
        problems = [(it.commit.id, it.problem) for it in checked if it.problem]
        for commit, problem in problems:
            self.say(f"✗ {commit[:12]}: {problem.title}")
        if problems:
            self.exit_code = EXIT_FAILED
            self.say(f"\n{problems[0][1].explanation}\n{problems[0][1].next_steps}")
        elif not checked:
            self.warn(f"{parsed_args.ref} has no commits.")
        rows = [_row(it, whole=parsed_args.formatter != "table") for it in checked]
        return _RANGE_COLUMNS, [[row.get(name) for name in _RANGE_COLUMNS] for row in rows]


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _question(args: Namespace) -> tuple[str, Sequence[str], Path | None, str]:
    return args.ref, args.require, args.allowed_signers, args.target


def _fields(found: "Verified") -> dict[str, Any]:
    claims = found.receipt["predicate"]
    key = claims["signed_by"]
    return {
        "status": "verified" if found.passed else "ungated",
        "commit": found.commit,
        "tree": claims["tree"],
        "workflow_id": claims["workflow"],
        "goal": claims["goal"]["title"],
        "gates": found.passed,
        "signature": "trusted" if found.signer else "unchecked" if key else "unsigned",
        "signer": found.signer or key,
        "waived": [it["name"] for it in claims["gates"] if it["verdict"] == "waived"],
        "remarks": found.remarks,
    }


def _row(checked: "Checked", *, whole: bool) -> dict[str, Any]:
    if checked.found:
        row = {**_fields(checked.found), "reason": "; ".join(checked.found.remarks)}
    elif checked.problem:
        row = {"status": "failed", "gates": [], "reason": checked.problem.title}
    else:
        reason = f"gated as part of the merge {checked.merged_by[:12]}"
        row = {"status": "covered", "gates": [], "reason": reason}
    commit = checked.commit
    return {
        **row,
        "commit": commit.id[: None if whole else 12],
        "subject": first_line(commit.message),
    }
