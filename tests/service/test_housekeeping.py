import contextlib
import os
import shutil
import signal
from pathlib import Path

from holt.containers import labels
from holt.files import locked
from holt.jobs.setup.products import Products
from tests.engine import BUSYBOX, docker, needs_docker, unique
from tests.support import HoltTest, check, script, writer


class Doctor(HoltTest):
    def findings(self, status=0):
        found = {it["check"]: it for it in self.json("doctor", status=status)}
        for finding in found.values():
            self.assertEqual(
                bool(finding["fix"]), finding["status"] in ("failed", "warning"), finding
            )
        return found

    def assert_finding(self, finding, status, words):
        self.assertEqual(finding["status"], status, finding)
        self.assertIn(words, finding["detail"])

    def test_a_sound_project_passes_and_is_left_as_it_was(self):
        team = {"Coder": writer("touch f"), "Tests": check("tool")}
        self.team(team, setup="mkdir -p env/bin; cp /bin/true env/bin/tool")
        refs, found = self.git("for-each-ref"), self.findings()
        checks = ("git", "redis", "config", "sandbox bwrap", "setup in bwrap", "check Tests")
        self.assertEqual({found[name]["status"] for name in (*checks, "agent Coder")}, {"ok"})
        self.assertEqual((self.git("for-each-ref"), self.git("status", "--short")), (refs, ""))
        self.assertEqual(list(self.scratch.glob("state/runs/run-*")), [])

    def test_the_starter_team_passes_before_it_is_committed(self):
        self.holt("init")
        self.assert_finding(self.findings()["repository"], "ok", "what `holt init` wrote")

    def test_each_fault_of_the_team_is_found(self):
        bids = {"Never": "claim"}
        team = {
            "Tests": check("echo 3 tests failed; exit 1"),
            "Unready": check("true", must_fail_on_base=True),
            "Lost": {"command": ["./run.sh"], "bids": bids},
            "Needy": script("true", bids, environment=["NOT_SET_ANYWHERE"], timout="1s"),
        }
        self.team(team, {"run.sh": "not executable"})
        self.project.write({"draft": ""})
        found = self.findings(status=1)
        self.assert_finding(found["check Tests"], "failed", "3 tests failed")
        self.assert_finding(found["agent Unready"], "failed", "needs tests")
        self.assert_finding(found["agent Lost"], "failed", "./run.sh is missing")
        self.assert_finding(found["agent Needy"], "warning", "NOT_SET_ANYWHERE")
        self.assert_finding(found["config"], "warning", "did you mean 'timeout'")
        self.assert_finding(found["repository"], "warning", "draft")

    def test_a_setup_that_fails_is_shown_with_its_output_and_a_fix(self):
        self.team({"Tests": check("true")}, setup="echo no such package; exit 4")
        report = self.holt("doctor", status=1).stdout
        self.assertRegex(
            report,
            "✗ setup in bwrap: .*status 4\n +no such package\n +holt.yml is at fault.*\n +Fix: ",
        )
        self.assertIn("- agent Tests: cannot be tried", report)

    def test_programs_that_are_installed_but_do_not_work(self):
        self.team({"Tests": check("true")})
        (folder := self.scratch / "bin").mkdir()
        for name, text in {"redis-server": "echo bad build; exit 1", "bwrap": "exit 0"}.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"
        found = self.findings(status=1)
        self.assert_finding(found["redis"], "failed", "bad build")
        self.assertEqual(found["sandbox bwrap"]["status"], "failed")

    def test_outside_a_repository_the_machine_is_still_checked(self):
        shutil.rmtree(self.root / ".git")
        found = self.findings(status=1)
        self.assert_finding(found["repository"], "failed", "not a Git repository")
        self.assertEqual(found["sandbox bwrap"]["status"], "ok")

    @needs_docker
    def test_each_image_is_tried_in_docker(self):
        self.team({"Tests": check("true", image=BUSYBOX), "Gone": check("true", image="NOT VALID")})
        found = self.findings(status=1)
        self.assertEqual(found[f"sandbox docker ({BUSYBOX})"]["status"], "ok")
        self.assertEqual(found["check Tests"]["status"], "ok")
        self.assert_finding(found["sandbox docker (NOT VALID)"], "failed", "invalid image")


