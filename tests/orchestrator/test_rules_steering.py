"""What a person can do to a workflow, what it may spend, and how it ends."""

import unittest

from holt.blackboard.records import Artefact
from holt.config.model import Agent
from holt.errors import OUTAGE_DELAYS
from tests.orchestrator.branches import WithBranches
from tests.orchestrator.simulation import coder, gate, team

HOST = "orchestrator"
DOUBT = {"ask": True, "doubts": [{"path": "a.py", "start": 1, "end": 3, "text": "odd"}]}


def started(*agents, **settings):
    return WithBranches(team(coder(), gate(), *agents, **settings))


def stalemate(*agents):
    run = started(*agents)
    for change in (True, False):
        run.do("Coder", change=change)
        run.do("Gate", payload="no")
    return run


def post(run, **fields):
    artefact = Artefact(**{"type": "Note", "source_artefacts": ["goal"], **fields})
    run.artefacts[artefact.id] = artefact
    run.send({"kind": "posted", "artefact": artefact.as_dict()})


class Ending(unittest.TestCase):
    def delivering(self, *agents):
        run = started(*agents)
        run.settle(only=["Coder", "Gate"])
        return run

    def test_it_cannot_be_cancelled_during_delivery(self):
        run = self.delivering()
        run.request("cancel")
        self.assertEqual((run.state, run.waiting_for()), ("running", [(HOST, "deliver")]))
        run.settle()
        run.request("cancel")
        self.assertEqual(run.refusal, "it has already ended as succeeded")

    def test_work_that_comes_during_delivery_is_gated_and_delivered_too(self):
        for is_done_first in (False, True):
            run = self.delivering(coder("Late", bids={"Note": "exclusive"}))
            delivery = run.carry_out(run.job(HOST))
            post(run, source_artefacts=[run.stored.candidate.tip_ids[0]])
            if is_done_first:
                run.settle(only=["Late", "Gate"])
            run.send(delivery)
            self.assertEqual(run.state, "running")
            run.settle()
            self.assertEqual(
                (run.state, len(run.changes(run.stored.workflow.commit))), ("succeeded", 2)
            )

    def test_a_candidate_that_its_gates_did_not_approve_is_never_delivered(self):
        run = started()
        run.write("Coder", uncommitted=True)
        run.review("Gate")
        run.review("Gate", "no")
        run.request("cancel")
        run.request("resume")
        run.review("Gate", "no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])
        self.assertNotIn("deliver", [it.kind for it in run.stored.jobs.values()])

    def test_a_revision_that_undoes_it_all_leaves_no_branch(self):
        (run := started()).settle()
        run.request("revise")
        run.do("Coder", differs_from_base=False)
        run.settle()
        self.assertEqual(
            (run.stored.workflow.reason, run.stored.workflow.branch), ("no file was changed", None)
        )

    def test_only_a_result_is_revised_and_only_what_has_ended_is_discarded(self):
        run = started()
        for action in ("revise", "discard", "resume"):
            run.request(action)
            self.assertIn("its state is running", run.refusal)
        run.settle()
        run.request("discard")
        self.assertEqual(
            (run.stored.workflow.phase, run.stored.workflow.branch), ("discarded", None)
        )

    def test_phases_follow_the_running_job(self):
        run, seen = started(), []
        for role in ("Coder", "Gate"):
            seen.append(run.stored.workflow.phase)
            run.send(run.report(run.job(role), "job_started", pup="pup"))
            seen.append(run.stored.workflow.phase)
            run.do(role)
        self.assertEqual(
            [*seen, run.stored.workflow.phase],
            ["queued", "working", "queued", "reviewing", "working"],
        )


class Spending(unittest.TestCase):
    def test_each_attempt_is_billed_once_however_often_and_late_it_reports(self):
        run = started()
        lost = run.report(run.job("Coder"), "job_interrupted", cost_usd=1)
        run.send(lost)
        done = run.carry_out(run.job("Coder"), cost_usd=2)
        for report in (lost, done, done, lost):
            run.send(report)
        self.assertEqual(
            (run.stored.workflow.cost_usd, next(iter(run.stored.jobs.values())).cost_usd), (3, 3)
        )

    def test_models_that_start_together_share_what_is_left(self):
        run = started(*(gate(name, review_stage=1) for name in "AB"), budget_usd=10)
        run.do("Coder", cost_usd=4)
        self.assertEqual(run.job("Gate").budget_usd, 6)
        run.do("Gate")
        self.assertEqual([it.budget_usd for it in run.open_jobs()], [3, 3])

    def test_more_budget_counts_from_what_was_really_spent(self):
        run = started(budget_usd=1)
        run.do("Coder", cost_usd=3)
        run.request("resume")
        self.assertIn("it has spent $3 of its budget of $1", run.refusal)
        run.request("resume", usd=2)
        self.assertEqual((run.stored.workflow.budget_usd, run.job("Gate").budget_usd), (5, 2))

    def test_time_runs_only_while_a_job_does(self):
        run = started(budget_minutes=1)
        run.now_ms += 3_600_000
        run.send(run.report(run.job("Coder"), "job_started", pup="pup"))
        run.do("Coder", seconds=90)
        self.assertEqual(run.stored.workflow.reason, "it has used its time budget of 1m")
        run.request("resume", minutes=1)
        self.assertAlmostEqual(run.job("Gate").budget_seconds, 60)

    def test_no_limit_stays_none(self):
        run = started(budget_usd=0, budget_minutes=0)
        run.request("resume", usd=1, minutes=1)
        run.do("Coder", cost_usd=100)
        self.assertEqual((run.job("Gate").budget_usd, run.job("Gate").budget_seconds), (None, None))

    def test_a_usage_limit_ends_at_the_stated_time_or_on_resume(self):
        for by_hand in (False, True):
            run = started()
            limited = {
                "failure": {"reason": "429"},
                "status": "limited",
                "details": {"resume_at_ms": 60_000},
            }
            run.send(run.report(run.job("Coder"), **limited))
            self.assertEqual(
                (run.stored.workflow.phase, run.job(HOST).not_before_ms), ("paused", 60_000)
            )
            run.request("resume") if by_hand else run.do(HOST)
            self.assertEqual((run.state, run.waiting_for()), ("running", [("Coder", "exclusive")]))

    def test_an_outage_is_retried_ever_later_and_then_waits(self):
        run = started()
        for delay in OUTAGE_DELAYS:
            run.send(run.report(run.job("Coder"), "job_interrupted", outage="no engine"))
            self.assertEqual(run.job("Coder").not_before_ms, run.now_ms + 1000 * delay)
        run.send(run.report(run.job("Coder"), "job_interrupted", outage="no engine"))
        self.assertEqual((run.state, run.stored.workflow.reason), ("waiting", "no engine"))

    def test_only_crashes_use_up_a_jobs_attempts(self):
        run = started()
        for crashed in (False,) * 5 + (True,) * 3:
            run.send(run.report(run.job("Coder"), "job_interrupted", crashed=crashed))
        run.send(run.report(run.job("Coder"), "job_interrupted", crashed=True))
        self.assertEqual(
            run.stored.workflow.reason, "Coder failed: its job was lost to a crash 4 times"
        )


class Overruling(unittest.TestCase):
    def test_a_flake_costs_one_rework_that_changes_nothing(self):
        run = started()
        run.do("Coder")
        run.do("Gate", payload="no")
        run.do("Coder", change=False)
        run.settle()
        self.assertEqual(run.state, "succeeded")

    def test_resume_asks_the_gate_and_only_then_the_writer_with_the_hint(self):
        run = stalemate()
        self.assertEqual(
            (run.stored.workflow.phase, run.stored.workflow.reason),
            ("stuck", "rejected by Gate (done), and Coder changed nothing: done"),
        )
        run.request("resume", text="a hint", allowed=["/ci"])
        run.do("Gate", payload="no")
        job = run.job("Coder")
        self.assertIn(
            "a hint\n\nYou may change these paths after all: /ci",
            [run.artefacts[it].payload for it in job.context_ids],
        )
        self.assertEqual(job.allowed, ["/ci"])

    def test_resume_does_not_pay_a_model_to_repeat_its_rejection(self):
        run = started(gate("Model", review_stage=1), max_review_iterations=1)
        for _ in range(2):
            run.settle(only=["Coder", "Gate"])
            run.do("Model", payload="no")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_waiver_passes_one_gate_and_the_later_ones_still_run(self):
        run = stalemate(gate("Model", review_stage=1))
        run.request("waive", gate="Model")
        self.assertEqual(run.refusal, "it was stopped by Gate")
        run.request("waive", gate="Gate", text="flaky")
        self.assertEqual(run.waiting_for(), [("Model", "review")])
        (waiver,) = [job for job, review in run.stored.verdicts() if review.approves]
        self.assertEqual(waiver.details, {"waived_by": "Me", "waiver_reason": "flaky"})
        run.request("waive", gate="Gate")
        self.assertEqual(run.refusal, "its state is running, not waiting or failed")

    def test_each_gate_that_rejected_needs_its_own_waiver(self):
        run = started(gate("Lint"), max_review_iterations=1)
        for _ in range(2):
            run.do("Coder")
            run.do("Gate", payload="no")
            run.do("Lint", payload="no")
        run.request("waive", gate="Gate")
        self.assertEqual(
            (run.state, run.stored.workflow.reason), ("waiting", "rejected by Lint (done)")
        )
        run.request("waive", gate="Lint")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_gate_can_be_waived_after_the_rework_broke_down_or_the_gate_did(self):
        for broken in ("Coder", "Gate"):
            run = started()
            run.do("Coder")
            if broken == "Coder":
                run.do("Gate", payload="no")
            run.send(run.report(run.job(broken), failure={"reason": "it broke"}))
            run.request("waive", gate="Gate")
            self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_reloading_has_the_new_gates_judge_the_work(self):
        run = stalemate()
        run.reload(team(coder("Renamed"), gate("New")))
        run.request("resume", reload=True)
        self.assertEqual(run.waiting_for(), [("New", "review")])

    def test_reloading_is_refused_if_the_writer_is_gone(self):
        run = started()
        run.request("cancel")
        run.reload(team(coder("Renamed")))
        run.request("resume", reload=True)
        self.assertEqual(
            (run.state, run.refusal),
            ("cancelled", "the present team has no Coder, whose work is unfinished"),
        )

    def test_a_changed_gates_approval_does_not_outlast_a_reload(self):
        run = started(gate("Model", review_stage=1))
        run.settle(only=["Coder", "Gate", "Model"])
        run.send(run.report(run.job(HOST), failure={"reason": "the disk is full"}))
        run.reload(team(coder(), gate(command=["stricter"]), gate("Model", review_stage=1)))
        run.request("resume", reload=True)
        run.do("Gate")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])


