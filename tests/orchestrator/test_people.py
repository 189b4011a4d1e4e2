import json
import sys

import pexpect

from tests.support import COMMIT, HoltTest, check, emit, script, writer

ASK = emit("Clarify", "Which colour?", "Question")
COLOUR = f"""case $input in *'"type":"Answer"'*) ;; *) {ASK}; exit;; esac
echo "$input" | grep -o '"type":"Answer","payload":"[a-z]*' | cut -d'"' -f8 > colour"""
HUMAN = {"driver": "human", "bids": {"CodeCommit": "review"}}
COSTS_A_DOLLAR = COMMIT.replace('"summary"', '"cost_usd":1,"summary"')


class Questions(HoltTest):
    def test_a_question_waits_through_a_restart_and_holds_no_slot(self):
        self.up({"Coder": writer(COLOUR)})
        listener = self.spawn("questions", "--wait", "-f", "json")
        listener.stderr.readline()
        first = self.forage(state="waiting")
        self.assertEqual(first["reason"], "Coder asks: Which colour?")
        (question,) = json.loads(listener.communicate()[0])
        self.assertEqual(
            (question["workflow_id"], question["asked_by"], question["text"]),
            (first["workflow_id"], "Coder", "Which colour?"),
        )
        self.forage(state="waiting")  # the one slot was free
        self.holt("down")
        self.holt("up")
        self.fails("cannot approve", "approve", question["id"], status=2)
        self.fails("cannot resume", "resume", first["workflow_id"])
        self.holt("answer", question["id"][:8], "green")
        self.assertEqual(self.show(self.json("wait", first["workflow_id"]), "colour"), "green")
        self.fails("no open question", "answer", question["id"], "red")
        self.assertEqual(len(self.json("questions")), 1)

    def test_on_a_terminal_it_asks(self):
        self.up({"Coder": writer(COLOUR), "Owner": HUMAN})
        arguments = ["-m", "holt", "forage", "--wait", "--goal", "paint"]
        terminal = pexpect.spawn(sys.executable, arguments, cwd=self.root, env=self.env, timeout=90)
        self.addCleanup(terminal.close, force=True)
        terminal.expect("Your answer")
        terminal.sendline("blue")
        terminal.expect("Type yes to approve")
        terminal.sendline("yes")
        terminal.expect(pexpect.EOF)
        self.assertEqual(terminal.wait(), 0)
        self.assertEqual(self.show(self.json("status")[0], "colour"), "blue")


class Approvals(HoltTest):
    def test_a_person_is_asked_last_and_decides_on_one_commit(self):
        self.up(
            {
                "Coder": writer("echo x >> x"),
                "Owner": HUMAN,
                "Tests": check("test $(wc -l < x) -gt 1"),
            }
        )
        workflow_id = self.forage(state="waiting")["workflow_id"]
        (first,) = self.json("questions")
        self.assertEqual(
            first["commit"], self.artefacts(type="CodeCommit", version=2)[0]["payload"]
        )
        self.assertEqual(self.holt("diff", first["id"]).stdout.count("+x\n"), 2)
        self.holt("reject", first["id"], "{}")
        self.holt("wait", workflow_id, status=3)
        self.fails("no open question", "approve", first["id"])
        second = self.json("approve", workflow_id)
        result = self.json("wait", workflow_id)
        self.assertEqual(self.git("diff", second["commit"], result["branch"]), "")
        deciders = [
            job.details.get("decided_by")
            for job in self.board()._state(workflow_id).jobs.values()
            if job.role == "Owner"
        ]
        self.assertEqual(deciders, ["Test <test@example.invalid>"] * 2)

    def test_uncommitted_work_is_part_of_the_one_question(self):
        self.up({"Coder": writer("touch x", then=f"{COMMIT}; touch left"), "Owner": HUMAN})
        workflow_id = self.forage(state="waiting")["workflow_id"]
        question = self.json("approve", workflow_id)
        self.assertIn("It changes: left, x", question["text"])
        result = self.json("wait", workflow_id)
        self.assertEqual(self.git("diff", question["commit"], result["branch"]), "")


