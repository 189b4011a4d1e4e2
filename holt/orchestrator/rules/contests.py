"""Best of N: contenders work apart, the gates filter them, and one is taken."""

from holt.blackboard.messages import JobFinished, Request
from holt.blackboard.state import JobKind, JobRecord, JobState, LandingStage, WorkflowState
from holt.orchestrator.rules import children, ending, leases, lineage, verdicts
from holt.orchestrator.rules.turn import Refused, Turn


def advance(turn: Turn) -> bool:
    """Take a contest's next step. Return whether it moved."""
    state, group = turn.state, turn.state.group
    if not group or not group.is_contest or group.taken is not None:
        return False
    if state.is_blocked or state.failures or state.pending():
        return False
    if not state.children[0].id:
        children.spawn(turn)
        return True
    if any(child.state == "running" for child in state.children):
        turn.hold(children.HOLD, "")
        return False
    survivors = _survivors(turn)
    waiting = [it for it in state.children if it.state == "waiting" and not survivors]
    turn.hold(children.HOLD, children.describe("contender", waiting))
    judge = turn.config.judge
    if waiting:
        return False
    if len(survivors) > 1 and judge in turn.config.agents:
        commits = [it.workflow.commit or "" for it in survivors]
        turn.add_job(JobKind.JUDGE, judge, target_id=state.workflow.id, tips=commits)
    elif survivors:
        _take(
            turn, min(survivors, key=_demerits), "it had the fewest doubts and the smallest change"
        )
    elif lost := [it for it in state.children if it.state != "succeeded"]:
        turn.fail("ContestLost", children.describe("contender", lost), state.workflow.id)
    else:
        group.taken = ""  # none changed a file
    return True


def on_judged(turn: Turn, job: JobRecord, message: JobFinished) -> None:
    """Take the judge's choice. A judge that fails or names nobody costs the contest nothing."""
    survivors = _survivors(turn)
    chosen = [it for it in survivors if it.workflow.commit == message.details.get("winner")]
    if chosen and message.result:
        leases.close(turn, job, JobState.DONE)
        said, sources = message.result, [job.target_id]
        job.result_id = turn.add_artefact(
            "Standard",
            "Judgement",
            said.payload,
            sources,
            role=job.role,
            job_id=job.id,
            summary=said.summary,
        ).id
        _take(turn, chosen[0], f"{job.role} chose it")
    else:
        why = message.failure["reason"] if message.failure else "it named no change"
        leases.close(turn, job, JobState.FAILED, why)
        _take(turn, min(survivors, key=_demerits), f"{job.role} failed, and it was the smallest")


def pick(turn: Turn, request: Request) -> None:
    """Take this contender instead of the one that won."""
    parent = turn.parent
    if not (parent and turn.state.contender):
        raise Refused("it is not a contender of a contest")
    if turn.state.workflow.state != "succeeded" or not turn.state.workflow.commit:
        raise Refused("it has no result that passed the gates")
    if parent.state.landing and parent.state.landing.job_id:
        raise Refused("the winner has landed, or is landing")
    if any(job.is_open for job in parent.state.pending()):
        raise Refused("the contest has a job running; wait for it, or cancel the contest first")
    for job in parent.state.pending():
        leases.withdraw(parent, job, "another contender was picked")
    for claim in parent.open_claims():
        claim.status, claim.termination_reason = "terminated", "another contender was picked"
    parent.state.failures, parent.state.halted, parent.state.holds = [], {}, {}
    if landing := parent.state.landing:  # it joins the queue again once it has its new result
        landing.stage, landing.is_apart = LandingStage.WANTED, False
    if parent.state.workflow.base != (base := turn.state.workflow.base):
        lineage.move_base(parent.state, base or "")  # or the result would undo what came between
        parent.state.conflicts = []
    ending.reopen(parent)
    _take(turn.world.wake(parent.state.workflow.id), turn.state, f"{request.by} picked it")


def _survivors(turn: Turn) -> list[WorkflowState]:
    ended = (turn.world.turn(it.id).state for it in turn.state.children if it.state == "succeeded")
    return [state for state in ended if state.workflow.commit]


def _demerits(contender: WorkflowState) -> tuple[int, int]:
    """Its number of doubts, and of changed lines."""
    assert contender.candidate
    passed = verdicts.approvals(contender, contender.candidate.tree).values()
    delivery = next(it for it in reversed(contender.jobs.values()) if it.kind is JobKind.DELIVER)
    return len(verdicts.doubts_of(list(passed))), delivery.details.get("changed_lines", 0)


def _take(turn: Turn, winner: WorkflowState, why: str) -> None:
    """Make a contender's work the contest's, with the verdicts that it has earned."""
    group, candidate, short = turn.state.group, winner.candidate, winner.workflow.id[:8]
    assert group and candidate
    for other in children.turns_of(turn, "running", "waiting"):
        ending.stop(other, f"contender {short} won")
    work = winner.nodes[candidate.tip_ids[-1]]
    node = children.take(turn, work.role, candidate.commit, candidate.tree, work.summary)
    its_gates = turn.world.turn(winner.workflow.id).config.agents
    for role, job in verdicts.approvals(winner, candidate.tree).items():
        if its_gates.get(role) == turn.config.agents.get(role):  # a reload may have changed it
            verdicts.grant_approval(turn, role, node, f"approved in {short}", job.details)
    group.taken = winner.workflow.id
    turn.emit("contender_chosen", id=winner.workflow.id, number=winner.contender, reason=why)
