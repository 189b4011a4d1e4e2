"""Money, time and the number of jobs, and the attempts at one job."""

import unittest

from holt.blackboard.state import Child, Group
from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import HOST, Family, contest, graph
from tests.orchestrator.test_rules_queue import results
from tests.orchestrator.test_rules_steering import stalemate, started


def in_parallel(names, **settings):
    writers = (coder(name, bids={"GoalDefined": "claim"}) for name in names)
    return Simulation(team(*writers, gate(), **settings))


def at(run, second):
    """Have the next message arrive at this time."""
    run.now_ms = 1000 * second - 1
    return run


class Money(unittest.TestCase):
    def test_it_is_counted_in_millionths_of_a_dollar(self):
        run = started(budget_usd=0.5)
        job = run.job("Coder")
        run.request("resume", usd=0.1234564)
        run.do("Coder", cost_usd=0.1234564)
        workflow = run.stored.workflow
        self.assertEqual(
            (run.now(job).cost_usd, workflow.cost_usd, workflow.budget_usd),
            (0.123456, 0.123456, 0.623456),
        )

    def test_more_of_one_budget_is_not_kept_if_the_other_is_gone(self):
        for spent, more in (({"cost_usd": 1}, {"minutes": 5}), ({"seconds": 60}, {"usd": 5})):
            run = started(budget_usd=1, budget_minutes=1)
            run.start("Coder")
            run.do("Coder", **spent)
            run.request("resume", **more)
            workflow = run.stored.workflow
            self.assertEqual(
                (run.state, workflow.budget_usd, workflow.budget_minutes), ("waiting", 1, 1)
            )

    def test_tasks_that_must_take_turns_do_not_split_it(self):
        tasks = [Child(key=it, goal=it) for it in "ab"]
        group = Group(branch="holt/goal", is_approved=True)
        run = Family(team(coder(max_concurrent=1), budget_usd=4), group=group, children=tasks)
        self.assertEqual([it.budget_usd for it in run.open_jobs()], [4, 4])

    def test_without_it_no_judge_starts(self):
        run = contest(Agent(name="Judge"), judge="Judge", budget_usd=1)
        run.settle(only=["Coder", "Gate"])
        run.do(HOST, cost_usd=1)
        run.settle(only=[HOST])
        self.assertEqual((run.state, run.open_jobs()), ("waiting", []))

    def test_without_it_the_queue_starts_no_rework(self):
        run = results(budget_usd=1)
        run.request("land")
        run.do(HOST)
        run.do("Gate", payload="no", cost_usd=1)
        self.assertEqual((run.state, run.open_jobs()), ("waiting", []))

    def test_a_result_counts_even_if_a_limit_cut_its_job_short(self):
        run = started()
        run.do("Coder", status="limited")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_a_pause_says_when_it_ends(self):
        run = started()
        at(run, 60).pause("Coder", details={"resume_at_ms": 120_000})
        self.assertEqual(
            run.stored.workflow.reason, "Coder stopped: it broke; it resumes by itself after 1m"
        )


