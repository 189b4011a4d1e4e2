"""What passes between a graph or contest and its children, when either is stopped or reopened."""

import unittest

from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import Child, Group, WorkflowState
from holt.config.model import Agent
from holt.orchestrator.rules.imported import put_at_rest
from tests.orchestrator.simulation import BASE, coder, gate, team
from tests.orchestrator.test_rules_children import DOUBT, HOST, LEAD, Family, contest, graph
from tests.orchestrator.test_rules_steering import post

JUDGE, PLANNER = Agent(name="Judge"), Agent(name="Planner", bids={"SplitRequest": "claim"})
LATE = coder("Late", bids={"Note": "exclusive"})
WORKERS = ["Coder", "Gate", HOST]
ONE_TASK = [{"key": "a", "goal": "A"}]


def split(*attachments, **settings):
    request = Artefact(type="SplitRequest", payload="split it")
    config = team(coder(), PLANNER, **settings)
    return Family(config, request, *attachments, group=Group(branch="holt/goal"))


def post_to(run, key):
    """Give a child more to do, on top of its result."""
    tips = run.states[run.child(key)].candidate.tip_ids
    note = Artefact(type="Note", source_artefacts=tips)
    run.send({"kind": "posted", "workflow_id": run.child(key), "artefact": note.as_dict()})


class Inheritance(unittest.TestCase):
    def test_a_task_is_the_users_goal_on_its_parents_terms(self):
        run = graph()
        task = run.states[run.child("a")].workflow
        self.assertEqual(
            (task.title, task.base_branch, task.head, task.created_at_ms),
            ("A", "main", BASE, run.now_ms),
        )
        self.assertEqual(run.artefacts[task.id].produced_by_role, "user")
        self.assertEqual([it.goal for it in run.stored.children], [""] * 3)

    def test_a_contender_gets_the_attachments_and_allowed_paths_and_no_more(self):
        run = Family(
            team(coder()),
            Artefact(type="Issue", payload="the issue"),
            group=Group(is_contest=True),
            children=[Child(key="1", goal="try")],
            allowed=["/ci"],
        )
        job = run.job("Coder")
        self.assertEqual((run.payloads(job.context_ids), job.allowed), (["the issue"], ["/ci"]))

    def test_a_first_task_gets_the_whole_goal_but_not_the_request_to_split_it(self):
        run = split(Artefact(type="Issue", payload="the issue"))
        run.do("Planner", tasks=ONE_TASK)
        run.reply("approve")
        note, *rest = run.payloads(run.job("Coder").context_ids)
        self.assertEqual((len(note.splitlines()), rest), (1, ["the goal", "the issue"]))

    def test_a_hint_is_added_to_what_a_task_inherits_and_the_whole_runs_again(self):
        run = graph()
        run.request("cancel")
        run.request("resume", text="a hint")
        self.assertEqual((run.state, run.stored.workflow.phase), ("running", "working"))
        run.settle(run.child("a"))
        job = run.job("Coder", run.child("c"))
        self.assertEqual(run.payloads(job.context_ids)[1:], ["the goal", "a hint"])


class Plans(unittest.TestCase):
    def test_each_is_a_new_version_made_with_the_goal_and_the_last_objection(self):
        run = split()
        self.assertEqual(run.job("Planner").feedback_ids, [])
        for objection in ("first", "second"):
            run.do("Planner", objection=objection)
        self.assertEqual(run.newest("Review").summary, "second")
        self.assertEqual(
            [it["feedback"] for it in run.told("review_rejected")], ["first", "second"]
        )
        job = run.job("Planner")
        self.assertEqual(run.payloads(job.feedback_ids), ["second"])
        self.assertIn("goal", job.context_ids)
        run.do("Planner", tasks=ONE_TASK)
        plan = run.stored.nodes[run.now(job).result_id]
        self.assertEqual(
            (plan.version, plan.role, plan.job_id, plan.summary), (3, "Planner", job.id, "1 tasks")
        )

    def test_no_second_is_made_without_a_budget(self):
        run = split(budget_usd=1)
        run.do("Planner", objection="a cycle", cost_usd=1)
        self.assertEqual((run.state, run.open_jobs()), ("waiting", []))

    def test_the_planners_time_counts_against_the_tasks(self):
        run = split(budget_minutes=1)
        run.start("Planner")
        run.do("Planner", tasks=ONE_TASK, seconds=20)
        run.reply("approve")
        self.assertAlmostEqual(run.job("Coder").budget_seconds, 40)

    def test_a_graph_can_be_cancelled_before_its_tasks_begin(self):
        run = split()
        run.do("Planner", tasks=ONE_TASK)
        run.request("cancel")
        self.assertEqual((run.state, list(run.states)), ("cancelled", ["goal"]))

    def test_a_reload_needs_the_planner_or_judge_that_is_paused(self):
        judged = contest(JUDGE, judge="Judge")
        judged.settle(only=WORKERS)
        for run, role in ((split(), "Planner"), (judged, "Judge")):
            run.pause(role)
            run.reload(team(coder(), gate()))
            run.request("resume", reload=True)
            self.assertIn(f"the present team has no {role}", run.refusal)


