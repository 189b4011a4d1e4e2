"""Which gates see which tree, where a rejection goes, and what a person is asked."""

import unittest

from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import HOST, LEAD
from tests.orchestrator.test_rules_steering import DOUBT, post, started

SCRIPT = gate(bids={}, bid_script=["x"])
PAIR = [coder(name, bids={"GoalDefined": "claim"}) for name in "AB"]


class Reviews(unittest.TestCase):
    def test_a_reviewer_of_plans_reviews_its_own(self):
        run = Simulation(team(coder(bids={"GoalDefined": "exclusive", "Plan": "review"})))
        run.write("Coder", "Plan")
        self.assertEqual(run.waiting_for(), [("Coder", "review")])

    def test_every_gate_sees_a_new_version_even_of_a_tree_that_it_passed(self):
        run = started(gate("Lint"))
        run.settle(only=["Coder", "Lint"])
        run.do("Gate", payload="no")
        run.do("Coder", change=False)
        self.assertEqual(run.waiting_for(), [("Gate", "review"), ("Lint", "review")])

    def test_a_rejected_revision_goes_back_itself_and_not_the_result_before_it(self):
        (run := started()).settle()
        run.request("revise")
        run.do("Coder")
        run.do("Gate", payload="no")
        self.assertEqual(run.stored.nodes[run.job("Coder").target_id].version, 2)

    def test_a_reworked_terminal_that_no_gate_rejected_gets_no_claim(self):
        run = Simulation(team(coder(), Agent(name="Bidder", bid_script=["x"])))
        run.bid("Bidder", "ignore")
        run.send({**run.result(run.job("Coder"), "Done", "Terminal"), "objection": "protected"})
        run.send(run.result(run.job("Coder"), "Done", "Terminal"))
        self.assertEqual(run.state, "succeeded")


class People(unittest.TestCase):
    def test_they_are_asked_at_once_unless_a_writer_left_work_on_top_of_its_commit(self):
        cases = (
            ("CodeCommit", {}),
            ("Patch", {"payload_commit": "earlier"}),
            ("CodeCommit", {"payload_commit": "earlier", "writer": False}),
        )
        for kind, facts in cases:
            run = Simulation(team(coder(), gate("Lead", review_stage=2, bids={kind: "review"})))
            run.send({**run.result(run.job("Coder"), kind, writes=True), **facts})
            self.assertEqual(run.stored.nodes[run.job("Lead").target_id].role, "Coder")

    def test_an_exclusive_bidder_waits_for_them_too(self):
        run = Simulation(team(coder(), LEAD, Agent(name="Next", bids={"CodeCommit": "exclusive"})))
        run.write("Coder", uncommitted=True)
        self.assertEqual(run.waiting_for(), [("Lead", "review")])

    def test_their_rejection_of_the_candidate_is_one_rework(self):
        run = Simulation(team(coder(), LEAD))
        run.write("Coder", uncommitted=True)
        run.ask("Lead")
        run.reply("reject")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_they_may_gate_an_artefact_called_tasks_that_is_no_graph(self):
        run = Simulation(team(coder(), gate("Lead", review_stage=2, bids={"Tasks": "review"})))
        run.write("Coder", "Tasks")
        run.ask("Lead")
        run.reply("approve")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_reply_goes_to_the_question_that_it_names(self):
        run = Simulation(team(*PAIR))
        for role in "AB":
            run.ask(role, "Query")
        run.request("answer", question_id=run.newest("Query").id)
        self.assertEqual(run.waiting_for(), [("B", "claim")])

    def test_only_a_posted_answer_that_cites_the_question_answers_it(self):
        run = started()
        run.ask("Coder", "Query")
        post(run, structural_type="Answer")
        post(run, source_artefacts=[run.newest("Query").id])
        self.assertEqual(run.stored.workflow.phase, "asking")


class Doubts(unittest.TestCase):
    def question(self, doubts):
        run = started()
        run.do("Coder")
        run.do("Gate", details={"ask": True, "doubts": doubts})
        return "".join(run.payloads(it.id for _, it in run.stored.open_questions())).splitlines()

    def test_the_question_lists_each_with_its_lines(self):
        places = ({}, {"start": 2}, {"end": 2}, {"start": 2, "end": 2}, {"start": 2, "end": 4})
        first, *rest = self.question([{"path": "a", "text": "odd", **it} for it in places])
        self.assertRegex(first, r"^Approve commit \w+\? It passed, but Gate has doubts:$")
        self.assertEqual(rest, [f"  {it}: odd" for it in ("a", "a:2", "a", "a:2", "a:2-4")])

    def test_beyond_thirty_they_are_only_counted(self):
        lines = self.question(DOUBT["doubts"] * 32)
        self.assertEqual((len(lines), lines[-1]), (32, "  and 2 more"))

    def test_with_none_nobody_is_asked(self):
        self.assertEqual(self.question([]), [])

    def test_those_about_a_plan_reach_its_next_reviewer(self):
        plans = {"Plan": "review"}
        run = Simulation(team(coder(), gate(bids=plans), gate("Model", bids=plans, review_stage=1)))
        run.write("Coder", "Plan")
        run.send({**run.result(run.job("Gate"), "Review", "Review", "{}"), "details": DOUBT})
        self.assertEqual(len(run.job("Model").doubts), 1)


