"""Goals that are more than one workflow: chains, graphs of tasks and contests."""

import json
import os
import signal

import yaml

from tests.plugins.commands.test_land import OBEDIENT, LandTest
from tests.support import check, emit, script, writer

LEAD = {"driver": "human", "bids": {"CodeCommit": "review"}}


class Chains(LandTest):
    def test_base_starts_anywhere_with_a_dirty_tree(self):
        self.begin()
        self.project.commit({"later": "x\n"})
        self.project.write({"words": "edited\n"})
        done = self.forage("test ! -e later; echo a >a", "--base", "HEAD~1")
        self.assertEqual(self.git("rev-parse", done["commit"] + "^"), self.base)
        self.fails("unknown base 'nope'", "forage", "x", "--base", "nope")

    def test_after_starts_from_several_results_and_lands_after_them(self):
        self.begin()
        first, second = self.start("echo a >a"), self.start("echo b >b")
        done = self.forage("cat a b >c", "--after", first, "--after", second)
        self.assertEqual(self.show(done, "c"), "a\nb")
        self.assertIn("must land first", self.land("last", status=1)[0]["reason"])
        self.land("--all")
        self.assertEqual(self.git("rev-list", "--count", f"{self.base}..main"), "3")
        self.assert_all_gated(self.base)

    def test_it_waits_and_says_why_while_the_one_before_has_failed(self):
        _, mend, mounts = self.gate()
        self.begin(mounts=mounts)
        first = self.start(f"test -e {mounts[0]}/open; echo a >a")
        second = self.forage("cp a b", "--after", first, state="waiting")
        self.assertEqual(second["reason"], f"it comes after {first[:8]}, which is failed")
        mend()
        self.holt("resume", first)
        self.assertEqual(self.show(self.json("wait", second["workflow_id"]), "b"), "a")

    def test_a_queued_goal_keeps_a_base_that_the_user_prunes(self):
        wait, release, mounts = self.gate()
        self.begin({"Coder": {**OBEDIENT, "max_concurrent": 1}}, mounts=mounts)
        self.start(f"{wait}; touch a")
        self.project.commit({"mine": "draft\n"})
        self.start("cp mine copy")
        self.git("reset", "--hard", self.base)
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "--quiet", "--prune=now")
        release()
        self.assertEqual(self.show(self.json("wait", "last"), "copy"), "draft")

    def test_a_goal_from_a_linked_worktree_starts_there(self):
        self.begin()
        other = self.scratch / "other"
        self.git("worktree", "add", "--quiet", "-b", "side", str(other))
        self.project.commit({"only-on-main": "x\n"})
        self.holt("forage", "--name", "default-1", "--wait", "--land", "echo a >a", cwd=other)
        self.assertEqual(self.git("diff", "--name-only", self.base, "side"), "a")


