"""Reads the blackboard and git after a chaos run, and says what is wrong, a sentence each."""

from collections import Counter

GATES = {"Gate"}


def check_record(board, git, goals):
    """`goals` maps the ID of each acknowledged goal to the files that it writes."""
    flows = {workflow.id: board._state(workflow.id) for workflow in board.workflows()}
    findings = [f"goal lost: {each}" for each in goals if each not in flows]
    for flow in flows.values():
        findings += (f"{it} in workflow {flow.workflow.id}" for it in _check_flow(flow))
    findings += _check_artefacts(board, flows)
    findings += _check_history(board, flows)
    findings += _check_git(git, flows, goals)
    findings += _check_main(git, flows)
    return findings


def _check_flow(flow):
    workflow, jobs = flow.workflow, flow.jobs.values()
    if workflow.phase == "blocked" and workflow.state == "waiting":
        return  # the task before it has failed, and is judged by itself
    if workflow.is_open:
        yield f"goal never ended: {workflow.state}"
    elif workflow.state != "succeeded" and "lost to a crash" not in workflow.reason:
        yield f"goal {workflow.state} before its retries were spent: {workflow.reason}"
    yield from (f"claim open: {claim.id}" for claim in flow.claims.values() if claim.is_open)
    yield from (f"job open: {job.id}" for job in jobs if job.is_open)
    grants = Counter((job.claim_id, job.role) for job in jobs if job.kind.is_work)
    yield from (f"grant doubled: {grant}" for grant, count in grants.items() if count > 1)
    results = Counter(node.job_id for node in flow.nodes.values())
    for job in jobs:
        if results[job.id] > 1:
            yield f"result doubled: job {job.id}"
        elif job.kind.is_work and job.state == "done" and not results[job.id]:
            yield f"result lost: job {job.id}"


def _check_artefacts(board, flows):
    stored = {artefact.id for artefact in board.artefacts()}
    known = {node_id for flow in flows.values() for node_id in flow.nodes}
    yield from (f"artefact lost: {each}" for each in known - stored)
    yield from (f"artefact in no workflow: {each}" for each in stored - known)


def _check_history(board, flows):
    """A workflow ends once, and once more if a person then has it landed."""
    endings, reopened = Counter(), set()
    for event in board.events(timeout=0):
        endings[event.workflow_id] += event.name == "workflow_finished"
        if (
            event.name == "person_acted"
            and endings[event.workflow_id]
            and not event.data["refusal"]
        ):
            reopened.add(event.workflow_id)
    endings.subtract(reopened)
    ended = (each for each, flow in flows.items() if flow.workflow.phase != "blocked")
    yield from (f"ended {endings[each]} times: {each}" for each in ended if endings[each] != 1)


def _check_git(git, flows, goals):
    listed = git("for-each-ref", "--format=%(refname) %(tree) %(parent)").splitlines()
    refs = {name: rest for name, *rest in map(str.split, listed)}
    owners = {f"refs/heads/{flow.workflow.branch}": flow for flow in flows.values()}
    for ref, (tree, *parents) in refs.items():
        if not ref.startswith("refs/heads/holt/"):
            continue
        flow = owners.get(ref)
        if flow and "lost to a crash" in flow.workflow.reason:
            continue  # it failed after it had a branch, as a graph or in the queue
        if not flow or flow.workflow.state != "succeeded":
            yield f"branch of no succeeded workflow: {ref}"
        elif not _has_passed(flow, tree):
            yield f"branch whose tree a gate did not pass: {ref}"
        elif parents != [flow.workflow.base] and not flow.children:
            yield f"branch that is not one commit on its base: {ref}"
        elif any(git("show", f"{ref}:{it}") != "final" for it in goals.get(flow.workflow.id, ())):
            yield f"branch without its goal's work: {ref}"
    for flow in flows.values():
        if flows[flow.workflow.parent_id or flow.workflow.id].workflow.phase == "landed":
            continue  # landing removes its refs
        wanted = [ref for job in flow.jobs.values() for ref in job.refs]
        if flow.workflow.state == "succeeded" and not flow.workflow.parent_id:
            wanted.append(f"refs/heads/{flow.workflow.branch}")
        yield from (f"ref lost: {ref}" for ref in wanted if ref not in refs)


def _has_passed(flow, tree):
    return {job.role for job, it in flow.verdicts() if it.approves and it.tree == tree} == GATES


def _check_main(git, flows):
    """Main holds only the user's commits and gated trees, and each landed result once."""
    form = "--format=%H %T %(trailers:key=Holt-Workflow,valueonly,separator=%x20)"
    commits = [line.split() for line in git("log", form, "main").splitlines()]
    made = [(commit, tree, flows[named[0]]) for commit, tree, *named in commits if named]
    yield from (
        f"ungated tree on main: {it}" for it, tree, flow in made if not _has_passed(flow, tree)
    )
    times = Counter(flow.workflow.id for *_, flow in made)
    yield from (f"landed twice: {each}" for each, count in times.items() if count > 1)
    on_main = {commit for commit, *_ in commits}
    for flow in (it for it in flows.values() if it.workflow.phase == "landed"):
        if not flow.workflow.parent_id and flow.landing.final not in on_main:
            yield f"landing lost: {flow.workflow.id}"


def check_watch(board, seen):
    """`seen` is what one `holt watch -o jsonl` printed, from before the first goal on."""
    history = [(event.name, event.data) for event in board.events(timeout=0)]
    if [(line["event"], line["data"]) for line in seen] != history:
        return [f"watch had a gap or a repeat: it printed {len(seen)} of {len(history)} events"]
    return []


def check_leftovers(processes, containers):
    """After `holt down`, with those that are still there."""
    return [f"process left: {it}" for it in processes] + [
        f"container left: {it}" for it in containers
    ]
