"""Many goals at once: phases, the commands that take several, and the bound on running jobs."""

from tests.plugins.commands.test_land import OBEDIENT, LandTest
from tests.support import check


class Inbox(LandTest):
    def test_the_table_puts_what_needs_the_user_first(self):
        wait, _, mounts = self.gate()
        self.begin(
            {"Coder": {**OBEDIENT, "max_concurrent": 1}, "No": check("test ! -e no")}, mounts=mounts
        )
        self.forage("touch no #rework: true", state="waiting")
        self.result("touch a")
        self.start(f"echo waiting; {wait}")
        self.await_log("waiting")
        self.holt("forage", "--watch", "touch b")
        self.assertEqual(
            [it["phase"] for it in self.json("status")], ["queued", "working", "done", "stuck"]
        )
        table = self.holt("status", "--limit", "3").stdout
        self.assertRegex(table, r"(?s)phase .* age .* stuck +\| \d+s .* queued .* working ")
        self.assertNotIn(" done ", table.replace(": done", ""))

    def test_cancelling_all_starts_none_of_their_jobs(self):
        wait, _, mounts = self.gate()
        self.begin({"Coder": {**OBEDIENT, "max_concurrent": 1}}, mounts=mounts)
        ids = [self.start(f"echo waiting; {wait}") for _ in range(12)]
        self.await_log("waiting")
        self.assertEqual([it["state"] for it in self.json("cancel", "--all")], ["cancelled"] * 12)
        self.result("touch a")  # which queues behind them all
        self.assertEqual(len(list((self.folder() / "logs/jobs/Coder").glob("*.log"))), 2)
        self.assertEqual(len(self.json("cancel", *ids[:2], status=1)), 2)

    def test_waiting_for_several_exits_by_the_worst(self):
        self.begin()
        ids = [self.start("touch a"), self.start("false")]
        self.assertEqual(
            [it["state"] for it in self.json("wait", *ids, status=1)], ["succeeded", "failed"]
        )
        self.assertEqual(self.json("wait", "--all"), [])
        self.assertIn('state="failed"', self.holt("wait", *ids, "-f", "shell", status=1).stdout)

    def test_discard_asks_only_about_the_last_copy_of_unmerged_work(self):
        self.begin()
        merged, copied, only = (self.forage(f"touch {name}") for name in "abc")
        self.holt("apply", merged["workflow_id"])
        self.git("tag", "kept", copied["commit"])
        self.holt("discard", merged["workflow_id"], copied["workflow_id"])
        self.assertIn(
            "touch c", self.fails("discard needs confirmation", "discard", "--all", status=2)
        )
        self.assertEqual(self.git("branch", "--list", "holt/*").strip(), only["branch"])
        self.holt("discard", "--all", "--yes")
        self.assertEqual(self.git("for-each-ref", "refs/holt", "refs/heads/holt"), "")
        self.assertEqual({it["phase"] for it in self.json("status")}, {"discarded"})
        self.git("gc", "--quiet", "--prune=now")
        self.holt("apply", "last")
        self.assertTrue((self.root / "c").exists())

    def test_what_has_landed_is_never_shown_as_discarded(self):
        self.begin()
        landed, _ = (self.forage(f"touch {name}")["workflow_id"] for name in "ab")
        self.holt("land", landed)
        self.assertEqual([it["goal"] for it in self.json("discard", "--all", "--yes")], ["touch b"])
        self.holt("discard", landed)
        self.assertEqual([it["phase"] for it in self.json("status")], ["discarded", "landed"])

    def test_running_jobs_are_bounded_and_finish_before_more_start(self):
        wait, release, mounts = self.gate()
        gates = {f"Gate{it}": check("true") for it in range(4)}
        self.begin(gates, mounts=mounts, orchestrator={"max_running_jobs": 2})
        ids = [self.start(f"{wait}; touch a") for _ in range(6)]
        release()
        self.holt("wait", *ids)
        running, most, order = 0, 0, []
        for event in self.board().events(timeout=0):
            running += {"job_started": 1, "job_finished": -1}.get(event.name, 0)
            most = max(most, running)
            order += (
                [(event.workflow_id, event.data["kind"])] if event.name == "job_started" else []
            )
        self.assertEqual(most, 2)
        self.assertLess(order.index((ids[0], "review")), order.index((ids[-1], "exclusive")))
