"""What the rules tell `watch` and scripts: each event's fields, and when there is none."""

import unittest

from holt.config.model import Agent
from tests.orchestrator.simulation import Simulation, coder, team
from tests.orchestrator.test_rules_children import HOST, contest, graph
from tests.orchestrator.test_rules_queue import results
from tests.orchestrator.test_rules_steering import started


class Claims(unittest.TestCase):
    def test_a_claim_is_told_with_its_bid_and_its_grant(self):
        run = Simulation(team(coder()))
        (claim_id,) = run.stored.claims
        (created,) = run.told("claim_created")
        self.assertEqual((created["id"], created["artefact_id"]), (claim_id, "goal"))
        about = {"claim_id": claim_id, "agent_name": "Coder"}
        self.assertEqual(run.told("bid_submitted"), [{**about, "bid_type": "exclusive"}])
        self.assertEqual(
            run.told("claim_granted"), [{**about, "grant_type": "exclusive", "agent_image_id": ""}]
        )

    def test_a_rejection_its_rework_and_the_approval_name_each_other(self):
        run = started()
        run.do("Coder")
        first, review = run.newest("CodeCommit"), run.job("Gate")
        run.do("Gate", payload="no")
        rework = run.job("Coder")
        run.settle()
        second = run.newest("CodeCommit")
        self.assertEqual(
            run.told("review_rejected"),
            [{"original_artefact_id": first.id, "reviewer_role": "Gate", "feedback": "no"}],
        )
        sent_back = {
            "feedback_claim_id": rework.claim_id,
            "original_claim_id": review.claim_id,
            "target_agent_role": "Coder",
            "iteration": 1,
        }
        self.assertEqual(run.told("feedback_claim_created"), [sent_back])
        self.assertEqual(run.told("claim_created")[2]["granted_exclusive_agent"], "Coder")
        reworked = {
            "new_artefact_id": second.id,
            "logical_id": first.id,
            "new_version": 2,
            "previous_version_id": first.id,
            "artefact_type": "CodeCommit",
            "produced_by_role": "Coder",
        }
        self.assertEqual(run.told("artefact_reworked"), [reworked])
        self.assertEqual(
            run.told("review_approved"),
            [{"original_artefact_id": second.id, "reviewer_role": "Gate"}],
        )

    def test_feedback_is_cut_at_200_bytes_and_stays_text(self):
        cases = {
            "x" * 200: "x" * 200,
            "x" * 201: "x" * 200 + "...",
            "x" * 199 + "é": "x" * 199 + "...",
            "half a pair \ud83d": "half a pair ?",
        }
        for payload, feedback in cases.items():
            run = started()
            run.do("Coder")
            run.do("Gate", payload=payload)
            self.assertEqual(run.told("review_rejected")[0]["feedback"], feedback)

    def test_a_terminal_is_told_with_its_maker(self):
        run = Simulation(team(coder()))
        run.write("Coder", "Done", structural_type="Terminal")
        self.assertEqual(
            run.told("workflow_completed"),
            [
                {
                    "artefact_id": run.newest("Done").id,
                    "artefact_type": "Done",
                    "produced_by": "Coder",
                }
            ],
        )


class Jobs(unittest.TestCase):
    def test_only_an_agents_work_is_told_and_with_how_it_ended(self):
        run = Simulation(team(coder(bid_script=["x"])))
        run.start("Coder")
        run.bid("Coder", "exclusive")
        run.start("Coder")
        about = {"job_id": run.job("Coder").id, "agent_name": "Coder", "kind": "exclusive"}
        run.break_down("Coder")
        self.assertEqual(run.told("job_started"), [{**about, "attempt": 1}])
        self.assertEqual(
            run.told("job_finished"),
            [{**about, "attempt": 1, "state": "failed", "reason": "it broke"}],
        )

    def test_an_outage_says_when_the_next_attempt_is(self):
        run = started()
        run.send(run.report(job := run.job("Coder"), "job_interrupted", outage="no engine"))
        self.assertEqual(
            run.told("job_progress"),
            [{"job_id": job.id, "agent_name": "Coder", "text": "no engine; trying again in 1s"}],
        )


class Workflows(unittest.TestCase):
    def test_the_end_is_told_with_the_result_or_the_reason(self):
        run = started()
        run.request("cancel")
        run.request("resume")
        run.settle()
        cancelled = {"state": "cancelled", "reason": "cancelled by Me", "branch": None}
        succeeded = {"state": "succeeded", "reason": "", "branch": "holt/goal"}
        self.assertEqual(
            run.told("workflow_finished"),
            [
                {"workflow_id": "goal", **cancelled, "commit": None},
                {"workflow_id": "goal", **succeeded, "commit": run.stored.workflow.commit},
            ],
        )
        self.assertEqual(run.told("workflow_resumed"), [{"workflow_id": "goal"}])

    def test_a_wait_is_told_once_and_so_is_its_end(self):
        run = started()
        run.pause("Coder")
        run.send({"kind": "pup_started", "pup": "new"})
        run.request("resume")
        self.assertEqual(
            run.told("workflow_waiting"),
            [{"workflow_id": "goal", "reason": "Coder stopped: it broke", "phase": "paused"}],
        )
        self.assertEqual(run.told("workflow_resumed"), [{"workflow_id": "goal"}])

    def test_a_request_is_answered_before_its_effects_are_told(self):
        run = started()
        run.request("cancel")
        self.assertEqual(run.news[0][0], "person_acted")

    def test_a_goal_is_told_as_accepted_only_if_no_claim_shows_it(self):
        run = started()
        run.post("at once", land_on="main")
        run.post("next", base=None, after=["goal"])
        self.assertEqual(run.told("goal_accepted"), [{"workflow_id": "next", "after": ["goal"]}])

    def test_a_try_is_told_with_what_it_is_on_and_its_conflicts(self):
        run = results("b")
        run.clashes = [{"goal", "b"}]
        run.request("land", others=["b"])
        run.settle(only=[HOST])
        first, second = run.told("landing_tried")
        on_main = {"branch": "main", "onto": run.branches["main"], "is_speculative": False}
        self.assertEqual(first, {**on_main, "commit": run.job("Gate").start, "conflicts": []})
        self.assertEqual(
            (second["onto"], second["is_speculative"], second["conflicts"]),
            (first["commit"], True, ["file"]),
        )


class Children(unittest.TestCase):
    def test_they_are_listed_as_they_start(self):
        run = graph()
        (told,) = run.told("children_started")
        self.assertEqual(
            (told["is_contest"], told["children"][2]),
            (False, {"key": "c", "id": run.child("c"), "title": "C", "after": ["a"]}),
        )

    def test_a_childs_change_is_told_once_with_its_reason(self):
        run = graph()
        run.pause("Coder")
        run.send({"kind": "pup_started", "pup": "new"})
        paused = {"state": "waiting", "phase": "paused", "reason": "Coder stopped: it broke"}
        self.assertEqual(
            [it for it in run.told("child_changed") if it["key"] == "a"],
            [{"key": "a", "id": run.child("a"), **paused}],
        )

    def test_the_winner_is_told_with_the_reason(self):
        run = contest(Agent(name="Judge"), judge="Judge")
        run.settle(only=["Coder", "Gate", HOST])
        run.do("Judge", details={"winner": run.job("Judge").tips[1]})
        self.assertEqual(
            run.told("contender_chosen"),
            [{"id": run.child("2"), "number": 2, "reason": "Judge chose it"}],
        )