class Time(unittest.TestCase):
    def test_it_is_gone_at_the_very_second(self):
        for seconds, state in ((59.5, "running"), (60, "waiting")):
            run = started(budget_minutes=1)
            at(run, 1).start("Coder")
            run.do("Coder", seconds=seconds)
            self.assertEqual(run.state, state)

    def test_more_of_it_stays(self):
        run = started(budget_minutes=1)
        run.request("resume", minutes=2)
        run.do("Coder")
        self.assertEqual(run.job("Gate").budget_seconds, 180)

    def test_a_job_that_still_runs_counts(self):
        run = in_parallel("AB", budget_minutes=1)
        at(run, 100).start("A")
        at(run, 120).write("B")
        self.assertEqual(run.job("Gate").budget_seconds, 40)

    def test_a_clock_that_is_set_back_adds_none(self):
        run = in_parallel("AB", budget_minutes=1)
        at(run, 100).start("A")
        at(run, 80).write("B")
        self.assertEqual(run.job("Gate").budget_seconds, 60)

    def test_overlaps_count_once_and_gaps_not_at_all(self):
        run = in_parallel("ABCD", budget_minutes=1)
        spans = {"D": (100, 20), "C": (105, 5), "B": (115, 10), "A": (200, 10)}
        for role, (start, _) in spans.items():
            at(run, start).start(role)
        for role, (_, seconds) in spans.items():
            run.send({**run.result(run.job(role), "Note", writes=True), "seconds": seconds})
        run.host()
        self.assertEqual(run.job("Gate").budget_seconds, 25)

    def test_a_cancelled_job_counts_only_if_it_was_running(self):
        for is_running, left in ((True, 40), (False, 60)):
            run = started(budget_minutes=1)
            at(run, 100).start("Coder")
            if not is_running:
                run.send(run.report(run.job("Coder"), "job_interrupted", outage="no engine"))
            at(run, 120).request("cancel")
            run.request("resume")
            self.assertEqual(run.job("Coder").budget_seconds, left)

    def test_a_graph_counts_a_task_that_still_runs(self):
        run = graph(budget_minutes=1)
        at(run, 100).start("Coder", run.child("a"))
        at(run, 120).do("Coder", run.child("b"))
        self.assertEqual(run.job("Gate").budget_seconds, 40)

    def test_holts_own_jobs_do_not_run_a_graphs_clock(self):
        run = graph(budget_minutes=1)
        run.do("Coder")
        run.do("Gate")
        at(run, 100).start(HOST)
        at(run, 120).do("Coder", run.child("b"))
        self.assertEqual(run.job("Gate").budget_seconds, 60)


class Counts(unittest.TestCase):
    def test_a_limit_of_one_job_is_a_limit(self):
        run = started(max_jobs=1)
        run.do("Coder")
        self.assertIn("limit of 1 jobs", run.stored.workflow.reason)

    def test_bids_do_not_count_against_the_limit(self):
        run = Simulation(team(coder(bid_script=["x"]), max_jobs=1))
        run.bid("Coder", "exclusive")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_no_limit_stays_none_after_a_resume(self):
        run = started(max_jobs=0)
        run.request("cancel")
        run.request("resume")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_a_job_that_was_granted_within_the_limit_still_runs(self):
        run = in_parallel("AB", max_jobs=2)
        run.write("A")
        self.assertEqual(run.waiting_for(), [("B", "claim")])

    def test_limits_are_renewed_after_a_stop_or_a_revision_but_not_after_a_pause(self):
        run, seen = stalemate(), []
        for step in (
            lambda: run.request("resume"),
            lambda: (run.pause("Gate"), run.request("resume")),
            lambda: (run.request("cancel"), run.request("resume")),
            lambda: (run.settle(), run.request("revise")),
        ):
            step()
            seen.append(run.stored.renewals)
        self.assertEqual(seen, [1, 1, 2, 3])


class Attempts(unittest.TestCase):
    def test_a_job_that_is_given_up_is_queued_for_any_pup_as_its_next_attempt(self):
        for why in ({}, {"outage": "no engine"}):
            run = started()
            run.start("Coder")
            run.send(run.report(run.job("Coder"), "job_interrupted", **why))
            self.assertEqual(
                [(it.state, it.attempt, it.pup) for it in run.dispatched], [("queued", 2, "")]
            )

    def test_a_job_that_runs_again_keeps_how_its_first_run_ended(self):
        for stop, action, state in (
            (lambda run: run.ask("Coder", "Query"), "answer", "done"),
            (lambda run: run.pause("Coder"), "resume", "cancelled"),
            (lambda run: run.break_down("Coder"), "resume", "failed"),
        ):
            run = started()
            job = run.job("Coder")
            stop(run)
            run.request(action, question_id=run.now(job).question_id)
            self.assertEqual(run.now(job).state, state)

    def test_a_paused_rework_goes_on_with_its_feedback_context_and_commit(self):
        run = started()
        run.do("Coder")
        run.do("Gate", payload="no")
        before = run.job("Coder")
        run.pause("Coder")
        run.request("resume", text="")
        after = run.job("Coder")
        for name in ("claim_id", "feedback_ids", "context_ids", "start"):
            self.assertEqual(getattr(after, name), getattr(before, name), name)

    def test_a_result_cites_every_answer_that_its_job_was_given(self):
        run, answers = started(), []
        for _ in range(2):
            run.ask("Coder", "Query")
            run.reply("answer")
            answers.append(run.newest("Answer").id)
        run.do("Coder")
        self.assertEqual(run.newest("CodeCommit").sources, ["goal", *answers])
