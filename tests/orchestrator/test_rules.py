import itertools
import unittest

from holt.blackboard.records import Artefact
from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, gate, team


class Phases(unittest.TestCase):
    def test_review_then_parallel_then_the_lowest_exclusive_name(self):
        bids = {"Z": "exclusive", "B": "exclusive", "P": "claim", "Q": "claim", "R": "review"}
        run = Simulation(team(*(Agent(name=n, bids={"Goal*": bid}) for n, bid in bids.items())))
        self.assertEqual(run.waiting_for(), [("R", "review")])
        run.review("R")
        self.assertEqual(run.waiting_for(), [("P", "claim"), ("Q", "claim")])
        run.write("P", "Note")
        self.assertEqual(run.waiting_for(), [("Q", "claim")])
        run.write("Q", "Note")
        self.assertEqual(run.waiting_for(), [("B", "exclusive")])
        run.write("B", "Note")
        self.assertEqual((run.state, run.stored.workflow.branch), ("succeeded", None))

    def test_a_fixed_strategy_never_wins_its_own_output(self):
        run = Simulation(team(coder(bids={}, bidding_strategy="exclusive")))
        run.write("Coder")
        self.assertEqual(run.waiting_for(), [("orchestrator", "deliver")])

    def test_two_fixed_strategies_stop_at_the_job_limit(self):
        pair = [coder(name, bids={}, bidding_strategy="exclusive") for name in "AB"]
        run = Simulation(team(*pair, max_jobs=4))
        for role in "ABAB":
            run.write(role)
        self.assertEqual(run.state, "failed")
        self.assertIn("limit of 4 jobs", run.stored.workflow.reason)

    def test_a_goal_that_nobody_wants_is_unclaimed(self):
        self.assertEqual(Simulation(team(gate())).state, "unclaimed")

    def test_cheap_reviews_run_first_and_a_rejection_skips_the_rest(self):
        run = Simulation(team(coder(), gate("Model", review_stage=1), gate("Lint"), gate("Tests")))
        run.write("Coder")
        run.review("Tests", "it fails")
        self.assertEqual(run.waiting_for(), [("Lint", "review")])
        run.review("Lint")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])
        run.write("Coder")
        run.review("Tests")
        run.review("Lint")
        self.assertEqual(run.waiting_for(), [("Model", "review")])


class Verdicts(unittest.TestCase):
    def setUp(self):
        self.run_ = Simulation(team(coder(), gate(), max_review_iterations=2))
        self.run_.write("Coder")

    def test_only_an_empty_object_or_list_approves(self):
        for payload in ("{}", " [ ] ", "", "null", "true", "0", '""', '{"a":1}', "[[]]", "LGTM"):
            with self.subTest(payload):
                run = Simulation(team(coder(), gate()))
                run.write("Coder")
                run.review("Gate", payload)
                approved = run.waiting_for() == [("orchestrator", "deliver")]
                self.assertEqual(approved, payload in ("{}", " [ ] "))

    def test_a_posted_review_is_no_verdict(self):
        run = self.run_
        forged = Artefact(
            type="Review",
            structural_type="Review",
            payload="{}",
            produced_by_role="Gate",
            source_artefacts=[run.job("Gate").target_id],
        )
        run.send({"kind": "posted", "artefact": forged.as_dict()})
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_a_reviewer_that_returns_something_else_fails_the_workflow(self):
        self.run_.send(self.run_.result(self.run_.job("Gate"), "Note", payload="{}"))
        self.assertEqual(self.run_.state, "failed")

    def test_rework_keeps_the_thread_and_type_and_ends_at_the_limit(self):
        run = self.run_
        for _ in range(2):
            run.review("Gate", "no")
            run.write("Coder", "SomethingElse")
        run.review("Gate", "no")
        versions = [it for it in run.artefacts.values() if it.produced_by_role == "Coder"]
        self.assertEqual(
            [(it.type, it.version) for it in versions], [("CodeCommit", n) for n in (1, 2, 3)]
        )
        self.assertEqual(len({it.logical_id for it in versions}), 1)
        self.assertEqual(list(run.artefacts.values())[-1].type, "MaxIterationsExceeded")
        self.assertEqual((run.state, run.stored.workflow.branch), ("failed", None))

    def test_a_rejected_goal_has_nobody_to_go_back_to(self):
        run = Simulation(team(coder(), gate(bids={"*": "review"})))
        run.review("Gate", "too vague")
        self.assertEqual(list(run.artefacts.values())[-1].type, "MissingAgentConfiguration")
        self.assertEqual(run.state, "failed")
        run.request("resume")
        run.review("Gate")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])


