"""The merge queue and chains, step by step."""

import unittest

from tests.orchestrator.branches import MARKERS, WithBranches
from tests.orchestrator.simulation import coder, gate, team

HOST = "orchestrator"


def results(*names, agents=(), **settings):
    """Finished goals, the first of them `goal`, on a main that has moved since."""
    run = WithBranches(team(coder(), gate(), *agents, **settings))
    for name in names:
        run.post(name)
    for name in ("goal", *names):
        run.do("Coder", name, change=name)
    run.settle()
    run.commit_on_main("user")
    return run


def phases(run):
    return [it.workflow.phase for it in run.states.values()]


def on_main(run):
    return sorted(run.changes(run.branches["main"]))


class Queue(unittest.TestCase):
    def queued(self, **settings):
        run = results("b", "c", **settings)
        run.request("land", others=["b", "c"])
        run.settle(only=[HOST])
        return run

    def test_entries_are_gated_at_once_each_on_those_ahead_and_land_in_order(self):
        run = self.queued()
        self.assertEqual(phases(run), ["landing"] * 3)
        jobs = run.open_jobs()
        self.assertEqual(
            [run.tree(it.start) for it in jobs],
            ["tree+goal+user", "tree+b+goal+user", "tree+b+c+goal+user"],
        )
        self.assertEqual(
            [(it.base, it.branch) for it in jobs],
            [(it, "main") for it in (run.branches["main"], jobs[0].start, jobs[1].start)],
        )
        run.do("Gate", "c")
        run.do("Gate", "b")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])
        run.do("Gate")
        run.settle(only=[HOST])
        self.assertEqual([move[0] for move in run.moves], ["goal", "b", "c"])
        self.assertEqual((phases(run), run.queues), (["landed"] * 3, {"main": []}))
        self.assertIn(
            (
                "workflow_landed",
                {"workflow_id": "c", "branch": "main", "commit": run.branches["main"]},
            ),
            run.news,
        )

    def test_the_head_that_fails_goes_back_and_the_rest_are_tried_without_it(self):
        run = self.queued()
        tried = run.job("Gate").start
        run.do("Gate", payload="no")
        rework = run.job("Coder")
        self.assertEqual((rework.start, run.stored.workflow.base), (tried, run.branches["main"]))
        verdict, note = (run.artefacts[it].payload for it in rework.feedback_ids)
        self.assertEqual(verdict, "no")
        self.assertRegex(note, r"(?s)^On main, rejected by Gate .*two work together.*the news$")
        run.settle(only=[HOST, "Gate"])
        self.assertEqual(on_main(run), ["b", "c", "user"])
        run.settle()
        self.assertEqual(phases(run), ["landed"] * 3)

    def test_one_that_fails_on_a_guess_is_not_blamed_until_it_fails_on_the_branch(self):
        run = self.queued()
        run.do("Gate", "b", payload="no")
        run.settle(only=[HOST])
        self.assertEqual(run.waiting_for("b"), [])
        self.assertEqual(run.tree(run.job("Gate", "c").start), "tree+c+goal+user")
        run.settle(only=[HOST, "Gate"])
        self.assertEqual(phases(run), ["landed"] * 3)

    def test_a_conflict_gives_the_writer_the_markers_and_counts_as_a_rework(self):
        run = results(max_review_iterations=1)
        run.clashes = [{"goal", "user"}]
        run.request("land")
        run.do(HOST)
        rework = run.job("Coder")
        self.assertIn(MARKERS, run.changes(rework.start))
        self.assertEqual(rework.conflicts, ["file"])
        self.assertRegex(
            run.artefacts[rework.feedback_ids[0]].payload,
            "(?s)it conflicts in file.*no conflict marker",
        )
        run.do("Coder", change="again")
        run.commit_on_main("more")
        run.clashes = [{"again", "more"}]
        run.settle()
        self.assertEqual(
            run.stored.workflow.reason,
            "it cannot land on main: it conflicts in file, and it is out of reworks",
        )
        self.assertEqual((run.state, run.moves, run.queues), ("failed", [], {"main": []}))
        run.request("land")
        run.settle()
        self.assertEqual(phases(run), ["landed"])

    def test_a_tree_that_has_passed_is_not_gated_again(self):
        run = WithBranches(team(coder(), gate()), land_on="main")
        run.settle()
        self.assertEqual(
            [it.kind for it in run.stored.jobs.values()],
            ["exclusive", "review", "deliver", "rebase", "push"],
        )

    def test_a_models_verdict_is_carried_until_the_change_changes(self):
        run = results(agents=[gate("Model", review_stage=1)])
        run.request("land")
        run.do(HOST)
        (carried,) = [it for it in run.stored.jobs.values() if "carried_from_tree" in it.details]
        self.assertEqual(
            (carried.role, carried.details), ("Model", {"carried_from_tree": "tree+goal"})
        )
        run.do("Gate", payload="no")
        run.do("Coder", change=False)
        run.do("Gate")
        self.assertEqual(run.waiting_for(), [(HOST, "deliver")])
        run.commit_on_main("more")
        run.settle(only=[HOST])
        run.do("Gate", payload="no")
        run.settle(only=["Coder", "Gate"])
        self.assertEqual(run.waiting_for(), [("Model", "review")])

    def test_a_branch_that_moved_means_another_try(self):
        run = self.queued()
        run.commit_on_main("late")
        run.settle(only=["Gate"])
        run.settle(only=[HOST])
        self.assertEqual((run.moves, run.tree(run.job("Gate").start)), ([], "tree+goal+late+user"))

    def test_a_checked_out_branch_waits_for_the_user_and_so_do_those_behind(self):
        run = self.queued()
        run.checked_out = {"main"}
        run.settle()
        reasons = [it.workflow.reason for it in run.states.values()]
        self.assertEqual(
            reasons,
            [
                "it is ready to land, but main is checked out in /project",
                *(f"it is queued behind {it}, which waits" for it in ("goal", "b")),
            ],
        )
        run.fast_forward("goal")
        run.settle()
        self.assertEqual(phases(run), ["landed", "ready", "blocked"])

    def test_one_that_is_cancelled_or_paused_holds_nobody_up(self):
        for stop in (
            lambda run: run.request("cancel"),
            lambda run: run.send(
                run.report(run.job("Gate"), failure={"reason": "x"}, status="limited")
            ),
            lambda run: run.send(run.report(run.job("Gate"), failure={"reason": "x"})),
        ):
            stop(run := self.queued())
            run.settle()
            self.assertEqual(on_main(run), ["b", "c", "user"])
            run.request("resume")
            run.settle()
            self.assertEqual(on_main(run), ["b", "c", "goal", "user"])

    def test_it_cannot_be_cancelled_while_the_branch_moves(self):
        run = results()
        run.request("land")
        run.do(HOST)
        run.do("Gate")
        run.request("cancel")
        self.assertEqual(
            (run.state, run.refusal),
            ("running", "it has passed its gates, and its branch is being made"),
        )

    def test_a_failed_rebase_is_made_again_on_resume(self):
        run = results()
        run.request("land")
        run.send(run.report(run.job(HOST), failure={"reason": "the disk is full"}))
        self.assertEqual(run.state, "failed")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [(HOST, "rebase")])

    def test_only_a_revision_is_left_to_land_after_a_landing(self):
        run = self.queued()
        run.settle()
        landed = run.stored.landing.final
        run.request("revise")
        self.assertEqual((run.job("Coder").start, run.stored.workflow.base), (landed, landed))
        run.settle()
        self.assertEqual(phases(run)[0], "done")

    def test_what_cannot_land_is_refused(self):
        run = WithBranches(team(coder(), gate()), land_on="main")
        run.request("land", branch="other")
        self.assertEqual(run.refusal, "it is on its way to main")
        run.request("cancel")
        run.request("land")
        self.assertEqual(run.refusal, "it has no result: cancelled by Me")

    def test_a_running_goal_lands_once_it_has_a_result(self):
        run = WithBranches(team(coder(), gate()))
        run.request("land")
        run.settle()
        self.assertEqual(phases(run), ["landed"])