class Graphs(LandTest):
    def tasks(self, **goals):
        listed = [
            {"id": key, "goal": goal, "after": after} for key, (goal, *after) in goals.items()
        ]
        (self.root / "tasks.yml").write_text(yaml.safe_dump({"tasks": listed}))
        return "--tasks", "tasks.yml"

    def task(self, key):
        return next(it for it in self.json("status", "last")["tasks"] if it["id"] == key)

    def test_each_task_is_one_gated_commit_and_people_are_asked_once(self):
        self.begin({"Lead": LEAD})
        seen = """printf %s "$input" | grep -c 'a (echo a .*)[:] done.*the whole[ ]goal' >d"""
        graph = self.tasks(
            c=("cat a b >c", "a", "b"), a=("echo a >a",), b=("echo b >b",), d=(seen, "a")
        )
        self.forage("the whole goal", *graph, state="waiting")
        self.assertEqual(len(self.json("questions")), 1)
        self.holt("approve", "last")
        done = self.json("wait", "last")
        self.assertEqual((self.show(done, "c"), self.show(done, "d")), ("a\nb", "1"))
        self.assertEqual(self.git("rev-list", "--count", f"main..{done['branch']}"), "4")
        self.assert_all_gated("main", done["branch"])
        self.assertRegex(self.holt("status", "last").stdout, r"✓ +└─ c \(after a, b\): cat a b >c")
        self.assertEqual(len(self.holt("status", "-f", "table").stdout.splitlines()), 5)
        self.land("last")
        self.assertEqual(self.git("rev-parse", "main"), done["commit"])
        self.git("reset", "--soft", self.base)
        self.git("commit", "--quiet", "--message", "squashed")
        self.holt("verify", "HEAD", "--require", "Lead")

    def test_a_failed_task_stops_only_those_after_it(self):
        _, mend, mounts = self.gate()
        self.begin(mounts=mounts)
        graph = self.tasks(
            a=(f"test -e {mounts[0]}/open; touch a",), b=("cp a b", "a"), c=("touch c",)
        )
        self.assertIn("task a", self.forage("all", *graph, state="failed")["reason"])
        self.assertEqual([self.task(it)["phase"] for it in "abc"], ["failed", "blocked", "landed"])
        mend()
        done = self.json("resume", "last", "--wait")
        self.assertEqual(self.git("diff", "--name-only", "main", done["branch"]), "a\nb\nc")

    def test_the_finished_tasks_of_a_failed_graph_can_be_applied_with_a_warning(self):
        self.begin()
        self.forage("all", *self.tasks(a=("false",), b=("touch b",)), state="failed")
        self.assertIn("Tasks may be missing", self.holt("apply", "last").stderr)
        self.assertTrue((self.root / "b").exists())

    def test_a_task_can_be_waived_and_revised_and_so_can_the_whole(self):
        self.begin({"Odd": check("test ! -e a || test -e b")})
        graph = self.tasks(a=("touch a #rework: true",), b=("touch b #rework: echo more >b", "a"))
        self.forage("true #rework: touch whole", *graph, state="waiting")
        self.holt("waive", "last", "Odd", "--reason", "b mends it", "--wait")
        self.holt("revise", self.task("b")["workflow_id"], "more", "--wait")
        self.assertEqual(self.show(self.json("wait", "last"), "b"), "more")
        done = self.json("revise", "last", "and the whole", "--wait")
        self.assertEqual(self.git("diff", "--name-only", "main", done["branch"]), "a\nb\nwhole")
        self.assertEqual(self.git("rev-list", "--count", f"main..{done['branch']}"), "4")

    def test_it_outlives_a_crash_and_is_cancelled_as_one(self):
        wait, release, mounts = self.gate()
        self.begin(mounts=mounts)
        graph = self.tasks(a=(f"echo waiting; {wait}; touch a",), b=("cp a b", "a"))
        self.holt("forage", *graph)
        self.await_log("waiting")
        self.holt("cancel", "last")
        self.assertEqual([self.task(it)["state"] for it in "ab"], ["cancelled"] * 2)
        self.holt("resume", "last")
        for service in ("orchestrator", "pups"):
            os.kill(self.pid(service), signal.SIGKILL)
        release()
        self.assertEqual(
            self.git("diff", "--name-only", "main", self.json("wait", "last")["branch"]), "a\nb"
        )

    def test_a_graph_that_was_exported_part_way_resumes_after_import(self):
        wait, release, mounts = self.gate()
        self.begin(mounts=mounts)
        self.holt("forage", *self.tasks(a=("touch a",), b=(f"echo waiting; {wait}; cp a b", "a")))
        self.await_log("waiting")
        exported = self.holt("export").stdout.encode()
        self.holt("destroy", "--yes")
        self.holt("up")
        self.holt("import", "-", stdin=exported)
        release()
        self.assertEqual(
            self.git(
                "diff", "--name-only", "main", self.json("resume", "last", "--wait")["branch"]
            ),
            "a\nb",
        )

    def test_one_budget_covers_the_graph(self):
        costly = "git add -A; git commit -qm work; " + emit(
            "CodeCommit", "$(git rev-parse HEAD)"
        ).replace("'{", """'{"cost_usd":1,""")
        self.begin({"Coder": writer("date +%N >>log", then=costly)})
        graph = self.tasks(a=("x",), b=("x", "a"), c=("x", "b"))
        paused = self.forage("all", *graph, "--budget-usd", "1.5", state="waiting")
        self.assertEqual(paused["cost_usd"], 2)
        self.assertEqual(self.json("resume", "last", "--budget-usd", "5", "--wait")["cost_usd"], 3)

    def test_a_planners_graph_is_corrected_shown_and_only_then_run(self):
        def plan(*tasks):
            answer = {
                "artefact_type": "Tasks",
                "summary": "s",
                "artefact_payload": json.dumps({"tasks": tasks}),
            }
            return f"echo '{json.dumps(answer)}'".replace("echo", "printf %s", 1)

        a, b = {"id": "a", "goal": "touch a"}, {"id": "b", "goal": "cp a b", "after": ["a"]}
        answers = f"case $input in *add?b*) {plan(a, b)};; *cycle*) {plan(a)};; *) {plan({**a, 'after': 'a'})};; esac"
        self.begin({"Planner": script(answers, {"SplitRequest": "exclusive"})})
        self.assertIn(
            "a: touch a", self.holt("forage", "--split", "--wait", "all", status=3).stderr
        )
        self.assertEqual(len(self.json("status")), 1)
        self.holt("reject", "last", "add b")
        asked = self.holt("wait", "last", status=3).stderr
        self.assertIn("b (after a)", asked)
        self.assertNotIn("holt diff", asked)
        self.holt("approve", "last")
        self.assertEqual(
            self.git("diff", "--name-only", "main", self.json("wait", "last")["branch"]), "a\nb"
        )
        self.assertEqual(len(self.forage("all", "--split", "--yes")["tasks"]), 1)

    def test_nothing_is_started_that_cannot_work(self):
        self.begin()
        self.fails("no agent can split the goal", "forage", "--split", "x")
        self.fails("invalid tasks.yml", "forage", *self.tasks(a=("x", "b"), b=("x", "a")))
        self.fails(
            "invalid number of contenders",
            "forage",
            "--best-of",
            "0",
            "--base",
            "HEAD",
            "x",
            status=2,
        )
        self.fails("unknown column 'brnach'", "forage", "--wait", "x", "-c", "brnach", status=2)
        self.assertEqual(self.json("status"), [])