class Steering(HoltTest):
    def test_cancel_stops_the_job_keeps_its_work_and_resume_continues(self):
        block, release, mounts = self.gate()
        planner = script(emit("Plan"), {"GoalDefined": "exclusive"})
        coder = writer(
            f"echo half > x; echo begun >&2; {block}; echo whole > x", {"Plan": "exclusive"}
        )
        self.up({"Planner": planner, "Coder": coder}, mounts=mounts)
        goal = self.start()
        self.await_log("begun")
        self.assertEqual(self.json("cancel", goal)["state"], "cancelled")
        self.eventually(lambda: self.json("status", goal)["attempts"])
        self.assertEqual(self.git("show", self.json("status", goal)["attempts"][0] + ":x"), "half")
        self.fails("cannot cancel", "cancel", goal)
        release()
        self.assertEqual(self.show(self.json("resume", goal, "--wait"), "x"), "whole")
        self.assertEqual(len(self.artefacts(type="Plan")), 1)

    def test_resume_gives_a_failed_workflow_more_rounds(self):
        agents = {"Coder": writer("echo x >> x"), "Tests": check("test $(wc -l < x) -gt 3")}
        self.up(agents, orchestrator={"max_review_iterations": 1})
        goal = self.forage(state="failed")["workflow_id"]
        self.assertEqual(self.show(self.json("resume", goal, "--wait"), "x").count("x"), 4)

    def test_revise_goes_through_the_gates_again_and_moves_the_branch(self):
        coder = writer("case $input in *louder*) echo HI >> x;; *) echo hi >> x;; esac")
        self.up({"Coder": coder, "Tests": check("true")})
        first = self.forage()
        second = self.json("revise", first["workflow_id"], "louder", "--wait")
        self.assertEqual((second["branch"], self.show(second, "x")), (first["branch"], "hi\nHI"))
        self.assertEqual(self.git("rev-parse", f"{second['branch']}^"), self.base)
        self.assertEqual(len(self.artefacts(produced_by_role="Tests")), 2)
        self.git("checkout", "--quiet", first["branch"])
        third = self.json("revise", first["workflow_id"], "again", "--wait")
        self.assertEqual(
            (third["branch"], self.git("rev-parse", "HEAD")),
            (first["branch"] + "-2", second["commit"]),
        )


class Budgets(HoltTest):
    def test_money_is_counted_across_reworks_and_can_be_topped_up(self):
        self.up(
            {
                "Coder": writer("echo x >> x", then=COSTS_A_DOLLAR),
                "Tests": check("test $(wc -l < x) -gt 2"),
            }
        )
        paused = self.forage("do it", "--budget-usd", "1.5", state="waiting")
        self.assertEqual(
            (paused["cost_usd"], paused["reason"]), (2, "it has spent $2 of its budget of $1.5")
        )
        self.assertIn("--budget-usd", self.fails("cannot resume", "resume", paused["workflow_id"]))
        self.assertEqual(
            self.json("resume", paused["workflow_id"], "--budget-usd", "5", "--wait")["cost_usd"], 3
        )
        # The gate's job that the budget held back never ran, so nothing counts it.
        status = self.json("status", paused["workflow_id"])
        receipt = json.loads(self.git("notes", "--ref", "holt", "show", status["commit"]))
        for rows in (status["spend"], receipt["predicate"]["agents"]):
            self.assertEqual([(it["jobs"], it["cost_usd"]) for it in rows], [(3, 3), (3, None)])

    def test_time_is_enforced_during_a_job(self):
        block, release, mounts = self.gate()
        self.up({"Coder": writer(f"{block}; echo x > x")}, mounts=mounts, budget={"minutes": 0.01})
        paused = self.forage(state="waiting")
        self.assertIn("time budget ran out", paused["reason"])
        release()
        self.holt("resume", paused["workflow_id"], "--budget-minutes", "5", "--wait")

    def test_a_job_that_queued_gets_only_the_time_that_is_left(self):
        agents = {name: script(emit("Chore"), {"GoalDefined": "claim"}) for name in "AB"}
        agents["Worker"] = script(f"sleep 3; {emit('Done')}", {"Chore": "exclusive"})
        self.up(agents, budget={"minutes": 5 / 60})  # enough for either chore, but not for both
        self.assertIn("time budget", self.forage(state="waiting")["reason"])


class Joins(HoltTest):
    def test_a_join_sees_every_branch_in_its_context_and_its_checkout(self):
        agents = {
            name: writer(f"echo {name} > {name}", {"GoalDefined": "claim"}, then=emit(name))
            for name in ("Docs", "Notes")
        }
        join = writer(
            """cat Docs Notes > both; echo "$input" | grep -c '"type":"Docs".*"type":"Notes"\\|"type":"Notes".*"type":"Docs"' >&2"""
        )
        del join["bids"]
        on = {"ancestor_type": "GoalDefined", "require_descendants": ["Docs", "Notes"]}
        self.up({**agents, "Join": {**join, "synchronize": {"on": on}}})
        self.assertEqual(self.show(self.forage(), "both"), "Docs\nNotes")
        (joined,) = self.artefacts(produced_by_role="Join")
        self.assertEqual(len(joined["source_artefacts"]), 2)
