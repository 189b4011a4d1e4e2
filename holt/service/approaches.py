"""How a goal is pursued: after others, as a graph or a contest, and on to a branch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.blackboard.configs import Configs
from holt.blackboard.messages import Intent
from holt.blackboard.records import SPLIT_REQUEST, TASKS, Artefact
from holt.blackboard.state import Child, Group
from holt.config.model import Config, planner_of
from holt.errors import HoltError, UsageError
from holt.service.base import Service
from holt.service.bases import Base
from holt.service.texts import without_secrets
from holt.text import compact_json, readable, to_bytes

MOST_CONTENDERS = 16


@dataclass(frozen=True, kw_only=True)
class Approach:
    """What `forage`'s flags of the same names say. `tasks` come from `read_tasks`."""

    after: Sequence[str] = ()
    allow: Sequence[str] = ()
    best_of: int = 1
    split: bool = False
    yes: bool = False
    tasks: Sequence[Child] = ()
    land: bool = False


def read_tasks(service: Service, source: Path | str) -> list[Child]:
    """The graph in a tasks file, or in such a file's text."""
    from holt.parsing import tasks, yaml_file

    if isinstance(source, Path):
        file = yaml_file.read_yaml(source)
    else:
        file = yaml_file.parse_yaml(to_bytes(source), Path("tasks"))
    return [
        Child(key=it.id, goal=it.goal, after=it.after)
        for it in tasks.read_tasks(file, service.warn)
    ]


def check(service: Service, approach: Approach, base: Base) -> None:
    """Refuse an approach that cannot work, before anything is spent on it."""
    if not 1 <= approach.best_of <= MOST_CONTENDERS:
        raise UsageError(
            "invalid number of contenders", f"A contest has 2 to {MOST_CONTENDERS}.", "Try 3."
        )
    if (approach.best_of > 1) + approach.split + bool(approach.tasks) > 1:
        raise UsageError(
            "too many ways to run one goal",
            "A goal is a contest, or is split by a planner, or has given tasks.",
            "Choose one.",
        )
    if approach.land and not base.branch:
        raise HoltError(
            "there is no branch to land on",
            "HEAD is detached, and a result lands on the branch that its goal was set on.",
            "Check a branch out, or land it later:\n  holt land ID --onto BRANCH",
        )
    if approach.split and not planner_of(_team(service).agents.values(), SPLIT_REQUEST):
        raise HoltError(
            "no agent can split the goal",
            f"The team has no model, and no agent that bids on {SPLIT_REQUEST}.",
            "Add one to holt.yml, or write the tasks yourself:\n  holt forage --tasks FILE",
        )
    patterns(approach.allow)
    for prefix in approach.after:
        service.board.workflow(prefix)


def intent_of(
    service: Service, approach: Approach, base: Base, goal: str
) -> tuple[Intent | None, list[Artefact]]:
    """What the orchestrator is told beside the goal, and the attachments that this takes."""
    if approach == Approach():
        return None, []
    group, children, attachments = None, [], []
    if approach.best_of > 1:
        group = Group(is_contest=True)
        children = [Child(key=str(it + 1), goal=readable(goal)) for it in range(approach.best_of)]
    elif approach.split or approach.tasks:
        from holt.workspace.delivery import branch_for

        branch = branch_for(service.project._git, base.workflow_id)
        group = Group(branch=branch, is_approved=approach.yes or not approach.split)
        goals = without_secrets(service, [it.goal for it in approach.tasks])
        children = [
            Child(key=it.key, goal=text, after=it.after)
            for it, text in zip(approach.tasks, goals, strict=True)
        ]
        listed = [{"id": it.key, "goal": it.goal, "after": it.after} for it in children]
        kind, text = (TASKS, compact_json({"tasks": listed})) if listed else (SPLIT_REQUEST, goal)
        attachments = [Artefact(type=kind, payload=text)]
    intent = Intent(
        allowed=patterns(approach.allow),
        after=list(dict.fromkeys(service.board.workflow(it).id for it in approach.after)),
        land_on=base.branch if approach.land else "",
        group=group,
        children=children,
    )
    return intent, attachments


def patterns(paths: Sequence[str]) -> list[str]:
    """Paths to allow, as patterns that begin at the repository's root."""
    for path in paths:
        if not path.strip("./") or ".." in path.split("/") or not path.isprintable():
            raise UsageError(
                f"cannot allow {path!r}",
                "It takes a file, folder or pattern inside the repository.",
                "For example:\n  --allow .github/workflows/ci.yml",
            )
    return ["/" + path.removeprefix("./").lstrip("/") for path in paths]


def _team(service: Service) -> Config:
    configs = Configs(service.board._connection)
    return configs[configs.current_digest()]
