"""Events in words, one line each."""

from typing import Any

from holt.api import Event
from holt.text import first_line, readable

_DOING = {"review": "is reviewing", "claim": "is working", "exclusive": "is working"}


def progress_line(event: Event) -> str | None:
    """What someone who is waiting for a workflow cares to hear, or None."""
    data = event.data
    match event.name:
        case "job_started":
            again = f" (attempt {data['attempt']})" if data["attempt"] > 1 else ""
            return f"  {data['agent_name']} {_DOING[data['kind']]}{again}"
        case "job_progress":
            return f"  {data['agent_name']}: {first_line(data['text'], 100)}"
        case "job_finished" if data["state"] == "failed":
            return f"✗ {data['agent_name']} failed: {first_line(data['reason'], 100)}"
        case "artefact_created" if data["structural_type"] in ("Standard", "Terminal", "Question"):
            return None if data["produced_by_role"] == "user" else f"• {_made(data)}"
        case "review_approved":
            return f"✓ {data['reviewer_role']} approved"
        case "review_rejected":
            return f"✗ {data['reviewer_role']} rejected: {first_line(data['feedback'], 100)}"
        case "feedback_claim_created":
            return f"  sent back to {data['target_agent_role']}"
    return None


def watch_line(event: Event) -> str:
    """Any event at all."""
    data = event.data
    match event.name:
        case "artefact_created":
            return f"• {_made(data)} [{data['id'][:8]}]"
        case "claim_created":
            return f"  claim {data['id'][:8]} on {data['artefact_id'][:8]}: {data['status']}"
        case "bid_submitted":
            return f"  {data['agent_name']} bids {data['bid_type']} on {data['claim_id'][:8]}"
        case "claim_granted":
            return (
                f"  {data['agent_name']} is granted {data['grant_type']} on {data['claim_id'][:8]}"
            )
        case "workflow_finished":
            outcome = data["branch"] if data["state"] == "succeeded" else None
            return f"■ workflow {data['state']}: {outcome or data['reason']}"
    details = " ".join(f"{name}={value}" for name, value in data.items() if value)
    return progress_line(event) or f"  {event.name} {first_line(details, 160)}"


def _made(artefact: Any) -> str:
    payload = artefact["payload"]
    shown = (
        payload[:8] if artefact["type"] == "CodeCommit" else first_line(readable(payload[:400]), 60)
    )
    return f"{artefact['produced_by_role']} made {artefact['type']} v{artefact['version']}: {shown}"