class Chains(unittest.TestCase):
    def test_it_starts_from_the_result_and_waits_while_there_is_none(self):
        run = WithBranches(team(coder(), gate()))
        run.post("next", base=None, after=["goal"])
        later = run.states["next"].workflow
        self.assertEqual(
            (later.state, later.phase, run.open_jobs("next")), ("running", "blocked", [])
        )
        run.request("cancel")
        self.assertEqual(
            run.states["next"].workflow.reason, "it comes after goal, which is cancelled"
        )
        run.request("resume")
        run.settle("goal")
        later = run.states["next"].workflow
        self.assertEqual(
            (later.state, later.base, later.head), ("running", *[run.stored.workflow.commit] * 2)
        )

    def test_several_results_are_merged_first(self):
        run = results("b")
        run.post("next", base=None, after=["goal", "b"])
        run.do(HOST)
        self.assertEqual(run.tree(run.states["next"].workflow.base), "tree+b+goal")

    def test_it_starts_from_where_the_one_before_landed(self):
        run = results()
        run.request("land")
        run.settle()
        run.post("next", base=None, after=["goal"])
        self.assertEqual(run.states["next"].workflow.base, run.branches["main"])

    def test_it_never_lands_before_what_it_builds_on(self):
        run = results()
        run.post("next", base=None, after=["goal"], land_on="main")
        run.settle()
        self.assertEqual(
            run.states["next"].workflow.reason, "it builds on goal, which must land first"
        )
        run.request("land", workflow_id="next")
        self.assertEqual(run.refusal, "it builds on goal, which must land first")
        run.request("land", others=["next"])
        run.do(HOST)
        run.do("Gate", payload="no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])
        run.settle()
        self.assertEqual([move[0] for move in run.moves], ["goal", "next"])
