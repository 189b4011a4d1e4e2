"""What the rules leave on record for `status`, `hoard` and receipts: who, when, why and of what."""

import unittest

from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, gate, team, tree_of
from tests.orchestrator.test_rules_children import HOST, LEAD
from tests.orchestrator.test_rules_steering import DOUBT, stalemate, started


def signature(node):
    return node.role, node.job_id, node.summary


class Times(unittest.TestCase):
    def test_records_carry_the_time_of_their_step(self):
        run = started()
        run.now_ms = 99
        run.do("Coder")
        review, work = run.job("Gate"), run.newest("CodeCommit")
        run.settle()
        self.assertEqual((run.artefacts[work.id].created_at_ms, review.queued_ms), (100, 100))
        self.assertEqual((run.now(review).ended_ms, run.stored.workflow.ended_at_ms), (101, 102))

    def test_a_reopened_workflow_has_no_end(self):
        run = started()
        run.request("cancel")
        run.request("resume")
        self.assertIsNone(run.stored.workflow.ended_at_ms)


class Claims(unittest.TestCase):
    def test_a_claims_status_follows_its_phases(self):
        bidders = [Agent(name=it, bids={"Goal*": it}) for it in ("review", "claim", "exclusive")]
        run, seen = Simulation(team(*bidders)), []
        for role in ("review", "claim", "exclusive"):
            seen.append(run.claim_of(run.job(role)).status)
            run.review(role)
        self.assertEqual(seen, ["pending_review", "pending_parallel", "pending_exclusive"])

    def test_a_claim_says_why_it_ended_until_it_is_taken_up_again(self):
        run = started()
        run.do("Coder")
        first = run.job("Gate")
        run.do("Gate", payload="no")
        run.do("Coder")
        second = run.job("Gate")
        run.request("cancel")
        self.assertEqual(run.claim_of(second).termination_reason, "cancelled by Me")
        run.request("resume")
        self.assertEqual(
            [run.claim_of(it).termination_reason for it in (first, second)],
            ["rejected by Gate", ""],
        )

    def test_the_last_rejection_names_the_gate_and_the_limit(self):
        run = started(max_review_iterations=1)
        for _ in range(2):
            run.do("Coder")
            run.do("Gate", payload="no")
        reason = "Gate still rejected Coder's CodeCommit at version 2; max_review_iterations is 1"
        self.assertEqual(run.stored.workflow.reason, reason)
        self.assertEqual(run.newest("MaxIterationsExceeded").summary, reason)

    def test_the_candidate_is_recorded_as_the_merged_commit(self):
        run = Simulation(team(*(coder(name, bids={"Goal*": "claim"}) for name in "AB"), gate()))
        run.write("A", "Note")
        run.write("B", "Note")
        run.host()
        node, merged = run.newest("CodeCommit"), run.job("Gate").start
        self.assertEqual(
            (node.commit, node.payload_commit, node.tree, node.differs_from_base),
            (merged, merged, tree_of(merged), True),
        )
        self.assertIn("all accepted work", node.summary)


class Failures(unittest.TestCase):
    def test_a_breakdown_is_signed_by_its_job(self):
        run = started()
        job = run.job("Coder")
        run.break_down("Coder")
        self.assertEqual(
            signature(run.newest("ToolExecutionFailure")), ("Coder", job.id, "it broke")
        )

    def test_a_failed_bid_script_is_no_rejection(self):
        run = Simulation(team(coder(bids={}, bid_script=["x"])))
        job = run.job("Coder")
        run.break_down("Coder")
        self.assertEqual(run.stored.workflow.reason, "Coder's bid script failed: it broke")
        self.assertEqual(run.claim_of(job).termination_reason, "a bid script failed")

    def test_a_failed_merge_and_a_failed_delivery_are_told_apart(self):
        for writers, kind in (("AB", "MergeFailed"), ("A", "DeliveryFailed")):
            run = Simulation(team(*(coder(name, bids={"Goal*": "claim"}) for name in writers)))
            for name in writers:
                run.write(name)
            run.break_down(HOST)
            self.assertEqual(run.newest(kind).summary, "it broke")

    def test_a_lost_job_cites_its_target_or_else_the_goal(self):
        for role in ("Gate", HOST):
            run = started()
            run.settle(only={"Coder", "Gate"} - {role})
            for _ in range(4):
                run.send(run.report(run.job(role), "job_interrupted", crashed=True))
            source = run.newest("CodeCommit").id if role == "Gate" else "goal"
            self.assertEqual(run.newest("JobLost").sources, [source])

    def test_a_report_with_neither_result_nor_failure_is_malformed(self):
        run = started()
        with self.assertRaisesRegex(ValueError, "neither a result nor a failure"):
            run.send(run.report(run.job("Coder")))


