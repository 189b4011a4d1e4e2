"""Events in words, one line each."""

from typing import Any

from holt.api import Event
from holt.text import first_line, readable

DOING = {
    "review": "is reviewing",
    "claim": "is working",
    "exclusive": "is working",
    "plan": "is splitting the goal",
    "judge": "is judging",
}
_ROUTINE = (
    *("artefact_created", "artefact_reworked", "bid_submitted", "claim_created", "claim_granted"),
    *("job_finished", "person_acted", "workflow_completed", "workflow_finished"),
    *("child_changed", "goal_accepted"),
)
_MESSAGE = ("UserMessage", "user")
_MEANS = ("CodeCommit", "TaskContext")  # what holt makes on its way, such as a merge for the gates
_MISSHAPEN = (KeyError, TypeError, AttributeError)  # another release of holt may have written it


def progress_line(event: Event) -> str | None:
    """What someone who is waiting for a workflow cares to hear, or None."""
    try:
        return _news(event) or (None if event.name in _ROUTINE else _as_stored(event))
    except _MISSHAPEN:
        return _as_stored(event)


def watch_line(event: Event) -> str:
    """The line that `watch` prints for any event."""
    try:
        return _routine(event) or _news(event) or _as_stored(event)
    except _MISSHAPEN:
        return _as_stored(event)


def _news(event: Event) -> str | None:
    data = event.data
    match event.name:
        case "job_started":
            again = f" (attempt {data['attempt']})" if data["attempt"] > 1 else ""
            return f"  {data['agent_name']} {DOING[data['kind']]}{again}"
        case "job_progress":
            return f"  {data['agent_name']}: {first_line(data['text'], 100)}"
        case "job_finished" if data["state"] == "failed":
            return f"✗ {data['agent_name']} failed: {first_line(data['reason'], 100)}"
        case "artefact_created" if (data["type"], data["produced_by_role"]) == _MESSAGE:
            return f"• message: {first_line(data['payload'], 100)}"
        case "artefact_created" if data["structural_type"] in ("Standard", "Terminal", "Question"):
            is_holts = data["produced_by_role"] == "orchestrator"
            is_news = data["produced_by_role"] != "user" and not (
                is_holts and data["type"] in _MEANS
            )
            return f"• {_made(data)}" if is_news else None
        case "landing_tried":
            under = (
                f"those ahead of it for {data['branch']}"
                if data["is_speculative"]
                else data["branch"] + f" at {data['onto'][:8]}" * bool(data["onto"])
            )
            clash = f"; it conflicts in {', '.join(data['conflicts'])}" * bool(data["conflicts"])
            return f"• put on top of {under}{clash}"
        case "review_approved" if data.get("not_applicable"):
            return f"• {data['reviewer_role']} does not apply: none of its paths changed"
        case "review_approved":
            return f"✓ {data['reviewer_role']} approved"
        case "review_rejected":
            return f"✗ {data['reviewer_role']} rejected: {first_line(data['feedback'], 100)}"
        case "feedback_claim_created":
            return f"  sent back to {data['target_agent_role']}"
        case "workflow_waiting":
            return f"⏳ waiting: {first_line(data['reason'], 160)}"
        case "person_acted" if not data["refusal"]:
            return f"• {data['by']}: {data['action']}"
        case "workflow_resumed":
            return "  resumed"
        case "workflow_landed":
            return f"✓ landed on {data['branch']} as {data['commit'][:8]}"
        case "goal_accepted" if data["after"]:
            return f"  it comes after {', '.join(it[:8] for it in data['after'])}"
        case "children_started":
            return f"• {len(data['children'])} {'contenders' if data['is_contest'] else 'tasks'}"
        case "child_changed" if data["state"] in ("failed", "cancelled"):
            return f"✗ {data['key']} {data['state']}: {first_line(data['reason'], 160)}"
        case "contender_chosen":
            return f"✓ contender {data['number']} won: {data['reason']}"
    return None


def _routine(event: Event) -> str | None:
    data = event.data
    match event.name:
        case "artefact_created":
            return f"• {_made(data)} [{data['id'][:8]}]"
        case "artefact_reworked":
            what = f"{data['artefact_type']} to v{data['new_version']}"
            return f"  {data['produced_by_role']} reworked {what}"
        case "claim_created":
            return f"  claim {data['id'][:8]} on {data['artefact_id'][:8]}: {data['status']}"
        case "bid_submitted":
            return f"  {data['agent_name']} bids {data['bid_type']} on {data['claim_id'][:8]}"
        case "claim_granted":
            grant = f"{data['grant_type']} on {data['claim_id'][:8]}"
            return f"  {data['agent_name']} is granted {grant}"
        case "job_finished" if data["state"] != "failed":
            return f"  {data['agent_name']} is {data['state']} (job {data['job_id'][:8]})"
        case "person_acted" if data["refusal"]:
            return f"  {data['by']} could not {data['action']}: {first_line(data['refusal'], 100)}"
        case "goal_accepted" if not data["after"]:
            return "  the goal is taken up"
        case "child_changed" if data["state"] not in ("failed", "cancelled"):
            return f"  {data['key']} ({data['id'][:8]}): {data['phase']}"
        case "workflow_completed":
            return f"■ {data['produced_by']} completed its work with {data['artefact_type']}"
        case "workflow_finished":
            outcome = data["branch"] if data["state"] == "succeeded" else None
            return f"■ workflow {data['state']}: {first_line(outcome or data['reason'], 160)}"
    return None


def _as_stored(event: Event) -> str:
    fields = (f"{name}={value}" for name, value in event.data.items() if name != "workflow_id")
    return "  " + first_line(" ".join([event.name.replace("_", " "), *fields]), 160)


def _made(artefact: Any) -> str:
    payload = artefact["payload"]
    shown = (
        payload[:8] if artefact["type"] == "CodeCommit" else first_line(readable(payload[:400]), 60)
    )
    return f"{artefact['produced_by_role']} made {artefact['type']} v{artefact['version']}: {shown}"