class Contests(LandTest):
    GOAL = "[ $HOLT_CONTENDER != 1 ]; seq $HOLT_CONTENDER >answer #rework: echo revised >answer"

    def test_the_smallest_survivor_wins_and_a_person_may_take_another(self):
        self.begin({"Other": OBEDIENT})
        done = self.forage(self.GOAL, "--best-of", "3")
        compared = [
            (it["agent"], it["state"], it["changed_lines"], it["is_winner"])
            for it in done["contenders"]
        ]
        self.assertEqual(
            compared,
            [
                ("Coder", "failed", None, False),
                ("Other", "succeeded", 2, True),
                ("Coder", "succeeded", 3, False),
            ],
        )
        self.assertRegex(
            self.holt("status", "last").stdout, r"✓ 2 Other +\w{8} +Tests passed +2 lines .* winner"
        )
        self.assertEqual(self.git("branch", "--list", "holt/*").strip(), done["branch"])
        self.assertIn("==> Other", self.holt("logs", "last").stderr)
        loser = done["contenders"][2]["workflow_id"]
        self.assertIn("+3", self.holt("diff", loser).stdout)
        self.assertEqual(self.show(self.json("pick", loser, "--wait"), "answer"), "1\n2\n3")
        self.holt("verify", done["branch"], "--require", "Tests")

    def test_the_judge_sees_no_authors_and_its_choice_is_taken(self):
        choose = """python3 -c 'import json,sys; print(next(a["payload"].split()[1] for a in json.load(sys.stdin)["context_chain"] if "+3" in a["payload"]))'"""
        judge = (
            f"""case $input in *Coder*) exit 1;; esac; n=$(printf %s "$input" | {choose}); """
            + emit("Choice", "Winner: $n")
        )
        self.begin({"Judge": script(judge, bidding_strategy="ignore")}, best_of={"judge": "Judge"})
        self.assertEqual(
            self.show(self.forage(self.GOAL, "--best-of", "4"), "answer")[:5], "1\n2\n3"
        )

    def test_contenders_cannot_read_each_others_work(self):
        self.begin({"Coder": {**OBEDIENT, "max_concurrent": 1}})
        spy = "git cat-file --batch-all-objects --batch | grep -ac '^work of' >seen || true; echo work of $HOLT_CONTENDER >mine"
        for contender in self.forage(spy, "--best-of", "2")["contenders"]:
            self.assertEqual(self.git("show", f"{contender['commit']}:seen"), "0")

    def test_it_fails_only_when_all_do(self):
        self.begin()
        self.assertRegex(
            self.forage("false", "--best-of", "2", state="failed")["reason"],
            "contender 1 .*contender 2",
        )
