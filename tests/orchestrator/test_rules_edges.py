"""The rarer turns of the rules. Each was a guard that no other test missed when it was removed."""

import unittest

from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import WAS_RUNNING, Child, Group, WorkflowState
from holt.config.model import Agent
from holt.orchestrator.rules import stops
from holt.orchestrator.rules.imported import put_at_rest
from tests.orchestrator.branches import WithBranches
from tests.orchestrator.simulation import Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import Family, contest, graph
from tests.orchestrator.test_rules_queue import on_main, results
from tests.orchestrator.test_rules_steering import DOUBT, post, started

HOST, LEAD = "orchestrator", gate("Lead", review_stage=2)
BROKEN = {"failure": {"reason": "it broke"}}
LIMITED = {**BROKEN, "status": "limited"}
ASKING = {"type": "ApprovalRequest", "structural_type": "Question", "payload": "?", "summary": "?"}


class Claims(unittest.TestCase):
    def test_holts_own_objection_sends_work_back_before_any_gate_and_only_that_work(self):
        run = started()
        run.do("Coder", objection="it is protected")
        self.assertIn("review_rejected", dict(run.news))
        self.assertEqual(
            [run.artefacts[it].payload for it in run.job("Coder").feedback_ids], ["it is protected"]
        )
        run.do("Coder", objection="still")
        self.assertEqual(
            [run.artefacts[it].payload for it in run.job("Coder").feedback_ids], ["still"]
        )

    def test_a_gate_with_a_fixed_bid_reviews_its_own_work_too(self):
        run = Simulation(team(coder(bids={"GoalDefined": "exclusive", "CodeCommit": "review"})))
        run.write("Coder")
        self.assertEqual(run.waiting_for(), [("Coder", "review")])

    def test_a_failed_bid_script_falls_back_on_the_table_also_after_crashes(self):
        run = Simulation(team(coder(bid_script=["x"])))
        for _ in range(4):
            run.send(run.report(run.job("Coder"), "job_interrupted", crashed=True))
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_reviewing_a_goal_or_bidding_on_it_is_no_work(self):
        run = Simulation(team(gate(bids={}, bid_script=["x"])))
        run.bid("Gate", "review")
        run.review("Gate")
        self.assertEqual(run.state, "unclaimed")

    def test_nobody_builds_on_the_candidate_which_gets_the_doubts_so_far(self):
        takers = [Agent(name=it, bids={"CodeCommit": it}) for it in ("claim", "exclusive")]
        run = WithBranches(team(coder(), gate(), gate("Model", review_stage=1), *takers))
        run.send(run.result(run.job("Coder"), "Done", "Terminal", writes=True))
        run.send(
            {
                **run.result(run.job("Gate"), "Review", "Review", "{}"),
                "details": {**DOUBT, "ask": False},
            }
        )
        self.assertEqual(len(run.job("Model").doubts), 1)
        run.review("Model")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_rejected_candidate_is_not_delivered_when_the_rework_writes_nothing(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Done", structural_type="Terminal")
        run.review("Gate", "no")
        run.send({**run.result(run.job("Coder"), "Done", "Terminal"), "writer": False})
        self.assertEqual(
            (run.state, run.stored.workflow.reason),
            ("failed", "the gates did not approve the result"),
        )

    def test_a_bid_script_that_has_passed_over_this_very_commit_is_not_asked_again(self):
        for options, asked in (({}, (HOST, "deliver")), ({"uncommitted": True}, ("Gate", "bid"))):
            run = Simulation(team(coder(), gate(bids={}, bid_script=["x"])))
            run.bid("Gate", "ignore")
            run.write("Coder", **options)
            run.bid("Gate", "ignore")
            self.assertEqual(run.waiting_for(), [asked])

    def test_only_code_can_end_in_a_stalemate_and_no_limit_is_none(self):
        run = Simulation(
            team(coder(), gate(bids={"Plan": "review"}), max_review_iterations=0, max_jobs=0)
        )
        for _ in range(6):
            run.send(run.result(run.job("Coder"), "Plan"))
            run.review("Gate", "no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_repeated_or_late_report_changes_nothing(self):
        run = started()
        begun = run.report(run.job("Coder"), "job_started", pup="pup", refs=["r"])
        done = run.carry_out(run.job("Coder"))
        for message in (
            begun,
            {"kind": "pup_started", "pup": "pup"},
            {**begun, "job_id": "unknown"},
            begun,
        ):
            run.send(message)
        self.assertEqual(
            (run.news, run.job("Coder").refs, run.job("Coder").attempt), ([], ["r"], 1)
        )
        run.request("cancel")
        run.send(done)
        self.assertEqual((run.news, run.state), ([], "cancelled"))

    def test_a_new_pup_is_sent_the_queued_jobs(self):
        run = started()
        run.send({"kind": "pup_started", "pup": "new"})
        self.assertEqual([(it.role, it.attempt) for it in run.dispatched], [("Coder", 1)])

    def test_a_cancelled_workflow_stays_so_when_something_is_posted_to_it(self):
        run = started()
        run.do("Coder")
        run.request("cancel")
        post(run)
        self.assertEqual((run.state, run.open_jobs()), ("failed", []))

    def test_a_join_starts_on_all_its_branches_commits_unless_the_workflow_has_failed(self):
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["A", "B"]}
        writers = [coder(name, bids={"GoalDefined": "claim"}) for name in "ABC"]
        for breaks in (False, True):
            run = Simulation(team(*writers, Agent(name="Join", synchronize={"on": on})))
            run.send(run.report(run.job("C"), **BROKEN)) if breaks else run.write("C", "C")
            run.write("A", "A")
            run.write("B", "B")
            commits = [it.commit for it in run.stored.nodes.values() if it.type in ("A", "B")]
            self.assertEqual([it.tips for it in run.open_jobs()], [] if breaks else [commits])


class Results(unittest.TestCase):
    def test_a_failure_artefact_or_a_breakdown_is_kept_and_fails_the_workflow(self):
        gave_up = {
            "type": "GaveUp",
            "structural_type": "Failure",
            "payload": "p",
            "summary": "it broke",
        }
        for report, kind in (({"result": gave_up}, "GaveUp"), (BROKEN, "ToolExecutionFailure")):
            run = started()
            run.send(run.report(job := run.job("Coder"), **report))
            self.assertEqual(run.artefacts[run.stored.jobs[job.id].result_id].type, kind)
            self.assertEqual(run.stored.workflow.reason, "Coder failed: it broke")

    def test_a_rework_cannot_answer_with_an_approval_and_only_a_reviewer_approves(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Note", payload="{}")
        self.assertEqual([it for it in run.stored.nodes.values() if it.approves], [])
        run.review("Gate", "no")
        run.send(run.result(run.job("Coder"), "Review", "Review", "{}"))
        self.assertIn("it was asked for a new version", run.stored.workflow.reason)

    def test_a_goal_posted_with_no_base_takes_that_of_its_first_job(self):
        run = started()
        run.post("other", base=None)
        run.send({**run.result(run.job("Coder", "other"), "Note"), "base": "head"})
        self.assertEqual(run.states["other"].workflow.base, "head")

    def test_what_is_posted_counts_once_and_reopens_a_workflow_unless_it_is_terminal(self):
        (run := started(Agent(name="Reader", bids={"Note": "claim"}))).settle()
        post(run, structural_type="Terminal")
        self.assertEqual(run.state, "succeeded")
        for _ in range(2):
            post(run, id="note")
        self.assertEqual((run.state, run.waiting_for()), ("running", [("Reader", "claim")]))

    def test_a_posted_answer_approves_nothing(self):
        run = started()
        run.do("Coder")
        run.do("Gate", details=DOUBT)
        ((_, question),) = run.stored.open_questions()
        post(run, structural_type="Answer", source_artefacts=[question.id])
        run.request("resume")
        self.assertEqual(
            run.refusal, "its state is waiting for a reply, not failed, cancelled or paused"
        )


class Steering(unittest.TestCase):
    def test_a_persons_verdict_is_recorded_with_their_name_and_sends_work_back_once(self):
        run = started(LEAD)
        run.settle(only=["Coder", "Gate"])
        run.do("Lead", result=ASKING)
        ((job, question),) = run.stored.open_questions()
        run.request("reject", question_id=question.id)
        job = run.stored.jobs[job.id]
        self.assertEqual(
            (job.details["decided_by"], run.stored.nodes[job.result_id].role), ("Me", "Lead")
        )
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_gate_that_waits_can_be_waived_for_the_tree_that_it_saw(self):
        run = started(LEAD)
        run.settle(only=["Coder", "Gate"])
        run.do("Lead", result=ASKING)
        run.request("waive", gate="Gate")
        self.assertEqual(run.refusal, "it was stopped by Lead")
        run.request("waive", gate="Lead")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_waiver_of_a_bare_commit_does_not_cover_the_uncommitted_work(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", uncommitted=True)
        run.review("Gate", "no")
        run.send(run.report(run.job("Coder"), **LIMITED))
        run.request("waive", gate="Gate")
        self.assertEqual(run.job("Gate").start, run.stored.candidate.commit)

    def test_nothing_goes_on_without_a_budget(self):
        run = started(budget_usd=1)
        run.do("Coder")
        run.do("Gate", cost_usd=1)
        run.settle()
        run.request("revise")
        self.assertIn("add to it with --budget-usd", run.refusal)
        run.request("revise", usd=1)
        run.do("Coder")
        run.do("Gate", payload="no", cost_usd=1)
        run.request("waive", gate="Gate")
        self.assertIn("add to it with --budget-usd", run.refusal)

    def test_a_running_workflow_can_be_given_more_of_either_budget(self):
        run = started(budget_usd=1, budget_minutes=1)
        run.request("resume", usd=1)
        run.request("resume", minutes=2)
        self.assertEqual(
            (run.stored.workflow.budget_usd, run.stored.workflow.budget_minutes), (2, 3)
        )

    def test_a_revision_renews_the_limits_and_needs_something_that_an_agent_made(self):
        run = Simulation(team(Agent(name="Reader", bids={"GoalDefined": "claim"}), max_jobs=1))
        run.write("Reader", "Note")
        run.request("revise")
        self.assertEqual(run.waiting_for(), [("Reader", "exclusive")])
        run = Simulation(team(gate(bids={"Note": "review"})))
        run.request("revise")
        self.assertIn("only a result can be revised", run.refusal)

    def test_resume_runs_again_only_what_did_not_finish_and_a_script_before_a_writer(self):
        run = started(gate("Lint"))
        run.do("Coder")
        run.do("Lint")
        run.do("Gate", payload="no")
        run.send(run.report(run.job("Coder"), **BROKEN))
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_resume_leaves_a_paused_rework_or_a_models_rejection_to_the_writer(self):
        for gates, stop in (([gate()], LIMITED), ([gate(review_stage=1), gate("Lint")], BROKEN)):
            run = WithBranches(team(coder(), *gates))
            run.settle(only=["Coder", "Lint"])
            run.do("Gate", payload="no")
            run.send(run.report(run.job("Coder"), **stop))
            run.request("resume")
            self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_an_objection_is_named_while_it_stands_and_outlasts_a_reload(self):
        run = started(max_review_iterations=1)
        for text in ("first", "second"):
            run.do("Coder", objection=text)
        self.assertEqual([it.summary for it in stops.objections(run.stored)], ["second"])
        self.assertRegex(run.stored.workflow.reason, "is 1. second$")
        run.reload(team(coder(), gate("New")))
        run.request("resume", reload=True)
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_reload_keeps_a_writers_grant_and_replaces_a_waiting_gate(self):
        for stopped, then in (("Coder", ("Coder", "exclusive")), ("Gate", ("New", "review"))):
            run = started()
            run.settle(only={"Coder"} - {stopped} or ["nobody"])
            run.send(run.report(run.job(stopped), **LIMITED))
            run.reload(team(coder(), gate("New"), gate("Other", bids={"Plan": "review"})))
            run.request("resume", reload=True)
            self.assertEqual(run.waiting_for(), [then])
            run.settle()
            self.assertEqual(run.state, "succeeded")

    def test_a_reload_of_a_graph_reaches_the_whole_as_well_as_its_stuck_task(self):
        run = graph()
        run.send(run.report(run.job("Coder"), **LIMITED))
        run.reload(team(coder(), gate(), LEAD))
        run.request("resume", reload=True)
        run.settle(only=["Coder", "Gate", HOST])
        self.assertEqual(run.waiting_for(), [("Lead", "review")])
        run.request("revise", workflow_id=run.child("a"))
        self.assertIn("the whole is under review", run.refusal)


class Landing(unittest.TestCase):
    def queued(self, **options):
        run = results("b", **options)
        run.request("land", others=["b"])
        run.settle(only=[HOST])
        return run

    def test_only_the_head_is_tried_on_the_branch_itself(self):
        run = results("b")
        run.request("land", others=["b"])
        self.assertEqual(run.waiting_for(), [(HOST, "rebase")])

    def test_landing_again_does_nothing_unless_it_is_on_another_branch(self):
        (run := self.queued()).settle()
        run.request("land")
        self.assertEqual((run.refusal, run.open_jobs()), ("", []))
        run.branches["other"] = run.stored.workflow.base
        run.request("land", branch="other")
        run.settle()
        self.assertEqual(run.tree(run.branches["other"]), "tree+goal")

    def test_a_follower_is_not_tried_again_when_the_one_ahead_lands(self):
        run = self.queued()
        gating = run.job("Gate", "b").id
        run.settle("goal")
        self.assertEqual([it.id for it in run.open_jobs()], [gating])

    def test_a_try_that_is_dropped_has_its_jobs_stopped(self):
        run = self.queued()
        gating = run.job("Gate", "b").id
        run.request("cancel")
        self.assertEqual(
            (run.states["b"].jobs[gating].state, run.waiting_for()),
            ("cancelled", [(HOST, "rebase")]),
        )

    def test_one_that_waits_for_a_person_is_passed_and_then_lands_on_the_new_tip(self):
        run = self.queued()
        run.do("Gate", details=DOUBT)
        run.settle()
        self.assertEqual(on_main(run), ["b", "user"])
        run.request("approve", question_id=run.stored.open_questions()[0][1].id)
        run.settle()
        self.assertEqual(on_main(run), ["b", "goal", "user"])

    def test_a_question_about_a_try_that_is_dropped_is_withdrawn(self):
        run = self.queued()
        run.do("Gate", "b", details=DOUBT)
        run.settle("goal")
        self.assertEqual(
            (run.states["b"].open_questions(), run.waiting_for()), ([], [(HOST, "rebase")])
        )

    def test_new_work_takes_an_entry_out_of_the_queue_until_it_is_gated(self):
        run = self.queued(agents=[coder("Late", bids={"Note": "exclusive"})])
        post(run, source_artefacts=run.stored.candidate.tip_ids)
        self.assertEqual(
            (run.queues["main"], run.waiting_for("goal")), (["b"], [("Late", "exclusive")])
        )
        run.do("Late", change="late")
        run.settle()
        self.assertEqual(on_main(run), ["b", "goal", "late", "user"])

    def test_work_that_comes_while_the_branch_moves_is_a_new_result(self):
        run = results(agents=[coder("Late", bids={"Note": "exclusive"})])
        run.request("land")
        run.do(HOST)
        run.do("Gate")
        pushed = run.carry_out(run.job(HOST))
        post(run, source_artefacts=run.stored.candidate.tip_ids)
        run.send(pushed)
        run.settle()
        self.assertEqual((run.stored.workflow.phase, on_main(run)), ("done", ["goal", "user"]))

    def test_it_says_so_while_it_waits_for_a_result_that_it_builds_on(self):
        run = results()
        run.post("next", base=None, after=["goal"])
        run.settle()
        run.request("land", others=["next"])
        run.do(HOST)
        run.send(run.report(run.job("Gate"), **LIMITED))
        self.assertEqual(run.states["next"].workflow.reason, "it lands after goal, which waits")
        run.request("cancel")
        self.assertEqual(run.states["next"].workflow.state, "failed")

    def test_one_that_changed_nothing_is_no_obstacle(self):
        run = started()
        run.do("Coder", change=False)
        run.post("next", base=None, after=["goal"], land_on="main")
        run.settle()
        self.assertEqual(run.states["next"].workflow.phase, "landed")

    def test_a_discarded_result_can_still_land(self):
        run = results()
        run.request("discard")
        run.request("land")
        self.assertEqual(run.stored.workflow.phase, "landing")


class Children(unittest.TestCase):
    def test_a_graph_or_contest_waits_for_what_it_comes_after(self):
        for group in (Group(branch="holt/next", is_approved=True), Group(is_contest=True)):
            run = Family(team(coder(), gate()))
            tasks = Artefact(type="Tasks", payload="the file")
            run.post(
                "next",
                tasks,
                base=None,
                after=["goal"],
                group=group,
                children=[Child(key="1", goal="x")],
            )
            self.assertEqual(list(run.states), ["goal", "next"])
            run.settle("goal")
            self.assertNotIn(tasks.id, run.job("Coder").context_ids)
            run.settle()
            self.assertEqual(len(run.changes(run.states["next"].workflow.commit)), 2)

    def test_one_whose_children_change_nothing_succeeds_with_no_branch(self):
        for run in (graph(), contest()):
            while run.open_jobs():
                run.send(run.carry_out(run.open_jobs()[0], change=False))
            self.assertEqual(
                (run.state, run.stored.workflow.reason), ("succeeded", "no file was changed")
            )

    def test_a_graph_runs_on_while_one_task_waits(self):
        run = graph()
        run.send(run.report(run.job("Coder"), **LIMITED))
        self.assertEqual(run.state, "running")

    def test_a_task_is_measured_against_the_commit_that_it_landed_on(self):
        (run := graph()).settle()
        for task in (run.states[run.child(it)].workflow for it in "abc"):
            self.assertEqual(run.commits[task.commit][0], task.base)

    def test_a_graphs_branch_that_was_deleted_is_made_again_with_all_its_tasks(self):
        run = graph()
        run.settle(run.child("a"))
        del run.branches["holt/goal"]
        run.settle()
        self.assertEqual(len(run.changes(run.stored.workflow.commit)), 3)

    def test_a_lone_survivor_needs_no_judge_and_a_judges_reasons_are_kept(self):
        for failing, judgements in (("12", []), ("1", ["{}"])):
            run = contest(Agent(name="Judge"), judge="Judge")
            for key in failing:
                run.fail("Coder", key)
            run.settle(only=["Coder", "Gate", HOST])
            for job in run.open_jobs():
                run.do("Judge", details={"winner": job.tips[0]})
            run.settle()
            kept = [it.payload for it in run.artefacts.values() if it.type == "Judgement"]
            self.assertEqual((run.state, kept), ("succeeded", judgements))

    def test_a_pick_waits_for_running_jobs_and_withdraws_a_question(self):
        run = contest(LEAD)
        run.settle(only=["Coder", "Gate", HOST])
        run.request("pick", workflow_id=run.child("2"))
        self.assertIn("the contest has a job running", run.refusal)
        run.do("Lead", result=ASKING)
        run.request("pick", workflow_id=run.child("2"))
        self.assertEqual(
            (run.stored.open_questions(), dict(run.news)["contender_chosen"]["number"]), ([], 2)
        )


class Importing(unittest.TestCase):
    def test_what_was_running_is_cancelled_and_what_waited_still_does(self):
        running, waiting, timed = graph(), started(), started()
        running.send(running.report(running.job("Coder"), "job_started", pup="pup"))
        waiting.send(waiting.report(waiting.job("Coder"), **LIMITED))
        timed.send(timed.report(timed.job("Coder"), **LIMITED, details={"resume_at_ms": 9}))
        states = [
            running.stored,
            waiting.stored,
            timed.stored,
            WorkflowState(Workflow(id="unseen")),
        ]
        for state in states:
            put_at_rest(state, 0)
        self.assertEqual(
            [it.workflow.phase for it in states], ["cancelled", "paused", "cancelled", ""]
        )
        self.assertEqual(
            (states[0].workflow.reason, states[3].workflow.state), (WAS_RUNNING, "unclaimed")
        )
        self.assertEqual(
            ({it.state for it in states[0].children}, states[0].group.busy), ({"cancelled"}, [])
        )
