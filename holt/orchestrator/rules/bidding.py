"""Who wants an artefact. Fixed bids are settled here; only a bid script needs a job."""

from collections.abc import Container

from holt.blackboard.records import Claim
from holt.blackboard.state import JobKind, Node
from holt.config.model import Agent, fixed_bid
from holt.orchestrator.rules import lineage
from holt.orchestrator.rules.turn import Turn


def invite(turn: Turn, claim: Claim, reviewers: Container[str]) -> None:
    """Collect every agent's bid on a claim. Those of `reviewers` are `review`, unasked."""
    target = turn.state.nodes[claim.artefact_id]
    for agent in turn.config.agents.values():
        if agent.name in reviewers:
            _place(turn, claim, agent.name, "review")
        elif agent.bid_script:
            start = lineage.start_commit(turn.state, target)
            turn.add_job(
                JobKind.BID, agent.name, claim_id=claim.id, target_id=target.id, start=start
            )
        else:
            _place(turn, claim, agent.name, _fixed(agent, target))


def on_script_bid(turn: Turn, claim: Claim, role: str, bid: str, problem: str) -> None:
    """Record a bid script's answer. If it failed, use the fixed bid or else fail the claim."""
    agent = turn.config.agents[role]
    if bid:
        _place(turn, claim, role, bid)
    elif agent.bidding_strategy or agent.bids:
        _place(turn, claim, role, _fixed(agent, turn.state.nodes[claim.artefact_id]))
    else:
        turn.fail("BidFailed", f"{role}'s bid script failed: {problem}", claim.artefact_id)


def bidders(claim: Claim, bid: str) -> list[str]:
    return sorted(role for role, placed in claim.bids.items() if placed == bid)


def _fixed(agent: Agent, target: Node) -> str:
    bid = fixed_bid(agent, target.type)
    # A fixed bid that won its own output would do so for ever.
    return "ignore" if target.role == agent.name and bid != "review" else bid


def _place(turn: Turn, claim: Claim, role: str, bid: str) -> None:
    claim.bids[role] = bid
    turn.emit("bid_submitted", claim_id=claim.id, agent_name=role, bid_type=bid)
