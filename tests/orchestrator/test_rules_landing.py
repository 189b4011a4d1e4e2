"""The merge queue when something comes between: new work, a stop, or a branch that has moved."""

import unittest

from holt.blackboard.state import Landing, LandingStage
from tests.orchestrator.branches import WithBranches
from tests.orchestrator.simulation import BASE, coder, gate, team
from tests.orchestrator.test_rules_queue import HOST, on_main, phases, results
from tests.orchestrator.test_rules_steering import DOUBT, post, started

LATE, LINT = coder("Late", bids={"Note": "exclusive"}), gate("Lint")
MODEL = gate("Model", review_stage=1)


def queued(*names, **options):
    """Finished goals in the queue, each at the gates of its first try."""
    run = results(*names, **options)
    run.request("land", others=list(names))
    run.settle(only=[HOST])
    return run


def tried(run, name):
    """The changes in the tree that a workflow's gate is given next."""
    run.settle(name, only=[HOST])
    return sorted(run.changes(run.job("Gate", name).start))


class Tries(unittest.TestCase):
    def test_a_review_before_the_queue_is_against_the_workflows_own_base(self):
        run = WithBranches(team(coder(), gate()), land_on="main")
        run.do("Coder")
        self.assertEqual((run.job("Gate").base, run.job("Gate").branch), (None, ""))

    def test_a_paused_gate_runs_again_on_the_same_terms(self):
        run = started(MODEL)
        run.settle(only=["Coder", "Gate"])
        run.do("Model", details={**DOUBT, "ask": False})
        run.settle()
        run.commit_on_main("user")
        run.request("land")
        run.do(HOST)
        run.pause("Gate")
        run.request("resume")
        job = run.job("Gate")
        self.assertEqual(
            (job.base, job.branch, [it["gate"] for it in job.doubts]),
            (run.branches["main"], "main", ["Model"]),
        )

    def test_a_change_that_the_branch_has_already_lands_with_no_gate(self):
        run = results()
        run.commit_on_main("goal")
        run.request("land")
        run.settle(only=[HOST])
        self.assertEqual((phases(run), run.moves), (["landed"], []))

    def test_no_verdict_is_carried_to_the_very_tree_that_it_was_on(self):
        (run := WithBranches(team(coder(), MODEL), land_on="main")).settle()
        self.assertEqual([job.details for job, _ in run.stored.verdicts()], [{}])

    def test_a_rebase_that_was_cancelled_is_made_again(self):
        run = results()
        run.request("land")
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [(HOST, "rebase")])

    def test_a_rebase_on_one_that_leaves_is_withdrawn(self):
        run = results("b")
        run.request("land", others=["b"])
        run.do(HOST)
        rebase = run.job(HOST, "b")
        run.request("cancel")
        self.assertEqual(run.now(rebase).state, "cancelled")

    def test_when_the_branch_has_moved_every_try_is_dropped_at_once(self):
        run = queued("b")
        passed, under_way = run.open_jobs()
        run.do("Gate")
        run.commit_on_main("late")
        run.do(HOST)
        self.assertEqual(run.waiting_for(), [(HOST, "rebase")])
        self.assertEqual(
            [(it.status, it.termination_reason) for it in map(run.claim_of, (passed, under_way))],
            [("complete", ""), ("terminated", "the merge queue tries again")],
        )

    def test_a_dropped_try_leaves_nothing_to_land_or_to_wait_for(self):
        run = queued(agents=[LATE])
        run.checked_out = {"main"}
        run.settle()
        post(run)
        self.assertEqual(
            (run.stored.landing, run.stored.holds),
            (Landing(branch="main", stage=LandingStage.WANTED, onto=run.branches["main"]), {}),
        )

    def test_a_guess_that_fails_after_the_one_ahead_has_landed_is_tried_on_the_branch(self):
        run = queued("b")
        run.settle("goal")
        run.do("Gate", "b", payload="no")
        self.assertEqual(run.waiting_for(), [(HOST, "rebase")])

    def test_the_new_gates_of_a_reload_decide_a_try(self):
        run = queued()
        run.pause("Gate")
        run.reload(team(coder(), gate("New")))
        run.request("resume", reload=True)
        run.do("New")
        self.assertEqual(run.waiting_for(), [(HOST, "push")])

    def test_another_doubt_about_the_same_file_is_asked(self):
        run = started()
        run.do("Coder")
        run.do("Gate", details=DOUBT)
        run.reply("approve")
        run.settle()
        run.commit_on_main("user")
        run.request("land")
        run.do(HOST)
        run.do("Gate", details={"ask": True, "doubts": [{"path": "a.py", "text": "worse"}]})
        self.assertEqual(phases(run), ["asking"])

    def test_so_is_the_doubt_of_a_gate_that_only_wants_the_try(self):
        run = WithBranches(team(coder(), gate(bids={}, bid_script=["x"])), land_on="main")
        run.bid("Gate", "ignore")
        run.do("Coder")
        run.bid("Gate", "ignore")
        run.commit_on_main("user")
        run.settle(only=[HOST])
        run.bid("Gate", "review")
        run.do("Gate", details=DOUBT)
        self.assertEqual(phases(run), ["asking"])


