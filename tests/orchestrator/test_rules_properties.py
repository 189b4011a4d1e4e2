"""For any team and any order or repetition of messages, the promises hold."""

import collections
import random
import unittest

from holt.config.model import BIDS, Agent, fixed_bid
from tests.orchestrator.simulation import Simulation, team, tree_of

TYPES = ("CodeCommit", "CodeCommit", "Plan", "Doc")
RUNS = 400


def random_team(dice):
    agents = [Agent(name="Writer", writable=True, bids={"GoalDefined": dice.choice(BIDS[1:3])})]
    for number in range(dice.randint(0, 4)):
        how = dice.choice(
            [
                {"bids": {"CodeCommit": "review"}},
                {"bids": {kind: dice.choice(BIDS) for kind in ("GoalDefined", *TYPES)}},
                {"bidding_strategy": dice.choice(BIDS)},
                {"bid_script": ["bid"], "bids": {kind: dice.choice(BIDS) for kind in TYPES}},
            ]
        )
        stage, writable = dice.randint(0, 2), dice.random() < 0.6
        agents.append(Agent(name=f"A{number}", writable=writable, review_stage=stage, **how))
    return team(
        *agents[dice.random() < 0.1 :] or agents,
        max_review_iterations=dice.randint(0, 3),
        max_jobs=20,
    )


def random_report(dice, run, job):
    roll = dice.random()
    if roll < 0.02:
        return run.report(job, failure={"reason": "it broke"})
    if roll < 0.07:
        return run.report(job, "job_interrupted", crashed=dice.random() < 0.5)
    if job.state == "queued" and roll < 0.4:
        return run.report(job, "job_started", pup="pup")
    if job.kind == "bid":  # a script that bids as its table says, so that we know the gates
        return run.report(
            job, bid=fixed_bid(run.config.agents[job.role], run.artefacts[job.target_id].type)
        )
    if job.role == "orchestrator":
        return run.host_result(job)
    if roll > 0.95:
        return run.result(job, dice.choice(["ApprovalRequest", "Query"]), "Question", "?")
    if roll > 0.93:
        return run.report(job, failure={"reason": "rate limit"}, status="limited", cost_usd=4)
    if job.kind == "review" and roll < 0.92:
        return run.result(job, "Review", "Review", dice.choice(["{}", "{}", "{}", "no"]))
    structure = dice.choice(["Standard"] * 12 + ["Terminal"] * 4 + ["Review", "Failure"])
    changes = {"writes": dice.random() < 0.8, "uncommitted": dice.random() < 0.3}
    return run.result(job, dice.choice(TYPES), structure, "{}", **changes)


def be_the_person(dice, run):
    for _, question in run.stored.open_questions()[:1]:
        run.request(
            dice.choice(["answer", "approve", "approve", "reject"]), question_id=question.id
        )
    run.request("resume", usd=5)


def play(seed):
    dice = random.Random(seed)
    run, in_flight, delivered = Simulation(random_team(dice)), [], []
    run.restarts_every = 5
    for _ in range(2000):
        if run.state == "waiting":
            be_the_person(dice, run)
        elif run.state == "running" and dice.random() < 0.02:
            run.request("cancel")
        elif run.state != "running":
            if run.stored.renewals > 1 or dice.random() < 0.5:
                break
            run.request("revise" if run.state == "succeeded" else "resume", usd=5)
        if not run.open_jobs():
            continue
        in_flight.append(random_report(dice, run, dice.choice(run.open_jobs())))
        if delivered and dice.random() < 0.2:
            in_flight.append(dice.choice(delivered))
        if dice.random() < 0.02:
            in_flight.append({"kind": "pup_started", "pup": "another"})
        dice.shuffle(in_flight)
        while in_flight and dice.random() < 0.7:
            delivered.append(in_flight.pop())
            run.send(delivered[-1])
    for message in in_flight:
        run.send(message)
    return run


class Promises(unittest.TestCase):
    def test_every_claim_ends_and_every_gate_passed_the_branch(self):
        seen = collections.Counter()
        for seed in range(RUNS):
            with self.subTest(seed=seed):
                run = play(seed)
                self.check_ended(run)
                seen[run.state] += 1
                if run.stored.workflow.branch:
                    seen["gated branches"] += self.check_gates(run)
        # The runs must really reach what they are meant to test.
        self.assertGreater(min(seen[key] for key in ("failed", "gated branches", "unclaimed")), 5)

    def check_ended(self, run):
        stored = run.stored
        self.assertFalse(stored.workflow.is_open)
        self.assertEqual([claim for claim in stored.claims.values() if claim.is_open], [])
        self.assertEqual([job for job in stored.jobs.values() if job.is_pending], [])
        endings = [name for name, _ in run.events].count("workflow_finished")
        self.assertIn(endings, range(1, stored.renewals + 2))  # a stalemate is renewed too
        results = collections.Counter(
            node.job_id
            for node in stored.nodes.values()
            if node.job_id in stored.jobs and node.structural_type != "Question"
        )
        self.assertLessEqual(max(results.values(), default=1), 1)

    def check_gates(self, run):
        self.assertIn("succeeded", [data.get("state") for _, data in run.events])
        tree = tree_of(run.stored.workflow.commit)
        gates = {
            it.name for it in run.config.agents.values() if fixed_bid(it, "CodeCommit") == "review"
        }
        passed = {
            job.role
            for job in run.stored.jobs.values()
            if job.kind == "review"
            and job.result_id
            and tree_of(job.start) == tree
            and run.artefacts[job.result_id].payload == "{}"
        }
        self.assertLessEqual(gates, passed)
        return bool(gates)