class Questions(unittest.TestCase):
    def doubting(self, *agents, details=DOUBT):
        run = started(*agents)
        run.do("Coder")
        run.do("Gate", details=details)
        return run

    def decide(self, run, action):
        run.request(action, question_id=run.stored.open_questions()[0][1].id)

    def test_a_doubt_goes_to_the_reviewer_and_last_to_a_person(self):
        run = self.doubting(gate("Model", review_stage=1))
        self.assertEqual(run.job("Model").doubts, [{**DOUBT["doubts"][0], "gate": "Gate"}])
        run.do("Model")
        self.assertEqual(run.stored.workflow.reason, "Gate has doubts about a.py:1-3")
        self.decide(run, "answer")
        self.assertEqual(run.refusal, "it takes approve or reject")
        self.decide(run, "reject")
        self.assertEqual(
            run.artefacts[run.job("Coder").feedback_ids[0]].payload, "so\n\n(rejected by Me)"
        )

    def test_a_doubt_that_is_only_recorded_stops_nothing(self):
        self.assertEqual(
            self.doubting(details={**DOUBT, "ask": False}).waiting_for(), [(HOST, "deliver")]
        )

    def test_a_human_gate_settles_the_doubts_that_it_was_shown(self):
        run = self.doubting(gate("Lead", review_stage=2))
        asking = {
            "type": "ApprovalRequest",
            "structural_type": "Question",
            "payload": "?",
            "summary": "?",
        }
        run.do("Lead", result=asking)
        self.decide(run, "approve")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_landing_asks_again_only_about_new_doubts(self):
        new = {"ask": True, "doubts": [{"path": "b.py", "text": "odd"}]}
        for details, phase in ((DOUBT, "landed"), (new, "asking")):
            run = self.doubting()
            self.decide(run, "approve")
            run.settle()
            run.commit_on_main("user")
            run.request("land")
            run.do(HOST)
            run.do("Gate", details=details)
            run.settle()
            self.assertEqual(run.stored.workflow.phase, phase)

    def test_an_answer_runs_the_asker_again_and_so_does_a_posted_one(self):
        for is_posted in (False, True):
            run = WithBranches(team(Agent(name="Asker", bids={"GoalDefined": "claim"})))
            run.do(
                "Asker",
                result={
                    "type": "Query",
                    "structural_type": "Question",
                    "payload": "Which?",
                    "summary": "s",
                },
            )
            self.assertEqual(run.stored.workflow.reason, "Asker asks: Which?")
            ((_, question),) = run.stored.open_questions()
            if is_posted:
                post(run, structural_type="Answer", payload="so", source_artefacts=[question.id])
            else:
                self.decide(run, "answer")
            self.assertEqual(
                [run.artefacts[it].payload for it in run.job("Asker").context_ids[-2:]],
                ["Which?", "so"],
            )
            run.request("answer", question_id=question.id)
            self.assertEqual(run.refusal, "it is not open any more")
