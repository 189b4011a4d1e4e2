"""What `resume`, `waive`, `--reload` and `revise` take up again, and what they leave alone."""

import unittest

from holt.config.model import Agent
from holt.orchestrator.rules import stops
from tests.orchestrator.branches import WithBranches
from tests.orchestrator.simulation import BASE, Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import HOST
from tests.orchestrator.test_rules_steering import started

MODEL = gate("Model", review_stage=1)
PAIR = [coder(name, bids={"GoalDefined": "claim"}) for name in "AB"]


def reworking(*agents):
    run = started(*agents)
    run.do("Coder")
    run.do("Gate", payload="no")
    return run


class Resuming(unittest.TestCase):
    def test_more_budget_does_not_reopen_a_result(self):
        (run := started()).settle()
        run.request("resume", usd=1)
        self.assertIn("its state is succeeded", run.refusal)

    def test_a_refusal_says_what_the_workflow_waits_for(self):
        run = started()
        run.post("next", base=None, after=["goal"])
        run.request("cancel")
        run.request("resume", workflow_id="next")
        self.assertIn("waiting, since it comes after goal", run.refusal)

    def test_there_is_a_hint_only_if_there_is_something_to_say_and_paths_add_up(self):
        run = started()
        for allowed in ([], ["/a"], ["/b"]):
            run.request("cancel")
            run.request("resume", text="", allowed=allowed)
        job = run.job("Coder")
        self.assertEqual(
            run.payloads(job.context_ids),
            [f"You may change these paths after all: {it}" for it in ("/a", "/b")],
        )
        self.assertEqual(job.allowed, ["/a", "/b"])

    def test_work_that_is_done_does_not_run_again(self):
        run = Simulation(team(*PAIR))
        run.write("A")
        run.break_down("B")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("B", "claim")])

    def test_a_bid_script_that_fell_back_does_not_run_again(self):
        run = Simulation(team(coder(bid_script=["x"])))
        run.break_down("Coder")
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_model_that_broke_down_is_asked_again(self):
        run = started(MODEL)
        run.settle(only=["Coder", "Gate"])
        run.break_down("Model")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_a_model_that_rejected_the_goal_is_asked_again(self):
        run = started(gate("Model", review_stage=1, bids={"GoalDefined": "review"}))
        run.do("Model", payload="no")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_a_model_that_rejected_the_candidate_is_not(self):
        run = Simulation(team(coder(), MODEL, max_review_iterations=1))
        for _ in range(2):
            run.write("Coder", "Note")
            run.review("Model", "no")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_rework_that_a_model_asked_for_goes_on_under_its_own_claim(self):
        run = started(MODEL)
        run.settle(only=["Coder", "Gate"])
        run.do("Model", payload="no")
        rework = run.job("Coder")
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.job("Coder").claim_id, rework.claim_id)

    def test_a_script_is_asked_again_in_place_of_a_rework_that_broke_down(self):
        run = reworking()
        rework = run.job("Coder")
        run.break_down("Coder")
        run.request("resume")
        claim = run.claim_of(rework)
        self.assertEqual(
            (run.now(rework).state, claim.status, claim.termination_reason),
            ("failed", "terminated", "its gates are asked again"),
        )

    def test_two_stalemates_both_go_back_to_their_writers(self):
        run = Simulation(team(*PAIR, gate()))
        for role in "AB":
            for writes in (True, False):
                run.send(run.result(run.job(role), "CodeCommit", writes=writes))
                run.review("Gate", "no")
        run.request("resume")
        for _ in "AB":
            run.review("Gate", "no")
        self.assertEqual(run.waiting_for(), [("A", "exclusive"), ("B", "exclusive")])


class Waiving(unittest.TestCase):
    def test_neither_a_writer_nor_a_gate_at_work_stands_in_the_way(self):
        run = started()
        run.pause("Coder")
        run.request("waive", gate="Coder")
        self.assertEqual(run.refusal, "no gate stopped it")
        run.request("resume")
        run.do("Coder")
        self.assertEqual(stops.gates(run.stored), [])
        run.do("Gate", payload="no")
        self.assertEqual(stops.gates(run.stored), [])

    def test_a_gate_that_was_cancelled_does(self):
        run = started()
        run.do("Coder")
        run.request("cancel")
        self.assertEqual([it.role for it in stops.gates(run.stored)], ["Gate"])

    def test_a_gate_that_stopped_several_is_not_waived_for_all(self):
        run = Simulation(team(*PAIR, gate()))
        for role in "AB":
            run.write(role)
            run.pause("Gate")
        run.request("waive", gate="Gate")
        self.assertIn("Gate stopped several", run.refusal)

    def test_another_gate_that_broke_down_runs_again(self):
        run = started(gate("Lint"))
        run.do("Coder")
        for role in ("Gate", "Lint"):
            run.break_down(role)
        run.request("waive", gate="Gate")
        run.do("Lint")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_another_gate_that_is_paused_stays_so(self):
        run = started(gate("Lint"))
        run.do("Coder")
        for role in ("Gate", "Lint"):
            run.pause(role)
        run.request("waive", gate="Gate")
        self.assertEqual(run.stored.workflow.reason, "Lint stopped: it broke")

    def test_a_paused_rework_is_dropped_and_the_claim_goes_on(self):
        run = reworking(Agent(name="Next", bids={"CodeCommit": "claim"}))
        rework = run.job("Coder")
        run.pause("Coder")
        run.request("waive", gate="Gate")
        self.assertEqual(run.claim_of(rework).status, "terminated")
        self.assertEqual(run.claim_of(run.job("Next")).termination_reason, "")

    def test_the_rework_that_another_gate_asked_for_goes_on(self):
        gates = [gate(f"Gate{it}", bids={it: "review"}) for it in "AB"]
        run = Simulation(team(*PAIR, *gates))
        for role in "AB":
            run.write(role, role)
            run.review(f"Gate{role}", "no")
        rework = run.job("B")
        for role in "AB":
            run.break_down(role)
        run.request("waive", gate="GateA")
        self.assertEqual([it.claim_id for it in run.open_jobs()], [rework.claim_id])


