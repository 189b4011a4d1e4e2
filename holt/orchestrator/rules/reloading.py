"""`resume --reload`: a workflow takes the instance's present configuration."""

from holt.blackboard.state import OUTDATED, JobKind
from holt.orchestrator.rules import claims, leases
from holt.orchestrator.rules.turn import Refused, Turn

_REASON = "the configuration was reloaded"


def check(turn: Turn) -> None:
    """Refuse a team that lacks an agent whose work is unfinished."""
    state, team = turn.state, turn.world.team()[1].agents
    unfinished = (it for it in state.claims.values() if it.is_open or it.id in state.halted)
    jobs = [*(job for claim in unfinished for job in state.jobs_of(claim)), *state.pending()]
    writers = (JobKind.CLAIM, JobKind.EXCLUSIVE, JobKind.PLAN, JobKind.JUDGE)
    if gone := [job.role for job in jobs if job.kind in writers and job.role not in team]:
        raise Refused(f"the present team has no {gone[0]}, whose work is unfinished")


def switch(turn: Turn) -> None:
    """Change the configuration. The new team's gates judge whatever was under review."""
    state, old = turn.state, turn.config
    digest, turn.config = turn.world.team()
    if digest == state.workflow.config_digest:
        return
    state.workflow.config_digest, team = digest, turn.config.agents
    for job, _ in list(state.verdicts()):
        if team.get(job.role) != old.agents.get(job.role):
            job.replaced_by = job.id  # a changed gate's word no longer counts
    for claim in turn.open_claims():
        if claim.status == "pending_review":
            for job in (it for it in state.jobs_of(claim) if it.is_pending):
                leases.withdraw(turn, job, _REASON)
            claim.status, claim.termination_reason = "terminated", _REASON
            _review_anew(
                turn, claim.artefact_id, was_refused=not claim.bids and not state.jobs_of(claim)
            )
        else:
            claim.bids = {name: claim.bids.get(name, "ignore") for name in team}
    under_review = {claim.artefact_id for claim in turn.open_claims()}
    if state.candidate and state.candidate.artefact_id not in under_review:
        state.candidate.artefact_id = ""
    if state.landing and state.landing.artefact_id not in under_review:
        state.landing.ahead = OUTDATED


def _review_anew(turn: Turn, artefact_id: str, *, was_refused: bool) -> None:
    target = turn.state.nodes[artefact_id]
    if was_refused:  # holt's own objection stands until the writer answers it
        turn.state.retried.append(claims.add_claim(turn, target).id)
    else:
        claims.open_claim(turn, target)
