"""A plan as `holt forage --plan` hands it to the team."""

from dataclasses import dataclass
from pathlib import Path

from holt.api import Artefact
from holt.service.base import Service
from holt.text import from_bytes
from holt_plugins.forge.plan import read_plan

PLAN = "Plan"
ENRICHED_PLAN = "EnrichedPlan"


@dataclass(frozen=True)
class AttachedPlan:
    """A plan as artefacts. `goal` serves when the user gave none."""

    goal: str
    artefacts: tuple[Artefact, ...]


def attach_plan(service: Service, path: Path, *, forge: bool) -> AttachedPlan:
    """Read a plan, and forge it if asked.

    When no specialist finishes, the enriched plan is a copy, and the user has been warned.
    """
    plan = read_plan(path)
    goal = f"Carry out the plan in {plan.name}.\n\nIts text comes with this goal, as the {PLAN}."
    original = Artefact(type=PLAN, payload=from_bytes(plan.data))
    if not forge:
        return AttachedPlan(goal, (original,))
    from holt_plugins.forge.pipeline import Forge, Request

    forged = Forge(service, plan, Request(root=service.project.root, path=path)).run()
    enriched = Artefact(
        type=ENRICHED_PLAN,
        payload=from_bytes(forged.enriched),
        source_artefacts=(original.id,),
        produced_by_role="forge",
    )
    advice = f" The {ENRICHED_PLAN} adds specialists' advice, in blockquotes."
    return AttachedPlan(goal + advice, (original, enriched))
