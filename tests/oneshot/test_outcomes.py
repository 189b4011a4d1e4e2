"""How a run ends, and what its output folder holds then."""

import os
import signal
from pathlib import Path
from unittest import mock

from holt import untrusted
from holt.oneshot import scratch
from tests.oneshot.base import RunTest, contents

HANG = "echo partial > half; echo working; sleep 600"


def manifest_of(text):
    return f"echo '{text}' > /holon/output/manifest.json"


class OutcomeTest(RunTest):
    def test_a_success(self):
        script = manifest_of('{"duration":3,"cost_usd":0.5,"metadata":{"branch":"b","mode":"x"}}')
        manifest = self.run_script(
            f"""{script}; cd /holon/output; echo '# Done' > summary.md; echo '{{}}' > pr-fix.json
            mkdir evidence; echo own > evidence/execution.log; echo said""",
            *("--name", "first", "--mode", "pr-fix"),
        )
        self.assertEqual((manifest["status"], manifest["outcome"]), ("completed", "success"))
        self.assertEqual((manifest["cost_usd"], self.fields["cost_usd"]), (0.5, 0.5))
        wanted = {
            "agent": "stub",
            "version": "1.2",
            "mode": "pr-fix",
            "name": "first",
            "branch": "b",
        }
        self.assertLessEqual(wanted.items(), manifest["metadata"].items())
        self.assertEqual(
            manifest["artifacts"],
            [
                *("diff.patch", "evidence/agent.log", "evidence/execution.log", "manifest.json"),
                *(
                    "pr-fix.json",
                    "prompt.compiled.system.md",
                    "prompt.compiled.user.md",
                    "summary.md",
                ),
            ],
        )
        self.assertEqual(self.output("summary.md"), "# Done\n")
        self.assertEqual(self.output("evidence/execution.log"), "said\n")
        self.assertEqual(os.listdir(self.scratch / "state/runs"), ["lock"])

    def test_an_unknown_mode_is_noted_once(self):
        self.run_script("true", "--mode", "mine")
        self.assertEqual(self.stderr.count("mode 'mine' adds nothing"), 1)

    def test_the_exit_status_follows_the_outcome(self):
        for script, status, outcome, error in [
            ("echo broke >&2; kill -SEGV $$", 1, "failure", "broke"),
            (manifest_of('{"outcome":"failure","error":"no luck"}'), 1, "failure", "no luck"),
            (manifest_of('{"outcome":"success"}') + "; exit 1", 1, "failure", "status 1"),
            (manifest_of("{"), 1, "failure", "not a JSON object"),
            (manifest_of('{"outcome":"needs_human"}'), 3, "needs_human", ""),
            ("exit 2", 3, "needs_human", ""),
        ]:
            with self.subTest(script):
                manifest = self.run_script(f"echo partial > half; {script}", status=status)
                self.assertEqual(manifest["outcome"], outcome)
                self.assertIn(error, manifest.get("error", ""))
                self.assertIn(error, self.output("summary.md"))
                self.assertIn("+partial", self.output("diff.patch"))

    def test_a_timeout_keeps_the_partial_patch(self):
        spec = self.saved("task.yaml", "goal: x\nconstraints: {timeout: 2s}")
        self.env["HOLON_HEARTBEAT_SECONDS"] = "0.3"
        self.assertIn("timed out after 2s", self.run_script(HANG, "-s", spec, status=1)["error"])
        self.assertIn("+partial", self.output("diff.patch"))
        self.assertIn("Still working", self.stderr)

    def test_the_timer_variables(self):
        for name, error in [
            ("HOLON_RESPONSE_TOTAL_TIMEOUT_SECONDS", "timed out after 0.2s"),
            ("HOLT_RESPONSE_IDLE_TIMEOUT_SECONDS", "printed nothing for 0.2s"),
        ]:
            self.assertIn(error, self.run_script(HANG, "-e", f"{name}=0.2", status=1)["error"])
        flags = ("run", "-g", "x", "--agent", "mock", "-e", "HOLT_HEARTBEAT_SECONDS=soon")
        self.fails("invalid HOLT_HEARTBEAT_SECONDS", *flags)

    def test_required_artifacts_are_enforced(self):
        spec = self.saved(
            "task.yaml",
            """goal: x
output:
  artifacts: [{path: a/b, required: true}, {path: link, required: yes}, {path: optional},
              {path: summary.md, required: true}, {path: diff.patch, required: true}]""",
        )
        script = "cd /holon/output; mkdir a; touch a/b; ln -s /etc/hosts link"
        manifest = self.run_script(script, "-s", spec, status=1)
        self.assertEqual(manifest["error"], "the agent did not write the required link")

    def test_a_typing_error_leaves_the_earlier_output_alone(self):
        self.run_script("touch new")
        before = contents(self.out)
        for title, flags in [
            ("unknown agent 'mokc'", ("--agent", "mokc")),
            ("agent bundle not found", ("--agent", "./agnet.tar.gz")),
            ("unknown sandbox", ("--agent", "mock", "--sandbox", "bwarp")),
        ]:
            self.fails(title, "run", "-g", "x", *flags)
            self.assertEqual(contents(self.out), before)

    def test_an_agent_that_cannot_start_replaces_an_earlier_success(self):
        self.run_script("touch new")
        self.fails("invalid agent bundle", "run", "-g", "x", "--agent", self.saved("bad.tgz", "x"))
        self.assertIn("invalid agent bundle", self.manifest()["error"])
        self.assertEqual((self.manifest()["outcome"], self.output("diff.patch")), ("failure", ""))

    def start_hanging(self):
        process = self.spawn("run", "-g", "x", "--agent", self.bundle(HANG))
        self.assertIn("working\n", iter(process.stderr.readline, ""))
        return process

    def test_a_signal_keeps_the_partial_patch(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_hanging()
            self.fails("the output folder is in use", "run", "-g", "x", "--agent", "mock")
            process.send_signal(number)
            self.assertEqual(process.wait(), 130)
            self.assertIn("interrupted", self.manifest()["error"])
            self.assertIn("+partial", self.output("diff.patch"))

    def test_a_killed_holt_leaves_a_failure_and_a_folder_to_collect(self):
        process = self.start_hanging()
        with self.project.entered():
            self.assertEqual(scratch.abandoned(), [])
            process.kill()
            process.wait()
            [folder] = scratch.abandoned()
            scratch.discard(folder)
        self.assertFalse(folder.exists())
        manifest = self.manifest()
        self.assertEqual((manifest["status"], manifest["outcome"]), ("running", "failure"))
        self.assertIn("did not finish", self.output("summary.md"))


class OutputFolderTest(RunTest):
    def test_an_earlier_run_is_moved_away(self):
        self.run_script("touch one /holon/output/stale")
        self.run_script("test ! -e holt-output; test ! -e /holon/output/stale")
        self.assertFalse((self.out / "stale").exists())
        moved = Path(self.stderr.splitlines()[0].rpartition(" to ")[2])
        self.assertIn("b/one", (moved / "diff.patch").read_text())

    def test_a_context_inside_it_stays(self):
        context = self.saved("out/context/issue.md", "text").parent
        script = "cd /holon; cat input/context/issue.md; mkdir output/context; echo x > output/context/issue.md"
        self.run_script(script, "-o", context.parent, "-c", context)
        self.assertEqual((self.output("context/issue.md"), "\ntext" in self.stderr), ("text", True))

    def test_other_folders_are_refused_unharmed(self):
        self.project.commit({"web/manifest.json": "{}", "web/summary.md": "mine"})
        before = contents(self.root)
        for out, title in [
            ("web", "the output folder holds"),
            (".", "cannot"),
            ("README", "cannot"),
        ]:
            self.fails(title, "run", "-g", "x", "--agent", "mock", "-o", out)
        self.assertEqual(contents(self.root), before)

    def test_only_plain_files_come_out(self):
        private = self.saved("private", "private text")
        script = f"""cd /holon/output; mkfifo pipe; ln -s {private} summary.md; ln -s {private} leak
            ln -s {self.scratch} evidence; ln -s {private} diff.patch; echo '!*' > .gitignore
            mkdir .git; touch .git/config; echo fine > fine; head -c 2000 /dev/zero > huge"""
        with mock.patch.object(untrusted, "MAX_BYTES", 1000):
            manifest = self.run_script(script)
        left_out = sorted(warning.split()[0] for warning in manifest["warnings"])
        self.assertEqual(left_out, ["evidence", "huge", "leak", "pipe"])
        self.assertEqual((private.read_text(), self.output("fine")), ("private text", "fine\n"))
        self.assertNotIn("private text", str(contents(self.out)))
        self.assertFalse((self.out / ".git").exists())
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_a_pipe_for_a_manifest_is_a_failure(self):
        manifest = self.run_script("mkfifo /holon/output/manifest.json", status=1)
        self.assertIn("plain file", manifest["error"])
