"""An instance at a glance: what needs a person, what is working, and what has lately ended."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from holt.blackboard.records import Workflow
from holt.service import activity, inbox, offers, workflows
from holt.service.base import Service
from holt.service.offers import Offer

MOST_SEARCHED = 2000
_IDLE = ("queued", "blocked")


@dataclass(frozen=True)
class Row:
    """A workflow with its running jobs, its children's included. `parts` is (finished, all)."""

    instance: str
    workflow: Workflow
    steps: Sequence[activity.Step] = ()
    parts: tuple[int, int] = (0, 0)
    offers: Sequence[Offer] = ()


@dataclass
class Overview:
    needs_you: list[Row] = field(default_factory=list)
    working: list[Row] = field(default_factory=list)
    done: list[Row] = field(default_factory=list)
    has_more: bool = False


def of(service: Service, limit: int, words: str = "", lately: Sequence[str] = ()) -> Overview:
    """The open workflows, and `limit` ended ones, that have each of `words` somewhere.

    The ended ones are the newest, and those that ended `lately`. The rest of history is not read.
    """
    name, found, busy = service.instance.name, Overview(), defaultdict(list)

    def matches(it: Workflow) -> bool:
        text = f"{name} {it.id[:8]} {it.title} {it.state} {it.phase} {it.reason}".casefold()
        return all(word in text for word in words.casefold().split())

    open_ones = workflows.open_ones(service)
    for it in (it for it in open_ones if it.state == "running" and it.phase not in _IDLE):
        busy[it.parent_id or it.id].append(workflows.state(service, it.id))
    for it in filter(matches, inbox.with_phases(service, open_ones)):
        if inbox.needs_person(it):
            offered = offers.of(service, workflows.state(service, it.id))
            found.needs_you.append(Row(name, it, offers=offered))
        elif not it.parent_id:
            children = [child for state in busy[it.id] for child in state.children]
            parts = sum(child.state == "succeeded" for child in children), len(children)
            found.working.append(Row(name, it, activity.steps(service, busy[it.id]), parts))

    def wanted(it: Workflow) -> bool:
        return not (it.is_open or it.parent_id) and matches(it)

    newest = itertools.islice(filter(wanted, workflows.newest(service, MOST_SEARCHED)), limit + 1)
    ended = {it.id: it for it in newest}
    others = service.board._read_workflows([it for it in lately if it not in ended])
    latest = sorted([*ended.values(), *filter(wanted, others)], key=ended_at, reverse=True)
    for it in inbox.with_phases(service, latest[:limit]):
        found.done.append(Row(name, it, offers=offers.to_land(it)))
    found.has_more = len(latest) > limit
    return found


def ended_at(workflow: Workflow) -> int:
    return workflow.ended_at_ms or workflow.created_at_ms