class FinalGates(unittest.TestCase):
    def test_a_terminal_does_not_slip_past_a_gate(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", "Done", structural_type="Terminal")
        run.review("Gate", "no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])
        run.write("Coder", "Done", structural_type="Terminal")
        run.review("Gate")
        run.host()
        self.assertEqual(run.state, "succeeded")

    def test_uncommitted_work_is_reviewed_again(self):
        run = Simulation(team(coder(), gate()))
        run.write("Coder", uncommitted=True)
        first = run.job("Gate").start
        run.review("Gate")
        self.assertNotEqual(run.job("Gate").start, first)

    def test_a_person_is_asked_once_about_uncommitted_work(self):
        run = Simulation(team(coder(), gate(), gate("Owner", review_stage=2)))
        run.write("Coder", uncommitted=True)
        for _ in ("the commit", "the candidate"):
            self.assertEqual(run.waiting_for(), [("Gate", "review")])
            run.review("Gate")
        self.assertEqual(run.job("Owner").start, run.stored.candidate.commit)
        run.review("Owner")
        self.assertEqual(run.waiting_for(), [("orchestrator", "deliver")])

    def test_nobody_builds_on_a_commit_that_a_person_has_not_passed(self):
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["CodeCommit"]}
        for keys in ({"bids": {"CodeCommit": "claim"}}, {"synchronize": {"on": on}}):
            owner = gate("Owner", review_stage=2)
            run = Simulation(team(coder(), owner, Agent(name="Deployer", **keys)))
            run.write("Coder", uncommitted=True)
            self.assertEqual(run.waiting_for(), [("Owner", "review")])

    def test_parallel_work_is_merged_and_then_reviewed(self):
        pair = [coder(name, bids={"GoalDefined": "claim"}) for name in "AB"]
        run = Simulation(team(*pair, gate()))
        for role in "AB":
            run.write(role)
            run.review("Gate")
        self.assertEqual(run.waiting_for(), [("orchestrator", "merge")])
        run.host()
        self.assertEqual(run.job("Gate").start, run.stored.candidate.commit)

    def test_a_gate_that_bid_on_the_work_is_not_asked_whether_it_wants_the_result(self):
        run = Simulation(team(coder(), gate(bids={}, bid_script=["only the Coder's commits"])))
        run.bid("Gate", "ignore")
        run.write("Coder", uncommitted=True)
        run.bid("Gate", "review")
        run.review("Gate")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])
        self.assertEqual(run.job("Gate").start, run.stored.candidate.commit)

    def test_a_gate_that_rejected_one_version_has_to_pass_the_last(self):
        run = Simulation(team(coder(), gate(bids={}, bid_script=["only first versions"])))
        run.bid("Gate", "ignore")
        run.write("Coder")
        run.bid("Gate", "review")
        run.review("Gate", "no")
        run.send(run.result(run.job("Coder"), "CodeCommit"))  # a rework that changes nothing
        run.bid("Gate", "ignore")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])

    def test_a_join_does_not_speak_for_a_gate_with_a_bid_script(self):
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["CodeCommit"]}
        join = Agent(name="Join", synchronize={"on": on})
        run = Simulation(team(coder(), gate(bids={}, bid_script=["x"]), join))
        run.bid("Gate", "ignore")
        run.write("Coder", structural_type="Terminal")
        run.write("Join", "Note", structural_type="Terminal")
        self.assertEqual(run.waiting_for(), [("Gate", "bid")])

    def test_a_terminal_is_no_way_round_a_rejection_of_any_type(self):
        follower = Agent(name="Follower", bids={"Design": "exclusive"})
        run = Simulation(team(coder(), gate(bids={"Design": "review"}), follower))
        run.write("Coder", "Design")
        run.review("Gate", "no")
        run.write("Coder", "Done", structural_type="Terminal")
        self.assertEqual(run.waiting_for(), [("Gate", "review")])
        run.review("Gate")
        self.assertEqual(run.waiting_for(), [("orchestrator", "deliver")])

    def test_uncommitted_work_outlasts_a_later_writer_who_may_have_checked_out_the_payload(self):
        reader = Agent(name="Reader", bids={"CodeCommit": "exclusive"})
        run = Simulation(team(coder(), reader, coder("Last", bids={"Note": "exclusive"})))
        run.write("Coder", uncommitted=True)
        with_uncommitted_work = list(run.stored.nodes.values())[-1].commit
        run.send({**run.result(run.job("Reader"), "Note"), "commit": with_uncommitted_work})
        run.write("Last", "Doc")
        self.assertIn(with_uncommitted_work, run.job("orchestrator").tips)

    def test_resume_is_refused_after_a_conflict_but_not_after_a_mishap(self):
        for details, state in (({"conflict": True}, "failed"), ({}, "running")):
            run = Simulation(team(*(coder(name, bids={"Goal*": "claim"}) for name in "AB")))
            run.write("A")
            run.write("B")
            run.send(run.report(run.job("orchestrator"), failure={"reason": "x"}, details=details))
            run.request("resume")
            self.assertEqual((run.state, "conflict" in run.refusal), (state, bool(details)))


