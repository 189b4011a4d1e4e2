"""What a job is given: its context and its commit, for posted artefacts and for joins too."""

import unittest

from holt.blackboard.records import Artefact, Workflow
from holt.blackboard.state import WorkflowState
from holt.config.model import Agent
from tests.orchestrator.simulation import BASE, Simulation, coder, gate, team
from tests.orchestrator.test_rules_children import HOST
from tests.orchestrator.test_rules_steering import DOUBT, post, started

READER = Agent(name="Reader", bids={"Note": "claim"})


def types(run, role):
    return [run.artefacts[each].type for each in run.job(role).context_ids]


def joiner(ancestor, *descendants, name="Join", **keys):
    on = {"ancestor_type": ancestor, "require_descendants": list(descendants)}
    return Agent(name=name, synchronize={"on": on, **keys})


def maker(name, source="GoalDefined"):
    return coder(name, bids={source: "claim"})


class Posted(unittest.TestCase):
    def begin(self, run, **fields):
        """Start the workflow `other` with an artefact that is no goal."""
        run.states["other"] = WorkflowState(Workflow(id="other", config_digest=run.digest))
        run.send({"kind": "pup_started", "pup": "pup"})
        self.assertEqual(run.states["other"].workflow.state, "running")
        artefact = Artefact(id="other", **fields)
        run.send({"kind": "posted", "workflow_id": "other", "artefact": artefact.as_dict()})

    def test_reviewing_a_posted_commit_is_work(self):
        run = Simulation(team(gate()))
        self.begin(run, type="CodeCommit")
        run.review("Gate")
        self.assertEqual(run.states["other"].workflow.state, "succeeded")

    def test_a_lone_terminal_succeeds_and_gives_what_comes_after_it_an_empty_base(self):
        run = started()
        self.begin(run, type="Done", structural_type="Terminal")
        self.assertEqual(run.states["other"].workflow.state, "succeeded")
        run.post("next", base=None, after=["other"])
        self.assertEqual(run.states["next"].workflow.base, "")

    def test_a_workflow_that_was_imported_without_its_goal_takes_posts(self):
        run = Simulation(team(READER))
        run.states["other"] = WorkflowState(Workflow(id="other", config_digest=run.digest))
        note = Artefact(type="Note", source_artefacts=["other"])
        run.send({"kind": "posted", "workflow_id": "other", "artefact": note.as_dict()})
        run.write("Reader", "Remark")
        self.assertEqual(run.states["other"].workflow.state, "succeeded")

    def test_a_posted_question_or_answer_gets_a_claim(self):
        for kind in ("Question", "Answer"):
            run = Simulation(team(READER))
            post(run, structural_type=kind)
            self.assertEqual(run.waiting_for(), [("Reader", "claim")])

    def test_so_does_an_agents_answer(self):
        run = Simulation(team(coder(), READER))
        run.write("Coder", "Note", structural_type="Answer")
        self.assertEqual(run.waiting_for(), [("Reader", "claim")])

    def test_sources_that_are_unknown_or_circular_do_no_harm(self):
        run = Simulation(team(READER))
        post(run, id="loop", type="Loop", source_artefacts=["loop", "unknown"])
        post(run, source_artefacts=["loop", "unknown"])
        self.assertEqual(
            (types(run, "Reader"), run.job("Reader").start), (["GoalDefined", "Loop"], "")
        )

    def test_a_job_starts_at_the_nearest_source_with_a_commit_and_sees_no_terminal(self):
        run = Simulation(team(coder(), READER))
        run.write("Coder", "Done", structural_type="Terminal")
        done = run.newest("Done")
        post(run, source_artefacts=["goal", done.id])
        self.assertEqual(
            (types(run, "Reader"), run.job("Reader").start), (["GoalDefined"], done.commit)
        )

    def test_every_job_gets_the_goals_attachments_and_allowed_paths(self):
        run = Simulation(team(coder()), Artefact(type="Issue"), allowed=["/ci"])
        self.assertEqual((types(run, "Coder"), run.job("Coder").allowed), (["Issue"], ["/ci"]))

    def test_a_job_that_queues_beside_holts_question_shows_as_queued(self):
        run = started(READER)
        run.do("Coder")
        run.do("Gate", details=DOUBT)
        post(run)
        self.assertEqual((run.state, run.stored.workflow.phase), ("running", "queued"))


