"""Refs leave the user's repository after landing and by age, and the work comes back."""

import shlex
import shutil

from tests.plugins.commands.test_land import LandTest

TASKS = "tasks: [{id: a, goal: 'echo a >a #rework: echo A >a'}, {id: b, goal: cp a b, after: [a]}]"


class TidyTest(LandTest):
    def ours(self):
        return self.git(
            "for-each-ref", "--format=%(refname)", "refs/holt", "refs/heads/holt"
        ).split()

    def gc(self, *flags):
        return [it for it in self.json("gc", "--older-than", "0", *flags) if it["kind"] == "refs"]

    def prune(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "--quiet", "--prune=now")

    def tidy(self):
        self.gc()
        self.assertEqual(self.ours(), [])
        self.prune()


class AfterLanding(TidyTest):
    def test_the_refs_go_but_not_a_branch_that_is_the_users_and_receipts_hold(self):
        self.begin()
        plain, moved, visited = (self.forage(f"echo {it} >{it}") for it in "abc")
        self.project.commit({"mine": "x\n"})
        since = self.git("rev-parse", "main")
        self.git("branch", "--force", moved["branch"], "main")
        self.git("worktree", "add", "--quiet", str(self.scratch / "other"), visited["branch"])
        self.land("--all")
        self.assertEqual(
            self.ours(), sorted(f"refs/heads/{it['branch']}" for it in (moved, visited))
        )
        self.prune()
        self.assert_all_gated(since)
        self.holt("verify", plain["branch"], "--require", "Tests")
        self.assertIn("+a", self.holt("diff", plain["workflow_id"]).stdout)
        shutil.rmtree(self.scratch / "other")  # as if its disk were not mounted
        reasons = [it["reason"] for it in self.gc()]
        self.assertEqual(
            reasons, ["you have moved it", f"it is checked out in {self.scratch}/other"]
        )


class ByAge(TidyTest):
    def test_each_command_gets_the_work_back(self):
        self.begin()
        first, second = self.forage("echo a >a #rework: echo A >a"), self.forage("echo b >b")
        failed = self.forage("echo c >c; false", state="failed")
        before = self.ours()
        self.assertEqual([it for it in self.json("gc") if it["kind"] == "refs"], [])
        self.assertEqual([it["action"] for it in self.gc("--dry-run")], ["would remove"] * 3)
        self.assertEqual(self.ours(), before)
        self.tidy()
        self.assertIn("+c", self.holt("diff", failed["jobs"][0]["job_id"]).stdout)
        self.holt("gate", second["branch"])
        self.prune()
        self.forage("test -e b", "--base", second["branch"])
        self.prune()
        self.forage("cp b d", "--after", second["workflow_id"], "--best-of", "2")
        self.holt("apply", first["workflow_id"])
        self.assertEqual(self.git("rev-parse", first["branch"]), first["commit"])
        self.holt("revise", first["workflow_id"], "capitals", "--wait")
        self.tidy()
        self.holt("apply", first["workflow_id"])
        self.assertEqual((self.root / "a").read_text(), "A\n")
        self.assertEqual(self.land(second["workflow_id"])[0]["status"], "landed")
        said = self.holt("status", failed["workflow_id"]).stdout
        self.git(*shlex.split(said.partition(" git ")[2].splitlines()[0]))
        self.assertEqual(self.git("show", failed["attempts"][0] + ":c"), "c")

    def test_a_cherry_picked_result_stays_landed_and_destroy_returns_unmerged_work(self):
        self.begin()
        picked, unmerged, unwanted = (self.forage(f"echo {it} >{it}") for it in "abc")
        self.project.commit({"mine": "x\n"})
        self.git("cherry-pick", picked["commit"])
        self.tidy()
        self.assertEqual(self.json("status", picked["workflow_id"])["phase"], "landed")
        self.fails("discard needs confirmation", "discard", unwanted["workflow_id"], status=2)
        self.holt("discard", unwanted["workflow_id"], "--yes")
        self.holt("destroy", "--yes")
        self.assertEqual({it.split("holt/")[1][:8] for it in self.ours()}, {unmerged["branch"][5:]})
        self.assertEqual(self.show(unmerged, "b"), "b")
        self.git("fsck", "--connectivity-only")

    def test_what_the_store_lacks_stays_and_so_does_all_while_the_instance_is_down(self):
        self.begin()
        result = self.forage("echo only here >a")
        before, blob = self.ours(), self.git("rev-parse", result["branch"] + ":a")
        (self.folder() / "store.git/objects" / blob[:2] / blob[2:]).unlink()
        self.assertEqual({it["reason"] for it in self.gc()}, {"Holt's store has no copy of it"})
        self.holt("down")
        self.assertIn("holt up", self.gc()[0]["reason"])
        self.assertEqual(self.ours(), before)

    def test_a_result_on_uncommitted_work_is_published(self):
        self.begin()
        self.git("init", "--quiet", "--bare", remote := str(self.scratch / "remote.git"))
        self.git("push", "--quiet", remote, "main")
        self.project.write({"words": "edited\n"})
        self.forage("echo a >a", "--allow-dirty")
        self.tidy()
        self.holt("publish", "--provider=git", "--workflow=last", "--target", remote, "--branch=x")
        self.assertEqual(self.git("--git-dir", remote, "show", "x:a"), "a")

    def test_a_revision_replaces_the_result_that_was_published(self):
        self.begin()
        self.git("init", "--quiet", "--bare", remote := str(self.scratch / "remote.git"))
        publish = ("publish", "--provider=git", "--workflow=last", "--target", remote, "--branch=x")
        self.forage("echo a >a #rework: echo A >a")
        self.holt(*publish)
        self.holt("revise", "last", "capitals", "--wait")
        self.tidy()
        self.holt(*publish)
        self.assertEqual(self.git("--git-dir", remote, "show", "x:a"), "A")

    def test_a_contest_and_a_graph_carry_on(self):
        self.begin()
        contest = self.forage("seq $HOLT_CONTENDER >n", "--best-of", "2")
        (tasks := self.scratch / "tasks.yml").write_text(TASKS)
        graph = self.forage("both", "--tasks", tasks)
        self.tidy()
        self.holt("pick", contest["contenders"][1]["workflow_id"])
        self.assertEqual(self.show(self.json("wait", contest["workflow_id"]), "n"), "1\n2")
        self.holt("revise", graph["tasks"][0]["workflow_id"], "capitals", "--wait")
        self.assertEqual(self.show(self.json("wait", graph["workflow_id"]), "a"), "A")
        self.tidy()
        self.land("--all")
        self.assertEqual(self.ours(), [])
        self.prune()
        self.assert_all_gated(self.base)
