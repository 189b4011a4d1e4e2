"""The refs of ended workflows that `gc` can take out of the user's repository."""

import functools
import re
from collections.abc import Iterator

from holt.blackboard.records import Workflow
from holt.errors import HoltError, NotFoundError
from holt.git.command import Git, users_git
from holt.git.refs import refs_of
from holt.instances.instance import Instance
from holt.instances.resolver import RUNNING
from holt.service import inbox, workflows
from holt.service.base import Service
from holt.service.garbage import Garbage
from holt.workspace import tidying

_SHORT_ID = re.compile(r"refs/(?:holt/|heads/holt[/-])([0-9a-f]{8})\b")
_OURS = ("refs/holt", "refs/heads/holt", "refs/heads/holt-*")


def of_instance(asker: Service, instance: Instance, cutoff: float) -> Iterator[Garbage]:
    """The refs of each goal that ended before `cutoff`, with those of its children."""
    if not (instance.workspace / ".git").exists():
        return
    service = Service(asker.folder, instance.name, warn=asker.warn, connections=asker._connections)
    git, place = users_git(instance.workspace), str(instance.workspace)
    try:
        short_ids = {it[1] for ref in tidying.listed(git, *_OURS) if (it := _SHORT_ID.match(ref))}
        if short_ids and service.resolver.status(instance) == RUNNING:
            yield from _of_goals(service, git, _ended_goals(service, short_ids, cutoff))
        elif any(_seems_old(instance, it, cutoff) for it in short_ids):
            why = f"only a running instance knows which can go: holt up --name {instance.name}"
            yield _kept(place, why)
    except HoltError as error:  # the rest of the garbage can still go
        yield _kept(place, f"{error.title}: {error.explanation}")


def _ended_goals(service: Service, short_ids: set[str], cutoff: float) -> list[Workflow]:
    goals = {}
    for short_id in short_ids:
        try:
            workflow = service.board.workflow(short_id)
        except NotFoundError:  # it is another instance's
            continue
        except HoltError as error:
            service.warn(f"the refs of {short_id} stay: {error.title}")
            continue
        goal = service.board.workflow(workflow.parent_id) if workflow.parent_id else workflow
        if not goal.is_open and (goal.ended_at_ms or goal.created_at_ms) <= cutoff * 1000:
            goals[goal.id] = goal
    return sorted(goals.values(), key=lambda it: it.created_at_ms)


def _of_goals(service: Service, git: Git, goals: list[Workflow]) -> Iterator[Garbage]:
    folder = service.instance._folder
    # The release that stored no phase promised that `gc` touches no ref.
    if promised := [it for it in goals if not it.phase]:
        why = "an earlier release made them, and scripts may rely on them; see `holt discard`"
        yield _kept(f"{git.cwd} ({len(promised)} of its workflows)", why)
    targets = {it.base_branch for it in workflows.open_ones(service)}
    for goal in inbox.with_phases(service, (it for it in goals if it.phase)):
        state = workflows.state(service, goal.id)
        if state.workflow.is_open or goal.branch in targets:
            continue
        found = tidying.survey(git, folder, state)
        if refs := found.removable:
            has_branch = f"refs/heads/{goal.branch}" in refs
            count = f"{len(refs)} ref" + "s" * (len(refs) > 1)
            name = f"{goal.branch if has_branch else refs_of(goal.id)} ({count}, in {git.cwd})"
            is_merged = goal.phase in ("landed", "discarded")
            remove = functools.partial(tidying.remove, git, folder, found, is_merged=is_merged)
            yield Garbage("refs", name, None, remove)
        yield from (_kept(ref, why) for ref, why in found.kept.items())


def _seems_old(instance: Instance, short_id: str, cutoff: float) -> bool:
    refs = instance._folder / "store.git/refs/holt" / short_id
    return refs.exists() and refs.stat().st_mtime <= cutoff


def _kept(name: str, why: str) -> Garbage:
    return Garbage("refs", name, None, lambda: None, why)
