"""Running a verified commit's gates again, for someone who will not take the receipt's word."""

from collections.abc import Sequence
from pathlib import Path

from holt.config.model import PEOPLE_STAGE
from holt.errors import HoltError
from holt.oneshot.gate_change import change_of
from holt.oneshot.gate_run import DOUBT, SKIPPED, run_gates
from holt.oneshot.gate_terms import Terms
from holt.receipts import gates
from holt.receipts.verification import Verified
from holt.service.base import Service

_LENDING = (
    "A rerun gets none of your variables or folders, whatever holt.yml says. If a gate lacked one, "
    "such as a proxy or a toolchain, lend it with --env NAME or --mount PATH."
)


def rerun(
    service: Service,
    found: Verified,
    *,
    variables: Sequence[str] = (),
    mounts: Sequence[Path] = (),
    allow: Sequence[str] = (),
    sandbox: str = "",
) -> list[str]:
    """Run the gates of the base's holt.yml, and name those that passed. Raises `HoltError`."""
    workspace, short = service.workspace, found.commit[:12]
    if not found.base:
        raise _not_run(short, "It is the first commit, so no base has a holt.yml for it.")
    change = change_of(
        workspace._git.with_env(GIT_NO_REPLACE_OBJECTS="1"), found.commit, found.base
    )
    terms = Terms(stranger=True, variables=variables, mounts=mounts, allow=allow, sandbox=sandbox)
    verdicts = run_gates(workspace.root, change, terms, service.say)
    if against := [it for it in verdicts if it.is_against]:
        said = (f"{it.gate} {it.verdict}: {it.summary}\n{it.feedback}".strip() for it in against)
        is_rejected = any(it.verdict == gates.REJECTED for it in against)
        raise (_failed if is_rejected else _not_run)(short, "\n\n".join(said))
    settled = {
        it["name"] for it in found.receipt["predicate"]["gates"] if it.get("doubts_settled_by")
    }
    for it in verdicts:
        is_person = change.config.agents[it.gate].review_stage >= PEOPLE_STAGE
        if it.verdict == SKIPPED and it.gate in found.required and not is_person:
            raise _not_run(short, f"{it.gate} is required, and was {it.summary}.")
        if it.verdict == SKIPPED:
            service.warn(f"{it.gate} was {it.summary}.")
        if it.verdict == DOUBT and it.gate not in settled:
            doubts = gates.remarks({**it.details, "name": it.gate, "verdict": it.verdict})
            raise _failed(short, "\n".join(doubts))
    if all(it.verdict == SKIPPED for it in verdicts):
        raise _not_run(short, f"The holt.yml of {found.base[:12]} has no gate that can run here.")
    return [it.gate for it in verdicts if it.verdict in (gates.PASSED, DOUBT)]


def _failed(commit: str, explanation: str) -> HoltError:
    title = f"the gates did not pass {commit} when run again"
    return HoltError(title, explanation, f"Do not rely on its receipt. {_LENDING}")


def _not_run(commit: str, explanation: str) -> HoltError:
    return HoltError(f"the gates could not be run again on {commit}", explanation, _LENDING)
