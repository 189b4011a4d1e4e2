"""Sending a person's message to the agents of a workflow that is under way."""

from dataclasses import dataclass

from holt.blackboard import calls, user_messages
from holt.blackboard.requests import REPLY_TIMEOUT
from holt.errors import HoltError
from holt.service import job_ids
from holt.service.base import Service
from holt.service.texts import checked_text, without_secrets
from holt.text import to_bytes

#: The ways that a message can go, soonest first.
WAYS = {
    "this_turn": "reads it within its turn, at its next step",
    "next_prompt": "gets it as its next prompt, as soon as its turn ends",
    "next_job": "cannot be reached while it runs, and gets it with its next job, if it has one",
}


@dataclass(frozen=True)
class Delivery:
    job_id: str
    agent: str
    way: str


@dataclass(frozen=True)
class Told:
    """A stored message, and how it goes to each running job. Every later job gets it as well."""

    artefact_id: str
    workflow_id: str
    deliveries: list[Delivery]

    @property
    def way(self) -> str:
        """The soonest of the ways."""
        return min((it.way for it in self.deliveries), key=list(WAYS).index, default="next_job")

    @property
    def in_words(self) -> str:
        lines = dict.fromkeys(f"{it.agent} {WAYS[it.way]}." for it in self.deliveries)
        return "\n".join(lines) or "No agent is at work now. It goes with the next job, if any."


def tell(service: Service, prefix: str, text: str) -> Told:
    """Send a message to a workflow's agents. With a job's ID, no other running job is told."""
    (text,) = without_secrets(service, [checked_text(to_bytes(text), "the text")])
    state, job = job_ids.find(service, prefix)
    workflow, short = state.workflow, service.hint(state.workflow.id)
    if not workflow.is_open:
        verb = "revise" if workflow.state == "succeeded" else "resume"
        raise HoltError(
            f"workflow {workflow.id[:8]} has ended",
            f"Its state is {workflow.state}, so no agent would read the message.",
            f'Set its agents to work again:\n  holt {verb} {short} "your message"',
        )
    message = user_messages.post(service.board, workflow.id, text)
    about = {"message_id": message.id, "workflow_id": workflow.id, "job_id": job.id if job else ""}
    try:
        reached = calls.call(service.board._connection, "tell", REPLY_TIMEOUT, **about)
    except TimeoutError:
        raise HoltError(
            "the pup did not reply",
            "Your message is stored, and every job that starts from now on gets it.",
            "See whether the instance is degraded:\n  holt list",
        ) from None
    return Told(message.id, workflow.id, [Delivery(*each) for each in reached])


def messages(service: Service, workflow_id: str) -> list[str]:
    """What people have told a workflow's agents, oldest first."""
    return [it.payload for it in user_messages.read(service.board, [workflow_id])]