class Context(unittest.TestCase):
    def test_the_goal_and_ancestors_stay_behind_a_reworked_thread(self):
        planner = Agent(name="Planner", bids={"GoalDefined": "exclusive"})
        run = Simulation(team(planner, coder(bids={"Plan": "exclusive"}), gate()))
        run.write("Planner", "Plan")
        run.write("Coder")
        run.review("Gate", "no")
        run.write("Coder")
        run.review("Gate", "still no")
        chain = [run.artefacts[each] for each in run.job("Coder").context_ids]
        self.assertEqual(
            [(it.type, it.version) for it in chain],
            [("GoalDefined", 1), ("Plan", 1), ("Review", 1), ("CodeCommit", 2), ("Review", 1)],
        )

    def test_the_goal_is_present_beyond_ten_levels(self):
        steps = [Agent(name=f"A{n}", bids={f"T{n}" if n else "Goal*": "claim"}) for n in range(14)]
        run = Simulation(team(*steps))
        for number in range(13):
            run.write(f"A{number}", f"T{number + 1}")
        chain = run.job("A13").context_ids
        self.assertEqual((chain[0], len(chain)), ("goal", 11))


class Joins(unittest.TestCase):
    def test_it_fires_once_whatever_the_order_and_only_on_accepted_work(self):
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["A", "B", "C"]}
        branches = [Agent(name=name, bids={"GoalDefined": "claim"}) for name in "ABC"]
        rival = Agent(name="Early", bids={"[ABC]": "exclusive"})
        config = team(
            *branches, rival, gate(bids={"B": "review"}), Agent(name="Join", synchronize={"on": on})
        )
        for order in itertools.permutations("ABC"):
            run = Simulation(config)
            for name in order:
                run.write(name, name)
            run.review("Gate", "no")
            run.write("B", "B")
            self.assertNotIn(("Join", "exclusive"), run.waiting_for())
            run.review("Gate")
            seen = [run.artefacts[each] for each in run.job("Join").context_ids]
            self.assertLessEqual(
                {("A", 1), ("B", 2), ("C", 1)}, {(it.type, it.version) for it in seen}
            )
            while run.open_jobs():
                run.write(run.open_jobs()[0].role, "Note")
            self.assertEqual([job.role for job in run.stored.jobs.values()].count("Join"), 1)

    def test_one_approval_does_not_fire_it_for_an_ancestor_that_is_then_rejected(self):
        on = {"ancestor_type": "CodeCommit", "require_descendants": ["Review"]}
        join = Agent(name="Join", synchronize={"on": on})
        run = Simulation(team(coder(), gate("Lint"), gate("Tests"), join))
        run.write("Coder")
        run.review("Lint")
        run.review("Tests", "no")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])

    def test_the_final_candidate_is_no_ancestor(self):
        on = {"ancestor_type": "CodeCommit", "require_descendants": ["Review"]}
        run = Simulation(team(coder(), gate(), coder("Join", bids={}, synchronize={"on": on})))
        run.write("Coder")
        run.review("Gate")
        run.write("Join", "Package")
        run.review("Gate")
        self.assertEqual(run.waiting_for(), [("orchestrator", "deliver")])