class Followers(unittest.TestCase):
    def test_those_that_had_passed_hear_that_the_head_waits(self):
        run = queued("b")
        run.checked_out = {"main"}
        run.do("Gate", "b")
        run.settle()
        self.assertEqual(phases(run), ["ready", "blocked"])

    def test_they_go_on_alone_as_soon_as_one_gate_ahead_is_paused(self):
        run = queued("b", agents=[LINT])
        run.pause("Gate", "goal")
        self.assertEqual(tried(run, "b"), ["b", "user"])

    def test_they_build_on_it_again_once_it_has_passed(self):
        run = queued("b")
        run.pause("Gate", "goal")
        run.request("resume")
        self.assertEqual(tried(run, "b"), ["b", "user"])
        run.do("Gate", "goal")
        self.assertEqual(tried(run, "b"), ["b", "goal", "user"])

    def test_one_behind_an_entry_that_stepped_apart_keeps_its_try_when_the_head_lands(self):
        run = queued("b", "c")
        run.do("Gate", "b", payload="no")
        run.settle(only=[HOST])
        run.settle("goal")
        run.do("Gate", "c")
        self.assertEqual(run.waiting_for("c"), [(HOST, "push")])

    def test_one_that_comes_back_with_new_work_is_tried_on_those_ahead(self):
        for is_rejected in (True, False):
            run = queued("b", agents=[LATE])
            run.pause("Gate", "goal")
            if is_rejected:
                run.request("resume")
                run.do("Gate", "goal", payload="no")
            else:
                post(run, source_artefacts=run.stored.candidate.tip_ids)
            run.settle("b", only=[HOST])
            run.settle("goal", only=["Coder", "Late", "Gate"])
            self.assertIn("b", tried(run, "goal"))


class NewWork(unittest.TestCase):
    def test_it_withdraws_a_rebase_and_nothing_else(self):
        run = results(agents=[LATE])
        run.request("land")
        post(run)
        self.assertEqual(run.waiting_for(), [("Late", "exclusive")])

    def test_it_takes_no_entry_out_while_the_branch_moves_and_its_failure_counts(self):
        run = queued(agents=[LATE])
        run.do("Gate")
        post(run)
        self.assertEqual(run.queues["main"], ["goal"])
        run.break_down("Late")
        run.do(HOST)
        self.assertEqual((run.state, on_main(run)), ("failed", ["goal", "user"]))


class SendingBack(unittest.TestCase):
    def test_the_reason_is_on_record_and_the_workflow_moves_to_the_tip(self):
        run = queued()
        review = run.job("Gate")
        self.assertEqual(run.newest("CodeCommit").summary, "the change on top of main")
        run.do("Gate", payload="no")
        self.assertEqual(run.claim_of(review).termination_reason, "rejected by Gate")
        self.assertEqual(run.newest("Review").summary, "On main, rejected by Gate (done)")
        self.assertEqual(
            [it["reviewer_role"] for it in run.told("review_rejected")], ["Gate", HOST]
        )
        self.assertEqual(
            (run.stored.workflow.head, run.stored.candidate), (run.branches["main"], None)
        )

    def test_work_that_is_in_the_tried_tree_is_not_merged_again(self):
        run = WithBranches(team(coder(), gate(), LATE), land_on="main")
        run.do("Coder")
        run.do("Gate")
        post(run)
        run.settle(only=["Late", "Gate"])
        run.settle(only=[HOST])
        run.do("Gate")
        run.commit_on_main("user")
        run.settle(only=[HOST])
        run.do("Gate", payload="no")
        run.settle(only=["Late", "Gate"])
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_scripts_see_a_tree_again_that_the_writer_stands_by(self):
        run = queued(agents=[LINT])
        run.do("Lint")
        run.do("Gate", payload="no")
        run.do("Coder", change=False)
        self.assertEqual(run.waiting_for(), [("Gate", "review"), ("Lint", "review")])

    def test_a_model_sees_a_commit_whose_tree_is_the_same_only_with_uncommitted_work(self):
        run = queued(agents=[MODEL])
        run.do("Gate", payload="no")
        run.do("Coder", change=False, payload_commit=run.commit(BASE, {"other"}))
        run.do("Gate")
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_a_model_sees_a_revision_of_what_landed_even_if_nothing_changed(self):
        (run := queued(agents=[MODEL])).settle()
        run.request("revise")
        run.do("Coder", change=False)
        run.do("Gate")
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_it_fails_if_the_writer_has_left_the_team(self):
        run = queued()
        run.pause("Gate")
        run.reload(team(gate()))
        run.request("resume", reload=True)
        run.do("Gate", payload="no")
        self.assertIn("it cannot land on main", run.stored.workflow.reason)

    def test_the_queues_rejection_cannot_be_waived_once_the_work_went_back(self):
        run = queued()
        run.do("Gate", payload="no")
        run.pause("Coder")
        run.request("waive", gate="Gate")
        self.assertEqual(run.refusal, "no gate stopped it")

    def test_waiving_one_gate_of_a_try_leaves_anothers_rejection_to_a_person(self):
        run = queued(agents=[LINT])
        run.do("Lint", payload="no")
        run.pause("Gate")
        run.request("waive", gate="Gate")
        self.assertEqual(run.stored.workflow.reason, "rejected by Lint (done)")