class Tasks(unittest.TestCase):
    def test_one_lands_without_a_delivery_and_the_whole_shows_it_at_once(self):
        run = graph()
        run.settle(run.child("a"), only=["Coder", "Gate"])
        self.assertEqual(run.waiting_for(run.child("a")), [(HOST, "rebase")])
        self.assertEqual(run.stored.children[0].summary, "")
        run.settle(run.child("a"))
        whole = run.stored.workflow
        self.assertEqual((whole.branch, whole.commit), ("holt/goal", run.branches["holt/goal"]))

    def test_one_whose_change_is_there_already_adds_no_commit(self):
        run = graph()
        for key in "ab":
            run.do("Coder", run.child(key), change="same")
            run.settle(run.child(key))
        task, tip = run.states[run.child("b")].workflow, run.branches["holt/goal"]
        self.assertEqual((task.state, task.commit, task.head), ("succeeded", None, tip))
        self.assertEqual(run.stored.workflow.commit, tip)

    def test_the_whole_is_recorded_as_the_last_writers_commit(self):
        (run := graph()).settle()
        work, tip = run.stored.nodes[run.stored.candidate.tip_ids[0]], run.branches["holt/goal"]
        self.assertEqual(
            (work.role, work.summary, work.payload_commit, work.tree),
            ("Coder", "all 3 tasks", tip, run.tree(tip)),
        )

    def test_one_lands_while_the_task_before_it_is_revised(self):
        run = graph()
        run.settle(run.child("a"))
        run.request("revise", workflow_id=run.child("a"))
        run.settle(run.child("c"))
        self.assertEqual(run.phases(), ["queued", "queued", "landed"])

    def test_one_cannot_be_picked_or_landed_elsewhere(self):
        (run := graph()).settle()
        run.request("pick", workflow_id=run.child("a"))
        self.assertEqual(run.refusal, "it is not a contender of a contest")
        run.request("land", workflow_id=run.child("a"), branch="main")
        self.assertEqual(run.refusal, "it is on its way to holt/goal")

    def test_cancelling_the_whole_spares_one_that_is_moving_the_branch(self):
        run = graph()
        for role in ("Coder", "Gate", HOST):
            run.do(role, run.child("a"))
        run.request("cancel")
        self.assertEqual(run.waiting_for(), [(HOST, "push")])

    def test_revising_one_drops_the_cancelled_review_of_the_whole(self):
        run = graph(LEAD)
        run.settle(only=WORKERS)
        run.request("cancel")
        run.request("revise", workflow_id=run.child("a"))
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_without_a_reload_the_whole_keeps_its_team(self):
        run = graph()
        run.pause("Coder")
        run.reload(team(coder(), gate(), LEAD))
        run.request("resume")
        self.assertNotEqual(run.stored.workflow.config_digest, run.digest)

    def test_the_revision_of_a_landed_graph_is_delivered_on_its_new_base(self):
        run = graph()
        run.request("land")
        run.settle()
        run.request("revise")
        run.settle()
        self.assertEqual(run.commits[run.stored.workflow.commit][0], run.branches["main"])


class Contests(unittest.TestCase):
    def test_only_three_losers_are_named(self):
        for keys, ending in (("123", "it broke"), ("1234", "it broke; and 1 more")):
            children = [Child(key=it, goal="try") for it in keys]
            run = Family(team(coder()), group=Group(is_contest=True), children=children)
            for key in keys:
                run.fail("Coder", key)
            self.assertRegex(run.stored.workflow.reason, rf"contender 3 [^;]*{ending}$")

    def test_it_stops_waiting_when_a_contender_goes_on(self):
        run = contest()
        for _ in "123":
            run.pause("Coder")
        run.request("resume", workflow_id=run.child("1"))
        self.assertEqual(run.state, "running")

    def test_the_winners_doubts_reach_the_person_and_it_is_delivered_on_the_base(self):
        run = contest(LEAD)
        run.settle(only=["Coder"])
        for _ in "123":
            run.do("Gate", details={**DOUBT, "ask": False})
        run.settle(only=WORKERS)
        self.assertEqual([it["gate"] for it in run.job("Lead").doubts], ["Gate"])
        run.do("Lead")
        self.assertIsNone(run.job(HOST).base)

    def test_a_contender_that_was_given_more_to_do_is_judged_as_it_ended(self):
        for end in (lambda run: run.do("Late"), lambda run: run.break_down("Late")):
            run = contest(LATE)
            run.settle(run.child("1"))
            post_to(run, "1")
            run.request("pick", workflow_id=run.child("1"))
            self.assertEqual(run.refusal, "it has no result that passed the gates")
            end(run)
            run.settle()
            self.assertEqual(run.stored.group.taken, run.child("2"))

    def test_a_contenders_size_is_its_deliverys_whatever_ran_after(self):
        run = contest(Agent(name="Reader", bids={"Note": "claim"}))
        run.settle(only=["Coder", "Gate"])
        post_to(run, "2")
        run.do("Reader")
        run.settle()
        self.assertEqual(run.stored.group.taken, run.child("1"))

    def test_once_it_is_decided_the_losers_stay_out_of_it(self):
        run = contest(LEAD)
        run.fail("Coder", "1")
        run.settle(only=WORKERS)
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Lead", "review")])
        run.settle()
        run.request("resume", workflow_id=run.child("1"))
        self.assertEqual((run.state, run.stored.group.taken), ("succeeded", run.child("2")))

    def test_one_that_lands_with_new_work_open_costs_its_follower_no_try(self):
        run = contest(LATE)
        run.post("b")
        run.settle()
        run.request("land")
        run.request("land", workflow_id="b")
        run.do(HOST, "goal")
        run.do(HOST, "b")
        gating = run.job("Gate", "b")
        post(run)
        run.do(HOST, "goal")
        self.assertEqual(run.open_jobs("b"), [gating])

    def test_a_winner_lands_though_a_model_that_passed_it_has_left_the_team(self):
        run = contest(gate("Model", review_stage=1))
        run.settle(run.child("1"))
        run.pause("Coder")
        run.reload(team(coder(), gate()))
        run.request("resume", reload=True)
        run.request("land")
        run.settle()
        self.assertEqual(run.stored.workflow.phase, "landed")


