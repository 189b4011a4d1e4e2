"""Where two features of the rules meet."""

import unittest

from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import HOST, contest, graph
from tests.orchestrator.test_rules_queue import on_main, results
from tests.orchestrator.test_rules_steering import post


class Picks(unittest.TestCase):
    def test_another_contender_can_be_picked_when_the_winner_could_not_land(self):
        run = contest(max_review_iterations=1)
        run.settle()
        run.request("land")
        for change in ("user", "more"):
            run.commit_on_main(change)
            run.settle(only=[HOST])
            run.do("Gate", payload="no")
            run.settle(only=["Coder", "Gate"])
        self.assertIn("it is out of reworks", run.stored.workflow.reason)
        run.request("pick", workflow_id=run.child("2"))
        self.assertEqual((run.refusal, run.state), ("", "running"))
        self.assertEqual(run.stored.workflow.base, run.states[run.child("2")].workflow.base)
        run.settle()
        self.assertEqual(run.stored.workflow.phase, "landed")
        self.assertLessEqual({"user", "more"}, set(on_main(run)))

    def test_a_pick_while_it_waits_in_the_queue_holds_nobody_up(self):
        run = contest()
        run.post("ahead")
        run.settle()
        run.request("land", workflow_id="ahead", others=["goal"])
        run.request("pick", workflow_id=run.child("2"))
        run.settle()
        self.assertEqual(run.states["ahead"].workflow.phase, "landed")


class Chains(unittest.TestCase):
    def test_discarding_what_has_landed_does_not_stop_what_builds_on_it(self):
        run = results()
        run.request("land")
        run.settle()
        run.request("discard")
        run.post("next", base=None, after=["goal"], land_on="main")
        run.settle()
        self.assertEqual(run.states["next"].workflow.phase, "landed")


class Queue(unittest.TestCase):
    def test_a_revision_that_changes_nothing_leaves_it_landed(self):
        run = results()
        run.request("land")
        run.settle()
        landed = run.stored.landing
        before = ("landed", landed.onto, landed.final)
        run.request("revise")
        unchanged = run.result(run.job("Coder"), "CodeCommit")
        run.send({**unchanged, "tree": run.tree(landed.final), "differs_from_base": False})
        run.settle()
        workflow = run.stored.workflow
        self.assertEqual((workflow.phase, workflow.base, workflow.commit), before)
        run.request("revise")
        self.assertEqual(run.job("Coder").start, landed.final)

    def test_an_entry_that_waits_for_a_second_waiver_holds_nobody_up(self):
        run = results("b", agents=[gate("Lint")])
        run.request("land")
        run.do(HOST)
        run.do("Lint", payload="no")
        run.break_down("Gate")
        run.request("waive", gate="Gate")
        run.request("land", workflow_id="b")
        run.settle()
        self.assertEqual(on_main(run), ["b", "user"])

    def test_a_contest_keeps_its_place_among_those_that_are_landed_together(self):
        run = contest()
        run.post("b")
        run.settle()
        run.request("land", others=["b"])
        self.assertEqual(run.queues["main"], ["goal", "b"])


class Joins(unittest.TestCase):
    def test_a_join_in_a_task_is_given_the_whole_goal(self):
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["CodeCommit"]}
        run = graph(Agent(name="Join", synchronize={"on": on}))
        run.do("Coder")
        run.do("Gate")
        self.assertIn("goal", run.job("Join").context_ids)


class Reloads(unittest.TestCase):
    def test_a_new_gate_sees_the_candidate_though_another_claim_was_open(self):
        reader = Agent(name="Reader", bids={"Note": "claim"})
        run = Simulation(team(coder(), gate(), reader))
        run.write("Coder", uncommitted=True)
        run.review("Gate")
        post(run)
        run.review("Gate")
        run.pause("Reader")
        run.reload(team(coder(), gate(), gate("New"), reader))
        run.request("resume", reload=True)
        run.write("Reader", "Remark")
        self.assertEqual(run.waiting_for(), [("New", "review")])

    def test_a_new_gate_sees_a_try_that_had_passed_in_the_queue(self):
        run = results("b")
        run.request("land", workflow_id="b", others=["goal"])
        run.settle(only=[HOST], of="b")
        run.settle("goal")
        run.request("cancel")
        run.reload(team(coder(), gate(), gate("New")))
        run.request("resume", reload=True)
        run.settle("goal", only=[HOST])
        self.assertIn(("New", "review"), run.waiting_for("goal"))

    def test_a_changed_gate_sees_a_winner_that_it_passed_before_the_reload(self):
        run = contest()
        run.settle(run.child("1"))
        run.pause("Coder")
        run.reload(team(coder(), gate(command=["stricter"])))
        run.request("resume", reload=True)
        for key in "23":
            run.fail("Coder", key)
        self.assertEqual(run.waiting_for(), [("Gate", "review")])