class Starts(unittest.TestCase):
    def test_a_job_keeps_the_start_that_it_reports_or_else_the_one_it_was_given(self):
        run = started()
        writing = run.job("Coder")
        run.do("Coder")
        review = run.job("Gate")
        run.break_down("Gate")
        self.assertEqual((run.now(writing).start, run.now(review).start), (BASE, review.start))

    def test_the_first_jobs_base_is_the_head_too(self):
        run = started()
        run.post("other", base=None)
        run.send({**run.result(run.job("Coder", "other"), "Note"), "base": "found"})
        self.assertEqual(run.states["other"].workflow.head, "found")


class Joins(unittest.TestCase):
    def test_each_join_fires_as_it_bids_and_its_claim_completes(self):
        joins = joiner("GoalDefined", "A"), joiner("GoalDefined", "A", name="Too", bid="claim")
        run = Simulation(team(maker("A"), *joins))
        run.write("A", "A")
        jobs = run.open_jobs()
        self.assertEqual(
            [(it.role, it.kind, run.claim_of(it).status) for it in jobs],
            [("Join", "exclusive", "pending_exclusive"), ("Too", "claim", "pending_parallel")],
        )
        for job in jobs:
            run.write(job.role, "Note")
            self.assertEqual(run.claim_of(job).status, "complete")

    def test_its_context_is_every_branch_and_its_result_cites_them(self):
        makers = maker("Plan"), maker("Aside"), maker("A", "Plan"), maker("B"), maker("C")
        run = Simulation(team(*makers, joiner("GoalDefined", "A", "B", "C")))
        for name in ("Plan", "Aside", "A"):
            run.write(name, name)
        run.write("B", "B", structural_type="Terminal")
        run.write("C", "C")
        self.assertEqual(types(run, "Join"), ["GoalDefined", "Plan", "A", "B", "C"])
        run.write("Join", "Note")
        self.assertCountEqual(run.newest("Note").sources, [run.newest(it).id for it in "ABC"])

    def test_its_context_holds_the_ancestor_however_deep(self):
        steps = [maker(f"T{number + 1}", f"T{number}") for number in range(12)]
        run = Simulation(team(maker("T0"), *steps, joiner("T0", "T12")))
        for number in range(13):
            run.write(f"T{number}", f"T{number}")
        self.assertIn("T0", types(run, "Join"))

    def test_it_starts_on_a_writers_uncommitted_work_too(self):
        run = Simulation(team(coder(), joiner("GoalDefined", "CodeCommit")))
        run.write("Coder", uncommitted=True)
        self.assertEqual(run.job("Join").tips, [run.newest("CodeCommit").commit])

    def test_a_posted_branch_brings_the_commit_above_it_if_there_is_one(self):
        run = Simulation(team(coder(), joiner("GoalDefined", "A", "B")))
        run.write("Coder")
        work = run.newest("CodeCommit")
        post(run, type="A")
        post(run, type="B", source_artefacts=[work.id])
        self.assertEqual(run.job("Join").tips, [work.commit])

    def test_what_does_not_descend_from_the_ancestor_does_not_count(self):
        run = Simulation(team(maker("Plan"), maker("A"), joiner("Plan", "A")))
        run.write("Plan", "Plan")
        run.write("A", "A")
        self.assertEqual(run.waiting_for(), [(HOST, "merge")])

    def test_of_nested_ancestors_the_nearest_fires_and_only_it(self):
        run = Simulation(team(joiner("Plan", "A")))
        post(run, id="outer", type="Plan")
        post(run, id="inner", type="Plan", source_artefacts=["outer"])
        post(run, type="A", source_artefacts=["inner"])
        self.assertEqual((len(run.open_jobs()), run.stored.joins[0][1]), (1, "inner"))

    def test_it_fires_again_for_an_ancestor_with_branches_of_its_own(self):
        run = Simulation(team(joiner("Plan", "A")))
        for plan in ("first", "second"):
            post(run, id=plan, type="Plan")
            post(run, type="A", source_artefacts=[plan])
        self.assertEqual(len(run.open_jobs()), 2)

    def test_it_does_not_fire_once_a_job_elsewhere_has_failed(self):
        run = Simulation(team(maker("A"), READER, joiner("GoalDefined", "A")))
        post(run)
        run.break_down("Reader")
        run.write("A", "A")
        self.assertEqual((run.state, run.open_jobs()), ("failed", []))
