"""A receipt as data: an in-toto Statement about one commit. docs/receipts.md has the format."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from holt.blackboard.records import CODE_COMMIT, Artefact
from holt.blackboard.state import JobRecord, Node, WorkflowState
from holt.receipts.spend import Spend, spend_of
from holt.text import to_bytes

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:holt:receipt:v1"
TRAILER = "Holt-Receipt"
MAX_RECEIPT_BYTES = 4 * 1024 * 1024
Receipt = dict[str, Any]


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(canonical(value)).hexdigest()


def signed_part(receipt: Mapping[str, Any]) -> bytes:
    return canonical({key: value for key, value in receipt.items() if key != "signature"})


def chain_digest(artefacts: Iterable[Artefact]) -> str:
    """One hash over a list of artefacts.

    Each link is the SHA-256 of the link before it, in hex, and the next artefact.
    """
    link = ""
    for artefact in artefacts:
        link = hashlib.sha256(link.encode() + canonical(artefact.as_dict())).hexdigest()
    return f"sha256:{link}"


def predicate(
    state: WorkflowState, artefacts: list[Artefact], tree: str, base: str
) -> dict[str, Any]:
    """All that a receipt claims. It cannot name the commit, whose message holds its digest."""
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
        "goal": {"title": workflow.title, "sha256": hashlib.sha256(to_bytes(goal)).hexdigest()},
        "base": base or None,
        "tree": tree,
        "config": f"sha256:{workflow.config_digest}",
        "agents": [_agent(spend) for spend in spend_of(state)],
        "gates": [_gate(job, review) for job, review in verdicts.values()],
        "approvals": [
            {
                "gate": job.role,
                "by": job.details["decided_by"],
                "commit": review.commit,
                "at_ms": job.details["decided_at_ms"],
            }
            for job, review in verdicts.values()
            if review.approves and "decided_by" in job.details
        ],
        "cost_usd": workflow.cost_usd,
        "artefacts": {"count": len(artefacts), "chain": chain_digest(artefacts)},
        "signed_by": None,
    }


def statement(claims: Mapping[str, Any], commit: str) -> Receipt:
    return {
        "_type": STATEMENT_TYPE,
        "subject": [
            {
                "name": f"holt/{claims['workflow'][:8]}",
                "digest": {"gitCommit": commit, "gitTree": claims["tree"]},
            }
        ],
        "predicateType": PREDICATE_TYPE,
        "predicate": claims,
    }


def parse(text: bytes) -> Receipt:
    """Read a receipt. Raises ValueError unless it has every part that the readers rely on."""
    try:
        receipt: Receipt = json.loads(text, object_pairs_hook=_without_duplicates)
        claims, (subject,) = receipt["predicate"], receipt["subject"]
        gates, kinds = claims["gates"], (receipt["_type"], receipt["predicateType"])
        texts = [subject["digest"]["gitCommit"], claims["tree"], claims["workflow"]]
        texts += [gate[key] for gate in gates for key in ("name", "verdict", "tree")]
        texts += [claims["goal"]["title"], claims["signed_by"] or "", receipt.get("signature", "")]
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a part is missing or of the wrong kind ({error})") from error
    if kinds != (STATEMENT_TYPE, PREDICATE_TYPE):
        raise ValueError(f"it is of a kind that this holt does not know: {kinds[1]}")
    if not all(isinstance(each, str) for each in texts):
        raise ValueError("a part is of the wrong kind")
    return receipt


def trailer_of(commit_message: str) -> str:
    """The last one: the goal, which comes earlier in the message, could imitate it."""
    return "".join(re.findall(rf"^{TRAILER}: (\S+)$", commit_message, re.MULTILINE)[-1:])


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) != len(pairs):
        raise ValueError("a key appears twice, so two readers could disagree on it")
    return fields


def _is_code(target: Node) -> bool:
    return target.type == CODE_COMMIT or bool(target.payload_commit)


def _agent(spend: Spend) -> dict[str, Any]:
    return {
        "name": spend.agent,
        **{key: spend.details.get(key) for key in ("driver", "sandbox", "model", "image")},
        "jobs": spend.jobs,
        "cost_usd": spend.cost_usd,
    }


def _gate(job: JobRecord, review: Node) -> dict[str, Any]:
    return {
        "name": job.role,
        "driver": job.details.get("driver"),
        "command": job.details.get("command") or None,
        "model": job.details.get("model"),
        "verdict": "passed" if review.approves else "rejected",
        "tree": review.tree,
        "review": review.id,
    }
