"""Running a team's gates on any commit. It needs no instance."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from holt.errors import EXIT_FAILED, EXIT_WAITING, HoltError
from holt.oneshot.gate_change import change_of
from holt.oneshot.gate_receipt import attach_receipt
from holt.oneshot.gate_run import DOUBT, SKIPPED, Verdict, run_gates
from holt.oneshot.gate_terms import Terms
from holt.receipts import gates
from holt.service import recalling
from holt.service.base import Service


@dataclass(frozen=True, kw_only=True)
class Gated:
    """What the gates said of a commit. `remarks` say what fell short of a plain pass."""

    commit: str
    verdicts: Sequence[Verdict]
    remarks: Sequence[str]
    exit_code: int
    has_receipt: bool


def gate(
    service: Service,
    ref: str = "HEAD",
    base: str = "",
    *,
    allow: Sequence[str] = (),
    sandbox: str = "",
    accept_doubts: bool = False,
) -> Gated:
    """Run the base's gates on a commit, and attach a receipt if none is against it or in doubt."""
    workspace = service.workspace
    git = workspace._git.with_env(GIT_NO_REPLACE_OBJECTS="1")
    ref = recalling.revision_or_result(service, git, ref)
    change = change_of(git, ref, recalling.revision(service, git, base))
    commit, is_change = change.commit.id, change.commit.id != change.base
    service.say(f"Gating {change.base[:12]}..{commit[:12]} with the holt.yml of {change.source}")
    if commit == workspace.head() and workspace.changes():
        service.warn("your uncommitted changes are not gated.")
    if not is_change:
        service.warn("the commit is its own base, so nothing is compared and it gets no receipt.")
    verdicts = run_gates(workspace.root, change, Terms(allow=allow, sandbox=sandbox), service.say)
    if all(it.verdict == SKIPPED for it in verdicts):
        raise HoltError(
            "no gate could run",
            "\n".join(f"{it.gate} was {it.summary}." for it in verdicts)
            or f"No agent in the holt.yml of {change.source} bids to review.",
            "Commit an agent there with `driver: check` and `bids: {CodeCommit: review}`.",
        )
    for warning in dict.fromkeys(
        text for it in verdicts for text in it.details.get("warnings", ())
    ):
        service.warn(warning)
    if accept_doubts:
        verdicts = [
            _settled(it, workspace._user()) if it.verdict == DOUBT else it for it in verdicts
        ]
    in_doubt = any(it.verdict == DOUBT for it in verdicts)
    exit_code = EXIT_FAILED if any(it.is_against for it in verdicts) else EXIT_WAITING * in_doubt
    has_receipt = is_change and not exit_code
    if has_receipt and (warning := attach_receipt(git, change, verdicts, allow)):
        service.warn(warning)
    return Gated(
        commit=commit,
        verdicts=verdicts,
        remarks=[
            remark
            for it in verdicts
            for remark in gates.remarks({**it.details, "name": it.gate, "verdict": it.verdict})
        ],
        exit_code=exit_code,
        has_receipt=has_receipt,
    )


def _settled(verdict: Verdict, person: str) -> Verdict:
    details = {**verdict.details, "doubts_settled_by": person}
    return dataclasses.replace(verdict, verdict=gates.PASSED, details=details)
