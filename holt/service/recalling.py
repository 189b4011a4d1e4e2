"""Getting work back from Holt's store, once its refs have left the user's repository."""

import contextlib
import re
import shlex

from holt.blackboard.state import JobKind, WorkflowState
from holt.errors import HoltError
from holt.git.command import Git, GitError
from holt.git.commits import find_commit
from holt.git.refs import refs_of, result_ref
from holt.service.base import Service
from holt.workspace import stores, tidying
from holt.workspace.repository import Workspace

_OUR_NAME = re.compile(r"(?:refs/heads/|refs/)?holt[/-][0-9a-f]{8}(?:[/-][\w./-]+)?")
_WORKFLOW = re.compile(r"last|[0-9a-f]{8}(?:-[0-9a-f-]+)?")


def commits(service: Service, *wanted: str | None) -> None:
    """Make sure that the user's repository has these commits. No ref is set."""
    stores.fetch_back(service.project._git, service.instance._folder, *wanted)


def result(service: Service, state: WorkflowState) -> None:
    """Bring back all that it takes to merge or publish a result, and an unmerged one's branch."""
    git, folder, workflow = service.project._git, service.instance._folder, state.workflow
    with contextlib.suppress(GitError):  # the branch's name may be taken, and the commit will do
        tidying.restore(git, folder, workflow.id)
    commits(service, workflow.commit, workflow.base, workflow.head)
    deliveries = [it for it in state.jobs.values() if it.kind is JobKind.DELIVER]
    if len(deliveries) > 1:  # a revision is compared with the results before it
        refs = (result_ref(workflow.id, it.id) for it in deliveries)
        found = {ref: it[1] for ref in refs if (it := stores.store_with(folder, ref))}
        tidying.put_back(git, folder, found)


def commit_in_store(service: Service, ref: str) -> str:
    """The commit of one of Holt's refs, or ''."""
    found = stores.store_with(service.instance._folder, ref)
    return found[1] if found else ""


def revision(service: Service, git: Git, name: str) -> str:
    """A revision that the user typed, with a removed ref of Holt's replaced by its commit."""
    ours = _OUR_NAME.match(name)
    if not ours or git.maybe("rev-parse", "--quiet", "--verify", ours[0]):
        return name
    ref = ours[0] if ours[0].startswith("refs/") else f"refs/heads/{ours[0]}"
    try:
        instances = service.resolver.instances()
    except HoltError:
        return name
    for instance in instances:
        found = stores.store_with(instance._folder, ref)
        if found and Workspace(instance.workspace)._worktree_holding(git.cwd).root == git.cwd:
            stores.fetch_back(git, instance._folder, found[1])
            return found[1] + name[ours.end() :]
    return name


def revision_or_result(service: Service, git: Git, name: str) -> str:
    """As `revision`, but a workflow's ID or `last` names its result, unless git knows the name."""
    if not _WORKFLOW.fullmatch(name) or find_commit(git, name):
        return revision(service, git, name)
    try:
        workflow = service.board.workflow(name)
    except HoltError:
        if name == "last":
            raise
        return name  # more likely a commit that was not fetched
    if not workflow.commit:
        raise HoltError(
            f"workflow {workflow.id[:8]} has no result",
            f"Its state is {workflow.state}.",
            f"See where it stands:\n  holt status {workflow.id[:8]}",
        )
    commits(service, workflow.commit)
    return workflow.commit


def command(service: Service, state: WorkflowState) -> str:
    """The git command that brings back a workflow's removed refs, or '' if none is gone."""
    workflow, folder = state.workflow, service.instance._folder
    if workflow.is_open or not (service.project.root / ".git").exists():
        return ""
    prefix, branch = refs_of(workflow.id), f"refs/heads/{workflow.branch}"
    named = [*(ref for job in state.jobs.values() for ref in job.refs), branch]
    present = tidying.listed(service.project._git, prefix, branch)
    gone = (ref for ref in named if ref not in present)
    if not (found := next(filter(None, (stores.store_with(folder, ref) for ref in gone)), None)):
        return ""
    words = ["git", "fetch", str(found[0]), f"{prefix}/*:{prefix}/*"]
    if branch not in present and stores.store_with(folder, branch):
        words.append(f"{workflow.branch}:{workflow.branch}")
    return shlex.join(words)
