"""The tools. Each docstring is what the calling model reads.

None can approve, waive, allow a protected path, raise a budget or land: those are a person's.
"""

import contextlib
import json
from collections.abc import Callable
from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from holt.service import approaches, bases, gating, goals, inbox, results, steering, telling
from holt.service import logs as job_logs
from holt.service.base import Service
from holt.service.records import Action
from holt_plugins.mcp.replies import MOST_LISTED, PAGE, Reply, cut, of_workflow, reply, row_of

Id = Annotated[str, Field(description="A workflow's ID, a prefix of it, or `last`")]


class Task(TypedDict):
    id: str
    goal: str
    after: NotRequired[list[str]]


def forage(
    service: Service,
    goal: str,
    tasks: list[Task] | None = None,
    best_of: int = 1,
    base: str = "",
    after: list[str] | None = None,
) -> Reply:
    """Hand a goal to Holt's team of sandboxed agents, and return at once. Then call `wait`.

    The result is a git branch that has passed the project's gates. The team sees only `goal` and
    the last commit, so say all that it needs. The working tree must be clean, unless `base` names
    the commit to start from (such as HEAD) or `after` names workflows whose results it builds on.
    `tasks` runs the goal as a graph, in which a task starts `after` those whose IDs it lists.
    `best_of` makes that many attempts and keeps the best.
    """
    listed = (
        approaches.read_tasks(service, json.dumps({"tasks": tasks}, ensure_ascii=False))
        if tasks
        else ()
    )
    approach = approaches.Approach(tasks=listed, best_of=best_of, after=tuple(after or ()))
    pinned = bases.pin(service, ref=base, after=approach.after)
    workflow, _ = goals.start(service, goals.Goal(text=goal, approach=approach), pinned)
    return of_workflow(service, workflow.id)


def status(service: Service, id: str = "") -> Reply:
    """Where one workflow stands, or with no `id` the newest, with those that wait first."""
    if id:
        return of_workflow(service, service.board.workflow(id).id)
    return reply({"workflows": [row_of(it) for it in inbox.by_urgency(service, MOST_LISTED)]})


def diff(
    service: Service, id: Id, stat: bool = False, offset: Annotated[int, Field(ge=0)] = 0
) -> Reply:
    """What a workflow changed, as a patch or with `stat` as a list of files.

    A long one comes in pages: pass `next_offset` as `offset` until it is null.
    """
    text = results.diff(service, id, "stat" if stat else "text").decode(errors="replace")
    end = offset + PAGE
    facts = {"characters": len(text), "next_offset": end if end < len(text) else None}
    return reply(facts, diff=text[offset:end])


def logs(service: Service, id: str, tail: Annotated[int, Field(ge=1, le=2000)] = 100) -> Reply:
    """The last `tail` lines that a workflow's jobs printed. `id` may also be an agent's name."""
    files, data = job_logs.find(service, id).files(), b""
    for path, offset in job_logs.tail_offsets(files, tail).items():  # the newest first
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            file.seek(max(offset, path.stat().st_size - PAGE))
            data = file.read(PAGE) + data
        if len(data) >= PAGE:
            break
    text = data[-PAGE:].decode(errors="replace")
    return reply({"is_cut": len(data) >= PAGE}, log=cut(text, 2 * PAGE))


def answer(service: Service, id: str, text: str) -> Reply:
    """Answer an agent's question, by the question's ID or its workflow's. It cannot approve."""
    return of_workflow(service, steering.reply(service, Action.ANSWER, id, text).workflow_id)


def tell(service: Service, id: Id, text: str) -> Reply:
    """Send a message to the agents of a workflow that is under way, such as a correction."""
    told = telling.tell(service, id, text)
    return {"workflow_id": told.workflow_id, "way": told.way, "in_words": told.in_words}


def revise(service: Service, id: Id, text: str) -> Reply:
    """Send a finished result back to its writer, saying what must change. Then call `wait`."""
    return of_workflow(service, steering.act(service, Action.REVISE, id, text)[0].id)


def cancel(service: Service, id: Id) -> Reply:
    """Stop a workflow. Its partial work is kept."""
    return of_workflow(service, steering.act(service, Action.CANCEL, id)[0].id)


def gate(service: Service, ref: str = "HEAD", base: str = "") -> Reply:
    """Run the project's gates on a commit, such as your own, and attach a receipt if it passes.

    `base` is what it will be merged into, by default the main branch. Only commits are gated.
    """
    done = gating.gate(service, ref, base)
    verdicts = done.verdicts[:MOST_LISTED]
    facts = {
        "commit": done.commit,
        "passed": not done.exit_code,
        "has_receipt": done.has_receipt,
        "verdicts": {it.gate: it.verdict for it in verdicts},
    }
    size = PAGE // len(verdicts)
    said = {
        it.gate: cut(f"{it.summary}\n{it.feedback * it.is_against}".strip(), size)
        for it in verdicts
    }
    return reply(facts, gates=said, remarks=[cut(it, 300) for it in done.remarks[:MOST_LISTED]])


READING: tuple[Callable[..., Reply], ...] = (status, diff, logs)
ACTING: tuple[Callable[..., Reply], ...] = (forage, answer, tell, revise, cancel, gate)
