"""Graphs of tasks and contests, step by step."""

import unittest

from holt.blackboard.records import Artefact
from holt.blackboard.state import Child, Group
from holt.config.model import Agent
from tests.orchestrator.branches import WithBranches
from tests.orchestrator.simulation import coder, gate, team

HOST, LEAD = "orchestrator", gate("Lead", review_stage=2)
DOUBT = {"ask": True, "doubts": [{"path": "a", "text": "odd"}]}


class Family(WithBranches):
    def child(self, key):
        return next(it.id for it in self.stored.children if it.key == key)

    def phases(self):
        return [it.phase for it in self.stored.children]

    def fail(self, role, key):
        self.send(self.report(self.job(role, self.child(key)), failure={"reason": "it broke"}))


def graph(*agents, **settings):
    tasks = [
        Child(key="a", goal="A"),
        Child(key="b", goal="B"),
        Child(key="c", goal="C", after=["a"]),
    ]
    group = Group(branch="holt/goal", is_approved=True)
    return Family(
        team(coder(max_concurrent=2), gate(), *agents, **settings), group=group, children=tasks
    )


def contest(*agents, **settings):
    children = [Child(key=it, goal="try") for it in "123"]
    return Family(
        team(coder(), gate(), *agents, **settings), group=Group(is_contest=True), children=children
    )


class Graphs(unittest.TestCase):
    def test_a_task_starts_on_what_it_depends_on_and_is_told_of_it(self):
        run = graph()
        self.assertEqual(run.phases(), ["queued", "queued", "blocked"])
        run.settle(run.child("a"))
        self.assertEqual(run.states[run.child("c")].workflow.base, run.branches["holt/goal"])
        job = run.job("Coder", run.child("c"))
        note, whole = (run.artefacts[it].payload for it in job.context_ids)
        self.assertEqual((run.artefacts[job.target_id].payload, whole), ("C", "the goal"))
        self.assertRegex(
            note, r"(?s)one task of a whole goal.*\n\nThese.*already:\n- a \(A\): done$"
        )

    def test_people_and_doubts_wait_for_the_whole(self):
        run = graph(LEAD)
        run.do("Coder")
        run.do("Gate", details=DOUBT)
        run.settle(only=["Coder", "Gate", HOST])
        self.assertEqual(
            (run.phases(), run.waiting_for("goal")), (["landed"] * 3, [("Lead", "review")])
        )
        tip = run.branches["holt/goal"]
        self.assertEqual(run.job("Lead").start, tip)
        run.settle()
        self.assertEqual(
            (run.state, run.stored.workflow.commit, len(run.history(tip))), ("succeeded", tip, 4)
        )

    def test_a_failed_task_fails_the_whole_only_once_the_rest_have_ended(self):
        run = graph()
        run.fail("Coder", "a")
        self.assertEqual(run.state, "running")
        run.settle()
        self.assertEqual((run.state, run.phases()), ("failed", ["failed", "landed", "blocked"]))
        self.assertEqual(
            run.stored.workflow.reason,
            f"task a ({run.child('a')}) is failed: Coder failed: it broke",
        )
        run.request("resume", workflow_id=run.child("a"))
        run.settle()
        self.assertEqual(run.state, "succeeded")

    def test_a_hint_to_the_whole_reaches_its_tasks(self):
        run = graph()
        run.request("cancel")
        self.assertEqual((run.phases(), run.open_jobs()), (["cancelled"] * 3, []))
        run.request("resume", text="a hint")
        self.assertEqual(
            [run.artefacts[it.context_ids[-1]].payload for it in run.open_jobs()], ["a hint"] * 2
        )

    def test_a_task_that_waits_makes_the_whole_wait_and_is_waived_through_it(self):
        run = graph()
        for change in (True, False):
            run.do("Coder", run.child("a"), change=change)
            run.do("Gate", payload="no")
        run.settle()
        self.assertRegex(run.stored.workflow.reason, "^task a .* is waiting: rejected by Gate")
        run.request("waive", gate="Gate")
        run.settle()
        self.assertEqual(run.state, "succeeded")

    def test_a_revised_task_reopens_the_whole_even_if_it_changes_nothing(self):
        for change, commits in ((True, 5), (False, 4)):
            (run := graph()).settle()
            run.request("revise", workflow_id=run.child("c"))
            self.assertEqual(run.state, "running")
            run.do("Coder", change=change)
            run.settle()
            self.assertEqual(
                (run.state, len(run.history(run.stored.workflow.commit))), ("succeeded", commits)
            )

    def test_tasks_share_one_budget(self):
        run = graph(budget_usd=4)
        self.assertEqual([it.budget_usd for it in run.open_jobs()], [2, 2])
        run.do("Coder", cost_usd=4)
        self.assertEqual((run.stored.workflow.cost_usd, run.waiting_for(run.child("a"))), (4, []))

    def test_the_clock_runs_once_while_tasks_overlap(self):
        run = graph(budget_minutes=1)
        for job in run.open_jobs():
            run.send(run.report(job, "job_started", pup="pup"))
        run.now_ms += 20_000
        run.settle(only=["Coder"])
        run.now_ms += 20_000
        run.do("Gate", payload="no")
        self.assertAlmostEqual(run.job("Coder").budget_seconds, 40, places=1)