class Budgets(unittest.TestCase):
    def test_a_job_that_is_still_queued_when_the_money_is_gone_does_not_start(self):
        run = Simulation(team(*(coder(name, bids={"Goal*": "claim"}) for name in "ABC")))
        run.send(run.report(run.job("B"), "job_started", pup="pup"))
        run.send({**run.result(run.job("A"), "Note"), "cost_usd": 10})
        self.assertEqual(run.waiting_for(), [("B", "claim")])
        self.assertEqual([(job.role, job.state) for job in run.dispatched], [("C", "waiting")])
        run.write("B", "Note")
        self.assertEqual(run.state, "waiting")
        run.request("resume", usd=1)
        self.assertEqual(run.waiting_for(), [("C", "claim")])

    def test_the_time_of_a_cancelled_job_counts(self):
        run = Simulation(team(coder(), budget_minutes=1))
        run.send(run.report(run.job("Coder"), "job_started", pup="pup"))
        run.now_ms += 45_000
        run.request("cancel")
        run.request("resume")
        self.assertAlmostEqual(run.job("Coder").budget_seconds, 15, places=1)


class Leases(unittest.TestCase):
    def test_a_stale_attempt_is_refused_but_its_work_is_remembered(self):
        run = Simulation(team(coder()))
        late = {**run.result(run.job("Coder"), "CodeCommit", writes=True), "refs": ["refs/holt/x"]}
        run.send(run.report(run.job("Coder"), "job_started", pup="old"))
        run.send({"kind": "pup_started", "pup": "new"})
        run.send(late)
        job = run.job("Coder")
        self.assertEqual(
            (job.attempt, job.refs, list(run.artefacts)), (2, ["refs/holt/x"], ["goal"])
        )

    def test_crashes_are_retried_a_bounded_number_of_times(self):
        run = Simulation(team(coder()))
        for number in range(4):
            run.send(run.report(run.job("Coder"), "job_started", pup=str(number)))
            run.send({"kind": "pup_started", "pup": str(number + 1)})
        self.assertEqual(run.state, "failed")

    def test_a_failed_bid_script_falls_back_or_fails_the_claim(self):
        for strategy, state in (("exclusive", "running"), ("", "failed")):
            run = Simulation(team(coder(bids={}, bid_script=["x"], bidding_strategy=strategy)))
            run.send(run.report(run.job("Coder"), failure={"reason": "timed out"}))
            self.assertEqual(run.state, state)
        run.request("resume")
        run.bid("Coder", "exclusive")
        self.assertEqual(run.waiting_for(), [("Coder", "exclusive")])