class People(unittest.TestCase):
    def test_a_question_and_its_answer_are_signed(self):
        run = started()
        job = run.job("Coder")
        run.ask("Coder", "Query")
        question = run.newest("Query")
        self.assertEqual(signature(question), ("Coder", job.id, "Well?"))
        self.assertEqual(
            (run.now(job).result_id, question.commit, question.tree), (question.id, "", "")
        )
        run.reply("approve")
        self.assertEqual(run.refusal, "it takes an answer")
        run.reply("answer")
        self.assertEqual(signature(run.newest("Answer")), ("user", "", "answered by Me"))

    def test_a_question_with_no_payload_is_its_summary(self):
        run = started()
        run.send(run.result(run.job("Coder"), "Query", "Question"))
        self.assertEqual(run.payloads([run.newest("Query").id]), ["done"])
        self.assertEqual(run.stored.workflow.reason, "Coder asks: done")

    def test_a_verdict_is_on_the_commit_that_the_question_showed(self):
        run = started(LEAD)
        run.settle(only=["Coder", "Gate"])
        job = run.job("Lead")
        run.ask("Lead")
        self.assertEqual(run.stored.workflow.reason, "Lead asks for approval")
        run.reply("approve")
        review = run.newest("Review")
        self.assertEqual(signature(review), ("Lead", job.id, "approved by Me"))
        self.assertEqual(
            (review.commit, review.sources, run.now(job).reason),
            (job.start, [job.target_id, run.newest("ApprovalRequest").id], ""),
        )

    def test_doubts_are_asked_in_the_gates_name_and_settled_in_the_users(self):
        run = started()
        run.do("Coder")
        run.do("Gate", details=DOUBT)
        ((job, question),) = run.stored.open_questions()
        self.assertEqual(signature(question), ("Gate", job.id, "Gate has doubts about a.py:1-3"))
        self.assertEqual(
            (question.commit, job.result_id), (run.stored.candidate.commit, question.id)
        )
        run.reply("approve")
        self.assertEqual(run.newest("Review").role, "user")

    def test_a_waiver_is_the_gates_approval_and_leaves_its_rejection_on_record(self):
        run = stalemate()
        rejection = run.stored.jobs[run.newest("Review").job_id]
        run.request("waive", gate="Gate", text="flaky")
        waiver = run.stored.jobs[run.now(rejection).replaced_by]
        self.assertEqual(
            signature(run.newest("Review")), ("Gate", waiver.id, "waived by Me: flaky")
        )
        self.assertEqual(
            (waiver.claim_id, waiver.ended_ms, run.now(rejection).state),
            (rejection.claim_id, run.now_ms, "done"),
        )

    def test_a_waiver_names_the_commit_that_the_gate_saw_or_was_to_see(self):
        for has_seen in (True, False):
            run = Simulation(team(coder(), gate()))
            run.write("Coder", uncommitted=has_seen)
            commit = run.job("Gate").start
            run.ask("Gate") if has_seen else run.pause("Gate")
            run.request("waive", gate="Gate")
            self.assertEqual(run.newest("Review").commit, commit)

    def test_hints_and_revisions_are_the_users(self):
        run = started()
        run.request("cancel")
        run.request("resume")
        run.settle()
        run.request("revise")
        self.assertEqual(
            [(it.role, it.summary) for it in map(run.newest, ("Hint", "Review"))],
            [("user", "a hint from Me"), ("user", "revision asked for by Me")],
        )