class Requests(unittest.TestCase):
    def test_a_goal_on_no_branch_needs_one_named(self):
        run = results()
        run.stored.workflow.base_branch = ""
        run.request("land")
        self.assertIn("name one with --onto", run.refusal)

    def test_landing_again_means_the_branch_that_it_is_queued_for(self):
        run = WithBranches(team(coder(), gate()), land_on="other")
        run.request("land")
        self.assertEqual((run.refusal, run.stored.landing.branch), ("", "other"))

    def test_a_cancelled_revision_is_no_result(self):
        run = results()
        run.request("revise")
        run.request("cancel")
        run.request("land")
        self.assertEqual(run.refusal, "it has no result: cancelled by Me")

    def test_a_cancelled_entry_is_tried_anew_on_the_branch_that_is_named(self):
        run = queued()
        run.branches["other"] = BASE
        run.request("cancel")
        run.request("land", branch="other")
        self.assertEqual([(it.kind, it.branch) for it in run.open_jobs()], [("rebase", "other")])
        run.settle()
        self.assertEqual(run.tree(run.branches["other"]), "tree+goal")

    def test_asked_during_delivery_it_waits_for_the_result(self):
        run = started()
        run.settle(only=["Coder", "Gate"])
        run.request("land")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])

    def test_a_goal_that_changed_nothing_has_not_landed(self):
        run = WithBranches(team(coder()), land_on="main")
        run.do("Coder", change=False)
        run.post("next", base=None, after=["goal"])
        self.assertEqual((phases(run)[0], run.states["next"].workflow.base), ("done", BASE))
        run.request("revise")
        run.settle("goal")
        self.assertEqual(phases(run)[0], "landed")


class Chains(unittest.TestCase):
    def test_a_failed_merge_of_earlier_results_fails_it_until_it_is_resumed(self):
        run = results("b")
        run.post("next", base=None, after=["goal", "b"])
        run.break_down(HOST, base=BASE)
        later = run.states["next"].workflow
        self.assertEqual((later.state, later.base), ("failed", None))
        run.request("resume", workflow_id="next")
        self.assertEqual(run.waiting_for(), [(HOST, "combine")])

    def test_it_keeps_the_users_head_beside_a_base_that_holds_a_snapshot(self):
        run = results()
        run.stored.workflow.head = "the user's HEAD"
        run.post("next", base=None, after=["goal"])
        self.assertEqual(run.states["next"].workflow.head, "the user's HEAD")

    def test_it_cannot_be_queued_while_the_one_before_is_revised_or_was_cancelled(self):
        for actions in (["revise"], ["land", "cancel"]):
            run = results()
            run.post("next", base=None, after=["goal"])
            run.settle()
            for action in actions:
                run.request(action)
            run.request("land", workflow_id="next")
            self.assertEqual(run.refusal, "it builds on goal, which must land first")

    def test_it_fails_in_the_queue_if_the_one_before_is_being_revised(self):
        run = results()
        run.post("next", base=None, after=["goal"], land_on="main")
        run.request("revise")
        run.settle("next")
        self.assertEqual(phases(run), ["queued", "failed"])
