"""What an agent is asked to do, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from holt.blackboard.records import CODE_COMMIT, Artefact


@dataclass(frozen=True, kw_only=True)
class Task:
    """What an agent is asked to do. `claim_type` is `review`, `claim` or `exclusive`.

    `target` is None outside a workflow. `feedback` holds the reviews that sent it back.
    `budget_usd` is what the job may still spend, if there is a limit. `mode` and `role` choose
    the layers of the prompt, and are empty for the usual ones. A reviewer's `doubts` are those that
    earlier gates had about this tree, each with its `gate`, `path`, `start`, `end` and `text`.
    """

    claim_type: str
    goal: str
    target: Artefact | None = None
    context: Sequence[Artefact] = ()
    feedback: Sequence[Artefact] = ()
    budget_usd: float | None = None
    mode: str = ""
    role: str = ""
    doubts: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What an agent's run came to.

    `status` is `done`, `failed`, or `limited` when a spending or usage limit stopped it; for the
    last two, `summary` is the reason. A `payload` of None stands for the commit that holt makes
    of the checkout. An unknown cost is None, never 0. `details` is recorded with the job.
    """

    status: str = "done"
    artefact_type: str = ""
    structural_type: str = "Standard"
    payload: str | None = ""
    summary: str = ""
    cost_usd: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def commit(cls, summary: str, **more: Any) -> Self:
        """The outcome whose work is what the agent left in its checkout. No change is a failure."""
        return cls(artefact_type=CODE_COMMIT, payload=None, summary=summary, **more)

    @classmethod
    def approval(cls, summary: str = "approved", **more: Any) -> Self:
        return cls._review("{}", summary, more)

    @classmethod
    def rejection(cls, feedback: str, summary: str = "rejected", **more: Any) -> Self:
        # Feedback that happens to read `{}` must not approve.
        return cls._review(f"{summary}\n\n{feedback}".strip(), summary, more)

    @classmethod
    def failure(cls, reason: str, **more: Any) -> Self:
        """The outcome of a job that failed.

        `evidence`, such as the output, goes into the Failure artefact beside the reason.
        """
        return cls(status="failed", summary=reason, **more)

    @classmethod
    def _review(cls, payload: str, summary: str, more: dict[str, Any]) -> Self:
        return cls(
            artefact_type="Review",
            structural_type="Review",
            payload=payload,
            summary=summary,
            **more,
        )