class Candidates(unittest.TestCase):
    def test_a_tree_that_every_gate_has_passed_is_not_offered_again(self):
        (run := started()).settle()
        self.assertEqual(run.newest("CodeCommit").role, "Coder")
        self.assertEqual(run.stored.workflow.branch, "holt/goal")

    def test_approving_a_plan_does_not_pass_its_tree_as_code(self):
        run = Simulation(team(coder(), gate(bids={"Plan": "review", "CodeCommit": "review"})))
        run.write("Coder", "Plan")
        run.review("Gate")
        self.assertEqual(run.job("Gate").target_id, run.stored.candidate.artefact_id)

    def test_a_reviewer_of_plans_is_not_made_to_review_the_code(self):
        run = Simulation(team(coder(), gate(), gate("Editor", bids={"Plan": "review"})))
        run.write("Coder", "Plan")
        run.review("Editor")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_a_gate_is_asked_once_even_if_its_report_names_no_tree(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Note")
        run.send({**run.result(run.job("Gate"), "Review", "Review", "{}"), "tree": ""})
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_merged_tree_has_its_doubts_put_to_a_person(self):
        run = Simulation(team(*PAIR, gate()))
        for role in "AB":
            run.write(role, "Note")
        run.host()
        run.send({**run.result(run.job("Gate"), "Review", "Review", "{}"), "details": DOUBT})
        self.assertEqual(run.stored.workflow.phase, "asking")

    def test_a_rework_of_a_merge_starts_on_it_and_replaces_its_earlier_version(self):
        run = Simulation(team(*PAIR, gate()))
        for role in "AB":
            run.write(role, role)
        run.host()
        merged = run.job("Gate").start
        run.review("Gate", "no")
        self.assertEqual(run.job("B").start, merged)
        run.write("B", "B")
        self.assertEqual(run.job(HOST).tips, [run.newest(it).commit for it in "AB"])

    def test_whoever_reworked_last_wrote_last_and_gets_the_rejected_merge(self):
        run = Simulation(team(*PAIR, gate()))
        run.write("A", uncommitted=True)
        run.write("B", "Note")
        run.review("Gate", "no")
        run.write("A")
        run.review("Gate")
        run.host()
        run.review("Gate", "no")
        self.assertEqual(run.waiting_for(), [("A", "exclusive")])

    def test_work_that_another_built_on_needs_no_merge(self):
        run = Simulation(team(coder(), coder("Next", bids={"Plan": "exclusive"})))
        run.write("Coder", "Plan")
        run.write("Next")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_writer_that_changed_nothing_adds_nothing_to_merge(self):
        for facts in ({}, {"commit": ""}):
            run = Simulation(team(*PAIR))
            run.write("A")
            run.send({**run.result(run.job("B"), "Note"), **facts})
            self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_failure_during_delivery_fails_the_workflow(self):
        run = started(coder("Late", bids={"Note": "exclusive"}))
        run.settle(only=["Coder", "Gate"])
        post(run)
        run.break_down("Late")
        run.do(HOST)
        self.assertEqual(run.state, "failed")

    def test_work_that_is_open_at_delivery_keeps_the_workflow_running(self):
        run = started(Agent(name="Reader", bids={"Note": "claim"}))
        run.settle(only=["Coder", "Gate"])
        post(run)
        self.assertEqual(run.stored.workflow.phase, "working")
        run.do(HOST)
        self.assertEqual((run.state, run.waiting_for()), ("running", [("Reader", "claim")]))


class BidScripts(unittest.TestCase):
    def begun(self, *agents):
        run = Simulation(team(coder(), SCRIPT, *agents))
        run.bid("Gate", "ignore")
        return run

    def test_one_sees_the_commit_that_it_bids_on_and_is_not_yet_work(self):
        run = self.begun()
        run.write("Coder")
        run.start("Gate")
        self.assertEqual(
            (run.job("Gate").start, run.stored.workflow.phase),
            (run.newest("CodeCommit").commit, "queued"),
        )

    def test_one_that_passed_over_another_type_is_asked_about_the_code(self):
        run = self.begun()
        report = run.result(run.job("Coder"), "Patch", writes=True)
        run.send({**report, "payload_commit": report["commit"]})
        run.bid("Gate", "ignore")
        self.assertEqual(run.waiting_for(), [("Gate", "bid")])

    def test_one_that_passed_over_another_tree_is_asked_about_the_last(self):
        run = self.begun(coder("Next", bids={"CodeCommit": "exclusive"}))
        run.write("Coder")
        run.bid("Gate", "ignore")
        run.write("Next", "Done", structural_type="Terminal")
        self.assertEqual(run.waiting_for(), [("Gate", "bid")])

    def test_one_that_rejected_an_earlier_tree_must_pass_the_last(self):
        run = self.begun()
        run.write("Coder")
        run.bid("Gate", "review")
        run.review("Gate", "no")
        run.write("Coder")
        run.bid("Gate", "ignore")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_one_that_rejected_this_tree_in_a_readers_name_is_asked_again(self):
        run = self.begun(Agent(name="Reader", bids={"Plan": "exclusive"}))
        run.write("Coder", "Plan")
        run.bid("Gate", "ignore")
        run.write("Reader")
        run.bid("Gate", "review")
        run.review("Gate", "no")
        run.write("Reader")
        run.bid("Gate", "ignore")
        self.assertEqual(run.waiting_for(), [("Gate", "bid")])