class Reloading(unittest.TestCase):
    def reload(self, run, *agents):
        run.reload(team(*agents))
        run.request("resume", reload=True)

    def test_without_it_the_present_team_is_ignored(self):
        run = started()
        run.request("cancel")
        run.reload(team(coder("Renamed")))
        run.request("resume")
        run.do("Coder")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_a_workflow_that_is_not_stuck_keeps_its_team(self):
        run = started()
        run.reload(team(coder("Renamed")))
        run.request("resume", reload=True, usd=1)
        self.assertNotEqual(run.stored.workflow.config_digest, run.digest)

    def test_an_unchanged_team_is_not_asked_twice(self):
        run = started(MODEL)
        run.settle(only=["Coder", "Gate"])
        run.pause("Model")
        run.request("resume", reload=True)
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_it_is_refused_if_a_writer_of_an_open_claim_is_gone(self):
        for kept, gone in ((0, "B"), (1, "A")):
            run = Simulation(team(*PAIR))
            run.write("A")
            run.pause("B")
            self.reload(run, PAIR[kept])
            self.assertIn(f"the present team has no {gone}", run.refusal)

    def test_a_review_under_way_is_withdrawn_and_one_that_ended_is_left(self):
        run = started(gate("Lint"), gate("Slow"))
        run.do("Coder")
        jobs = run.open_jobs()
        run.do("Lint")
        run.pause("Gate")
        self.reload(run, coder(), gate("Lint"))
        self.assertEqual([run.now(it).state for it in jobs], ["cancelled", "done", "cancelled"])
        self.assertEqual(run.claim_of(jobs[0]).termination_reason, "the configuration was reloaded")

    def test_the_new_gate_alone_reviews_the_plan_that_was_under_review(self):
        for stop in (lambda run: run.request("cancel"), self.reject_to_the_limit):
            run = Simulation(team(coder(), gate(bids={"Plan": "review"}), max_review_iterations=1))
            run.write("Coder", "Plan")
            stop(run)
            self.reload(run, coder(), gate("New", bids={"Plan": "review"}))
            self.assertEqual(run.waiting_for(), [("New", "review")])

    def reject_to_the_limit(self, run):
        run.review("Gate", "no")
        run.write("Coder", "Plan")
        run.review("Gate", "no")

    def test_a_model_that_is_gone_has_no_say_on_the_plan_that_it_rejected(self):
        plans = {"Plan": "review"}
        run = Simulation(team(coder(), gate(bids=plans, review_stage=1), max_review_iterations=1))
        run.write("Coder", "Plan")
        self.reject_to_the_limit(run)
        self.reload(run, coder(), gate("New", bids=plans))
        self.assertEqual(run.waiting_for(), [("New", "review")])

    def test_bids_that_were_not_in_are_asked_of_the_new_team(self):
        run = Simulation(team(coder(bid_script=["x"])))
        run.request("cancel")
        self.reload(run, coder("New"))
        self.assertEqual(run.waiting_for(), [("New", "exclusive")])

    def test_a_writers_claim_goes_on_and_completes_in_a_larger_team(self):
        run = started()
        job = run.job("Coder")
        run.pause("Coder")
        self.reload(run, coder(), gate(), gate("New"))
        run.do("Coder")
        self.assertEqual(run.claim_of(job).status, "complete")

    def test_a_candidate_that_had_passed_is_offered_to_a_new_gate(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Note")
        run.review("Gate")
        run.break_down(HOST)
        self.reload(run, coder(), gate(), gate("New"))
        self.assertEqual(run.waiting_for(), [("New", "review")])

    def test_a_candidate_under_review_still_goes_back_to_its_writer(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Note")
        run.pause("Gate")
        self.reload(run, coder(), gate("New"))
        run.review("New", "no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_later_resume_copes_with_a_bidder_that_is_gone(self):
        run = WithBranches(team(coder(), MODEL, Agent(name="Bidder", bid_script=["x"])))
        run.bid("Bidder", "ignore")
        run.do("Coder")
        run.bid("Bidder", "ignore")
        run.do("Model", payload="no")
        run.pause("Coder")
        self.reload(run, coder(), MODEL)
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])


class Revising(unittest.TestCase):
    def test_it_goes_to_the_last_writer_and_starts_on_the_whole_result(self):
        run = Simulation(team(*PAIR, Agent(name="Reader", bids={"B": "claim"})))
        for role in ("A", "B", "Reader"):
            run.write(role, role)
        run.host()
        merged = run.job(HOST).start
        run.host()
        run.request("revise")
        self.assertEqual([(it.role, it.start) for it in run.open_jobs()], [("B", merged)])

    def test_with_no_writer_it_goes_to_the_last_maker_and_never_to_a_reviewer(self):
        for structure in ("Standard", "Terminal"):
            reader = Agent(name="Reader", bids={"GoalDefined": "claim"})
            run = Simulation(team(reader, gate(bids={"Note": "review"})))
            run.write("Reader", "Note", structural_type=structure)
            for _ in run.open_jobs():
                run.review("Gate")
            run.request("revise")
            self.assertEqual([(it.role, it.start) for it in run.open_jobs()], [("Reader", BASE)])

    def test_one_that_undoes_it_all_leaves_no_commit(self):
        (run := started()).settle()
        run.request("revise")
        run.do("Coder", differs_from_base=False)
        run.settle()
        self.assertIsNone(run.stored.workflow.commit)
