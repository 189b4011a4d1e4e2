"""For any order of results, failures, crashes and outside commits, branches stay gated."""

import collections
import random
import unittest

from holt.blackboard.state import Child, Group
from tests.orchestrator.branches import MARKERS, WithBranches
from tests.orchestrator.simulation import coder, gate, team

RUNS = 30
TEAM = team(coder(), gate(), gate("Model", review_stage=1), max_review_iterations=2, max_jobs=0)


class Clashes:
    """Some changes conflict, and always the same ones."""

    def __init__(self, seed):
        self._seed = seed

    def __contains__(self, pair):
        return len(pair) == 2 and random.Random(f"{self._seed}{sorted(pair)}").random() < 0.06


def set_goal(dice, run):
    name, roll = f"goal{len(run.states)}", dice.random()
    intent = {"land_on": "main" if dice.random() < 0.7 else ""}
    if roll < 0.15:
        after = [[], [], ["0"], ["1", "2"]]
        tasks = [Child(key=str(it), goal="task", after=after[it]) for it in range(4)]
        intent |= {"group": Group(branch=f"holt/{name}", is_approved=True), "children": tasks}
    elif roll < 0.3:
        intent |= {
            "group": Group(is_contest=True),
            "children": [Child(key=it, goal="try") for it in "12"],
        }
    elif roll < 0.45:
        goals = [key for key, it in run.states.items() if not it.workflow.parent_id]
        intent["after"] = dice.sample(goals, min(len(goals), dice.randint(1, 2)))
    run.post(name, base=run.branches["main"], **intent)


def do_a_job(dice, run, job, trouble):
    roll = dice.random() / trouble
    if roll < 0.03:
        return run.report(job, failure={"reason": "it broke"})
    if roll < 0.06 and job.kind.is_work:
        details = {"resume_at_ms": 1} if dice.random() < 0.5 else {}
        return run.report(job, failure={"reason": "rate limit"}, status="limited", details=details)
    doubts = {"ask": True, "doubts": [{"path": "a", "text": str(dice.randint(0, 1))}]}
    more = {"details": doubts} if job.role == "Gate" and dice.random() < 0.15 else {}
    return run.carry_out(
        job, payload="no" if roll < 0.2 else "{}", change=roll > 0.2 or not job.feedback_ids, **more
    )


def be_the_person(dice, run, workflow_id, trouble):
    state = run.states[workflow_id]
    about, asked = {"workflow_id": workflow_id}, state.open_questions()
    if state.workflow.phase == "ready":
        run.fast_forward(workflow_id)
    elif asked:
        run.request(
            "reject" if dice.random() < 0.2 * trouble else "approve",
            question_id=asked[0][1].id,
            **about,
        )
    elif dice.random() < 0.5 * trouble:
        run.request(dice.choice(["cancel", "waive", "pick", "revise"]), gate="Gate", **about)
    else:
        run.request("resume", text="", **about)
        if not state.workflow.parent_id:
            run.request("land", **about)


def is_unfinished(workflow):
    """Whether a goal has something left to land. A revision may have changed nothing."""
    is_empty = workflow.state == "succeeded" and not workflow.commit
    return not (workflow.parent_id or is_empty or workflow.phase == "landed")


def play(seed):
    dice, run = random.Random(seed), WithBranches(TEAM, land_on="main")
    run.clashes, run.restarts_every, delayed = Clashes(seed), 20, []
    for step in range(1500):
        trouble, roll = 1 if step < 150 else 1e-9, dice.random()
        unlanded = [key for key, it in run.states.items() if is_unfinished(it.workflow)]
        if step >= 150 and not (unlanded or run.open_jobs()):
            break
        if step < 100 and roll < 0.05:
            set_goal(dice, run)
        elif roll < 0.08 * trouble:
            run.commit_on_main(f"user.{step}")
        elif roll < 0.1 * trouble:
            run.checked_out ^= {"main"}
        elif roll < 0.12 * trouble:
            run.send({"kind": "pup_started", "pup": str(step)})
        elif roll < 0.2 or not run.open_jobs():
            be_the_person(dice, run, dice.choice(list(run.states)), trouble)
        else:
            job = dice.choice(run.open_jobs())
            run.send(run.report(job, "job_started", pup="pup"))
            report = do_a_job(dice, run, job, trouble)
            # A report may be lost with its pup, come late, or come twice.
            delayed += [report] * (dice.random() < 0.2)
            if dice.random() < 0.05 * trouble:
                run.send(run.report(job, "job_interrupted"))
            else:
                run.send(report)
        if delayed and dice.random() < 0.1:
            run.send(delayed.pop(dice.randrange(len(delayed))))
    return run


class Promises(unittest.TestCase):
    def test_branches_hold_only_gated_trees_and_nothing_lands_twice(self):
        seen = collections.Counter()
        for seed in range(RUNS):
            with self.subTest(seed=seed):
                run = play(seed)
                self.check_moves(run)
                self.check_all_landed(run)
                seen.update(name for name, _ in run.events)
                jobs = [job for state in run.states.values() for job in state.jobs.values()]
                seen.update(key for job in jobs for key, value in job.details.items() if value)
                seen["speculative"] += sum(job.kind == "rebase" and bool(job.tips) for job in jobs)
        # The runs must really reach what they are meant to test.
        wanted = (
            "speculative",
            "conflicts",
            "moved",
            "checked_out_at",
            "contender_chosen",
            "doubts_settled_by",
        )
        self.assertGreater(min(seen[key] for key in wanted), 5, seen)

    def check_moves(self, run):
        waived = {
            node.tree
            for state in run.states.values()
            for node in state.nodes.values()
            if node.summary.startswith("waived by")
        }
        landed = collections.Counter()
        for _, branch, old, new in run.moves:
            self.assertIn(old or new, run.history(new))
            self.assertTrue(("Gate", run.tree(new)) in run.passed or run.tree(new) in waived)
            self.assertNotIn(MARKERS, run.changes(new))
            added = run.changes(new) - run.changes(run.commits[new][0])
            self.assertTrue(added)
            landed.update((branch, change) for change in added)
        self.assertEqual(max(landed.values()), 1)

    def check_all_landed(self, run):
        self.assertEqual([it for it in run.queues.values() if it], [])
        self.assertEqual(
            [it.workflow for it in run.states.values() if is_unfinished(it.workflow)], []
        )
        goals = (it for it in run.states.values() if not it.workflow.parent_id)
        for state in (it for it in goals if it.workflow.commit):
            self.assertIn(state.landing.final, run.history(run.branches["main"]))
            own = run.changes(state.candidate.commit) - run.changes(state.workflow.base)
            self.assertLessEqual(own, run.changes(run.branches["main"]))