class Gc(HoltTest):
    def actions(self, *flags):
        return {(it["kind"], it["action"]) for it in self.json("gc", *flags)}

    def test_it_frees_space_and_the_instance_works_on(self):
        self.up({"Coder": writer("head -c 50000 /dev/zero > f")}, setup="mkdir env; touch env/x")
        self.forage()
        checkout = self.folder() / "checkouts/job-0"
        (row,) = self.json("gc", "--dry-run")
        self.assertEqual((row["name"], row["action"]), (str(checkout), "would remove"))
        self.assertGreater(row["bytes"], 50000)
        (products,) = self.scratch.glob("state/setup/*/base-*/")
        with contextlib.ExitStack() as job:
            job.enter_context(locked(checkout.with_suffix(".lock")))
            Products.hold(products, job)
            self.assertEqual(self.actions("--older-than", "0"), {("refs", "removed")})
        self.assertTrue(checkout.exists())
        (log,) = self.folder().glob("logs/jobs/Coder/*.log")
        os.utime(log, (0, 0))
        self.assertEqual(self.actions(), {("checkout", "removed"), ("log", "removed")})
        self.assertFalse(checkout.exists() or log.exists())
        self.assertEqual(self.actions("--older-than", "0"), {("setup cache", "removed")})
        self.forage()

    def test_a_crashed_jobs_checkout_is_kept_until_its_work_is_saved(self):
        block, release, mounts = self.gate()
        self.up({"Coder": writer(f"echo precious > f; {block}")}, mounts=mounts)
        goal = self.start()
        self.eventually((self.folder() / "checkouts/job-0/tree/f").exists)
        for service in ("supervisor", "pups"):
            if pid := self.pid(service):
                os.kill(pid, signal.SIGKILL)
        self.holt("down")
        self.assertIn(("checkout", "kept"), self.actions("--older-than", "0"))
        release()
        self.holt("up")
        self.holt("wait", goal)
        self.assertEqual(
            self.git("show", self.json("status", goal)["attempts"][0] + ":f"), "precious"
        )

    def test_a_killed_run_is_kept_only_if_its_agent_had_done_something(self):
        block, _, mounts = self.gate()
        agents = {
            "Busy": writer(f"echo precious > f; echo ready >&2; {block}"),
            "Idle": writer(f"echo ready >&2; {block}"),
        }
        self.team(agents, mounts=mounts)
        for name in agents:
            out = self.scratch / name
            run = self.spawn("run", "--agent", name, "--goal", "x", "--out", out)
            self.eventually(
                lambda out=out: any(b"ready\n" in it.read_bytes() for it in out.glob("*/*.log"))
            )
            self.assertNotIn(("run", "removed"), self.actions())
            run.kill()
            run.wait()
        self.assertEqual(self.actions(), {("run", "kept"), ("run", "removed")})
        (kept,) = self.scratch.glob("state/runs/run-*")
        self.assertEqual(
            [it.read_text() for it in kept.glob("*/checkouts/*/tree/f")], ["precious\n"]
        )

    def test_old_outputs_and_bundles_go_but_no_patch_does(self):
        home, cache = Path(self.env["HOLT_HOME"]), Path(self.env["HOLT_CACHE_DIR"])
        files = {
            home / "earlier-output/a/diff.patch": "a change",
            home / "earlier-output/b/diff.patch": "",
            cache / "bundles/abc/bundle.tar.gz": "bundle",
            cache / "aliases/mine": "alias",
            home / "published/abc/publish-result.json": "{}",
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True)
            path.write_text(text)
        self.assertEqual(self.actions(), set())
        self.assertRegex(self.holt("gc", "--older-than", "0").stdout, r"6 B +\| removed")
        self.assertEqual([path.exists() for path in files], [True, False, False, True, False])

    @needs_docker
    def test_stray_containers_go_but_volumes_and_other_homes_stay(self):
        ours, theirs = unique(), unique()
        for name, home in ((ours, self.env["HOLT_HOME"]), (theirs, self.scratch / "other")):
            marks = (f"--label={labels.HOME}={home}", f"--label={labels.INSTANCE}=gone")
            self.addCleanup(docker, "volume", "rm", docker("volume", "create", *marks, name))
            self.addCleanup(docker, "rm", "--force", name, check=False)
            docker("create", "--name", name, *marks, BUSYBOX, "true")
        self.assertEqual(self.actions(), {("container", "removed"), ("volume", "kept")})
        left = docker("ps", "--all", "--format", "{{.Names}}").split()
        self.assertEqual((ours in left, theirs in left), (False, True))
