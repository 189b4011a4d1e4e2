"""The receipt that `gate` attaches to a commit which its gates passed."""

from collections.abc import Sequence

from holt.blackboard.records import now_ms
from holt.git.command import Git, users_identity
from holt.oneshot.gate_change import Change
from holt.oneshot.gate_run import SKIPPED, Verdict
from holt.receipts import claims, gates
from holt.receipts.issuing import Issuer
from holt.receipts.spend import Spend
from holt.receipts.statement import trailer_of
from holt.text import first_line, readable


def attach_receipt(
    git: Git, change: Change, verdicts: Sequence[Verdict], allowed: Sequence[str]
) -> str:
    """Attach it, and return any warning."""
    commit, config = change.commit, change.config
    ran = [it for it in verdicts if it.verdict != SKIPPED]
    costs = [it.cost_usd for it in ran if it.cost_usd is not None]
    claimed = {
        "workflow": None,
        "goal": claims.goal_of(first_line(readable(commit.message)), commit.message),
        "tree": commit.tree,
        "config": f"sha256:{config.digest}",
        "agents": claims.agents_of(map(_spend, ran)),
        "gates": [
            gates.entry(it.gate, config, it.details, approves=True, tree=commit.tree) for it in ran
        ],
        "left_out": [it.gate for it in verdicts if it.verdict == SKIPPED],
        "allowed": list(allowed),
        "approvals": [],
        "cost_usd": round(sum(costs), 6) if costs else None,
    }
    base_tree = git("rev-parse", f"{change.base}^{{tree}}")
    issuer = Issuer(git, claimed, base=change.base, base_tree=base_tree, at_ms=now_ms())
    # A workflow's result keeps the note that its message names.
    note_on = commit.tree if trailer_of(commit.message) else commit.id
    issuer.attach(commit.id, users_identity(git), note_on=note_on)
    return issuer.warning


def _spend(verdict: Verdict) -> Spend:
    return Spend(
        agent=verdict.gate,
        jobs=1,
        jobs_of_unknown_cost=int(verdict.cost_usd is None),
        cost_usd=verdict.cost_usd,
        is_estimate=False,
        seconds=0,
        details=dict(verdict.details),
    )