class Judges(unittest.TestCase):
    def judging(self):
        """A contest whose first contender has doubts, and its judge's job."""
        run = contest(JUDGE, judge="Judge")
        run.do("Coder")
        run.do("Gate", details={**DOUBT, "ask": False})
        run.settle(only=WORKERS)
        return run, run.job("Judge")

    def test_its_choice_ends_its_job_and_is_signed(self):
        run, job = self.judging()
        run.do("Judge", details={"winner": job.tips[0]})
        said = run.newest("Judgement")
        self.assertEqual(
            (run.now(job).state, said.role, said.job_id, said.summary, said.sources),
            ("done", "Judge", job.id, "done", ["goal"]),
        )

    def test_if_it_breaks_down_its_choice_is_void_and_the_fewest_doubts_win(self):
        run, job = self.judging()
        run.break_down("Judge", details={"winner": job.tips[0]})
        self.assertEqual(
            (run.now(job).state, run.now(job).reason, run.stored.group.taken),
            ("failed", "it broke", run.child("2")),
        )

    def test_after_a_pause_it_has_the_same_changes_to_choose_from(self):
        run, job = self.judging()
        run.pause("Judge")
        run.request("resume")
        self.assertEqual(run.job("Judge").tips, job.tips)


class Picks(unittest.TestCase):
    def test_one_that_changed_nothing_cannot_be_picked(self):
        run = contest()
        run.do("Coder", change=False)
        run.settle()
        run.request("pick", workflow_id=run.child("1"))
        self.assertEqual(run.refusal, "it has no result that passed the gates")

    def test_it_ends_the_review_of_the_last_winner_and_may_come_before_a_landing(self):
        run = contest(LEAD)
        run.request("land")
        run.settle(only=WORKERS)
        review = run.job("Lead")
        run.ask("Lead")
        run.request("pick", workflow_id=run.child("2"))
        claim = run.claim_of(review)
        self.assertEqual(
            (claim.status, claim.termination_reason), ("terminated", "another contender was picked")
        )

    def test_it_clears_a_failure_for_good(self):
        run = contest(LEAD)
        run.settle(only=WORKERS)
        run.break_down("Lead")
        run.request("pick", workflow_id=run.child("2"))
        self.assertEqual(run.stored.failures, [])
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Lead", "review")])

    def test_it_clears_a_stalemate(self):
        run = contest(LEAD)
        run.settle(only=WORKERS)
        run.do("Lead", payload="no")
        run.do("Coder", change=False)
        run.do("Gate")
        run.do("Lead", payload="no")
        run.request("pick", workflow_id=run.child("2"))
        run.ask("Lead")
        self.assertEqual(run.stored.workflow.reason, "Lead asks for approval")


class Importing(unittest.TestCase):
    def test_only_children_that_were_running_are_cancelled(self):
        run, planned = graph(), split()
        run.settle(run.child("a"))
        planned.do("Planner", tasks=ONE_TASK)
        for each in (run, planned):
            put_at_rest(each.stored, 0)
        self.assertEqual(run.phases(), ["landed", "cancelled", "cancelled"])
        self.assertEqual(planned.phases(), ["queued"])

    def test_one_that_was_cancelled_before_it_was_seen_stays_so(self):
        state = WorkflowState(Workflow(id="unseen", state="cancelled"))
        put_at_rest(state, 0)
        self.assertEqual(state.workflow.state, "cancelled")
