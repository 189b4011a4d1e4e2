"""`synchronize`: an agent that works once, when several branches under one ancestor are done.

A join gets a claim of its own, so it cannot lose to another bidder or be rejected with a branch.
"""

from holt.blackboard.records import ORCHESTRATOR
from holt.blackboard.state import JobKind, Node, WorkflowState
from holt.config.model import Agent
from holt.orchestrator.rules import claims, lineage
from holt.orchestrator.rules.turn import Turn

_PAST_REVIEW = ("pending_parallel", "pending_exclusive", "complete")


def advance(turn: Turn) -> bool:
    """Fire one join that is due. Return whether there was one."""
    state = turn.state
    joiners = [agent for agent in turn.config.agents.values() if agent.synchronize]
    if not joiners or state.failures:
        return False
    accepted = _accepted(state)
    for agent in joiners:
        on = agent.synchronize["on"]
        fired = [join for join in state.joins if join[0] == agent.name]
        for ancestor in reversed(state.nodes.values()):
            if ancestor.type != on["ancestor_type"] or ancestor.id not in accepted:
                continue
            if any(join[1] == ancestor.id for join in fired):
                continue
            members = [
                node
                for node in _descendants(state, ancestor)
                if node.id in accepted and node.type in on["require_descendants"]
            ]
            if {node.type for node in members} == set(on["require_descendants"]):
                member_ids = [node.id for node in members]
                state.joins.append([agent.name, ancestor.id, member_ids])
                # Nested ancestors of one type share their descendants; the nearest has the say.
                if all(join[2] != member_ids for join in fired):
                    _fire(turn, agent, ancestor, members)
                return True
    return False


def _accepted(state: WorkflowState) -> set[str]:
    """What has passed its reviews and has not been sent back. The final candidate is no work."""
    newest_claim = {claim.artefact_id: claim for claim in state.claims.values()}
    newest_version = {node.logical_id: node.id for node in state.nodes.values()}
    return {
        node.id
        for node in state.nodes.values()
        if newest_version[node.logical_id] == node.id
        and node.role != ORCHESTRATOR
        and (
            newest_claim[node.id].status in _PAST_REVIEW
            if node.id in newest_claim
            else node.structural_type == "Terminal" or node.approves
        )
    }


def _descendants(state: WorkflowState, ancestor: Node) -> list[Node]:
    """The artefacts that descend from one."""
    found = {ancestor.id: ancestor}
    for node in state.nodes.values():  # a node always comes after its sources
        if not found.keys().isdisjoint(node.sources):
            found[node.id] = node
    return list(found.values())[1:]


def _fire(turn: Turn, agent: Agent, ancestor: Node, members: list[Node]) -> None:
    bid = agent.synchronize.get("bid", "exclusive")
    granted = (
        {"status": "pending_exclusive", "granted_exclusive_agent": agent.name}
        if bid == "exclusive"
        else {"status": "pending_parallel", "granted_parallel_agents": [agent.name]}
    )
    bids = {**dict.fromkeys(turn.config.agents, "ignore"), agent.name: bid}
    claim = claims.add_claim(turn, members[-1], bids=bids, **granted)
    commits = (node.commit or lineage.start_commit(turn.state, node) for node in members)
    claims.grant(
        turn,
        claim,
        JobKind(bid),
        [agent.name],
        cited_ids=[node.id for node in members[:-1]],
        tips=[commit for commit in dict.fromkeys(commits) if commit],
    )
    # The context holds every branch, whatever its structural type and however deep the ancestor.
    job = turn.dispatched[-1]
    wanted = {*job.context_ids, ancestor.id, *(node.id for node in members)}
    job.context_ids = [node_id for node_id in turn.state.nodes if node_id in wanted]
    job.context_ids += turn.state.inherited
