"""What the receipt of a workflow's result claims, taken from the workflow's record."""

import hashlib
from collections.abc import Iterable
from typing import Any

from holt.blackboard.records import CODE_COMMIT, Artefact
from holt.blackboard.state import Node, WorkflowState
from holt.config.model import Config
from holt.receipts import gates
from holt.receipts.spend import Spend, spend_of
from holt.receipts.statement import chain_digest
from holt.text import to_bytes


def of_workflow(
    state: WorkflowState,
    artefacts: list[Artefact],
    config: Config,
    tree: str,
    children: Iterable[WorkflowState] = (),
) -> dict[str, Any]:
    """The claims about one tree. They cannot name the commit, whose message holds their digest."""
    workflow = state.workflow
    # A gate's last word on this very tree, where what it was asked about was the code.
    verdicts = {
        job.role: (job, review)
        for job, review in state.verdicts()
        if review.tree == tree and _is_code(state.nodes[job.target_id])
    }
    goal = next((it.payload for it in artefacts if it.id == workflow.id), "")
    return {
        "workflow": workflow.id,
        "goal": goal_of(workflow.title, goal),
        "tree": tree,
        "config": f"sha256:{workflow.config_digest}",
        "agents": agents_of(spend_of(*children, state)),
        "gates": [
            {
                **gates.entry(job.role, config, job.details, approves=review.approves, tree=tree),
                "review": review.id,
            }
            for job, review in verdicts.values()
        ],
        "approvals": [
            {
                "gate": job.role,
                "by": job.details["decided_by"],
                "commit": review.commit,
                "tree": job.details.get("carried_from_tree") or tree,
                "at_ms": job.details.get("decided_at_ms"),
            }
            for job, review in verdicts.values()
            if "decided_by" in job.details
            and gates.verdict_of(review.approves, job.details) == gates.PASSED
        ],
        "allowed": list(state.allowed),
        "cost_usd": workflow.cost_usd,
        "artefacts": {"count": len(artefacts), "chain": chain_digest(artefacts)},
    }


def goal_of(title: str, text: str) -> dict[str, str]:
    return {"title": title, "sha256": hashlib.sha256(to_bytes(text)).hexdigest()}


def agents_of(spends: Iterable[Spend]) -> list[dict[str, Any]]:
    return [
        {
            "name": spend.agent,
            **{key: spend.details.get(key) for key in ("driver", "sandbox", "model", "image")},
            "jobs": spend.jobs,
            "cost_usd": spend.cost_usd,
        }
        for spend in spends
    ]


def _is_code(target: Node) -> bool:
    return target.type == CODE_COMMIT or bool(target.payload_commit)