class Planning(unittest.TestCase):
    def split(self, *agents, is_approved=False):
        request = Artefact(type="SplitRequest", payload="the goal")
        group = Group(branch="holt/goal", is_approved=is_approved)
        run = Family(team(coder(), *agents, max_review_iterations=1), request, group=group)
        self.assertEqual({it.target_id for it in run.open_jobs()} - {request.id}, set())
        self.assertIn("goal_accepted", dict(run.news))
        return run

    def test_the_bidder_plans_or_else_the_first_model(self):
        model, bidder = (
            gate("Model", review_stage=1),
            Agent(name="Planner", bids={"Split*": "claim"}),
        )
        self.assertEqual(self.split(model, bidder).waiting_for(), [("Planner", "plan")])
        self.assertEqual(self.split(model).waiting_for(), [("Model", "plan")])
        self.assertIn("no agent can split the goal", self.split().stored.workflow.reason)

    def test_nothing_runs_until_the_plan_is_approved(self):
        run = self.split(gate("Model", review_stage=1))
        for verdict in ("reject", "approve"):
            run.do(
                "Model",
                tasks=[{"key": "a", "goal": "A"}, {"key": "b", "goal": "B", "after": ["a"]}],
            )
            ((_, question),) = run.stored.open_questions()
            self.assertEqual(
                run.artefacts[question.id].payload, "Run these 2 tasks?\n  a: A\n  b (after a): B"
            )
            self.assertEqual((run.stored.workflow.phase, run.open_jobs()), ("asking", []))
            run.request(verdict, question_id=question.id)
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_planner_has_only_so_many_tries(self):
        run = self.split(gate("Model", review_stage=1), is_approved=True)
        run.do("Model", objection="a cycle")
        self.assertEqual(
            [run.artefacts[it].payload for it in run.job("Model").feedback_ids], ["a cycle"]
        )
        run.do("Model", objection="another")
        self.assertEqual(run.stored.workflow.reason, "Model wrote no valid graph: another")


class Contests(unittest.TestCase):
    def test_contenders_are_spread_over_the_writers(self):
        jobs = contest(coder("Other")).open_jobs()
        self.assertEqual(
            [(it.role, it.contender) for it in jobs], [("Coder", 1), ("Other", 2), ("Coder", 3)]
        )

    def test_fewest_doubts_win_and_then_the_smallest_change(self):
        run = contest(LEAD)
        run.settle(only=["Coder"])
        run.do("Gate", run.child("1"), details=DOUBT)
        run.do("Gate", run.child("2"), payload="no")
        run.settle(only=["Coder", "Gate", HOST])
        self.assertEqual(
            (run.stored.group.taken, run.waiting_for()), (run.child("3"), [("Lead", "review")])
        )
        run.settle()
        self.assertEqual(
            run.tree(run.stored.workflow.commit), run.states[run.child("3")].candidate.tree
        )

    def test_the_judge_chooses_among_survivors_and_cannot_fail_the_contest(self):
        for answer, winner in (("3", "3"), (None, "2")):
            run = contest(Agent(name="Judge"), judge="Judge")
            run.fail("Coder", "1")
            run.settle(only=["Coder", "Gate", HOST])
            commits = {it: run.states[run.child(it)].workflow.commit for it in "23"}
            self.assertEqual(run.job("Judge").tips, list(commits.values()))
            run.do("Judge", details={"winner": commits.get(answer)})
            self.assertEqual(run.stored.group.taken, run.child(winner))

    def test_a_stuck_contender_is_left_behind_unless_none_has_passed(self):
        run = contest()
        run.fail("Coder", "1")
        run.fail("Coder", "2")
        run.send(run.report(run.job("Coder"), failure={"reason": "x"}, status="limited"))
        self.assertEqual(run.state, "waiting")
        run.request("resume", workflow_id=run.child("1"))
        run.settle()
        self.assertEqual((run.state, run.phases()), ("succeeded", ["done", "failed", "cancelled"]))

    def test_it_fails_when_all_do_and_resume_tries_them_all_again(self):
        run = contest()
        for key in "123":
            run.fail("Coder", key)
        self.assertEqual(run.state, "failed")
        run.request("resume")
        self.assertEqual(len(run.open_jobs()), 3)

    def test_a_person_may_pick_any_that_passed(self):
        run = contest()
        run.fail("Coder", "1")
        run.settle()
        refusals = {
            "goal": "it is not a contender of a contest",
            run.child("1"): "it has no result that passed the gates",
            run.child("3"): "",
        }
        for workflow_id, refusal in refusals.items():
            run.request("pick", workflow_id=workflow_id)
            self.assertEqual(run.refusal, refusal)
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])
        run.settle()
        self.assertEqual(
            run.tree(run.stored.workflow.commit), run.states[run.child("3")].candidate.tree
        )
        for action in ("land", "revise"):
            run.request(action, workflow_id=run.child("2"))
            self.assertIn("it is a contender", run.refusal)
        run.request("land")
        run.settle()
        run.request("pick", workflow_id=run.child("2"))
        self.assertEqual(run.refusal, "the winner has landed, or is landing")
