"""`tell`, `logs --full`, `diff` of a running job and `enter`, on real instances."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import unittest

import pexpect

from tests.engine import BASE, needs_docker
from tests.plugins.drivers.models import Hang, Run, use_models
from tests.plugins.drivers.models.acp_agent import AGENT
from tests.support import HOLT, HoltTest, check, writer

SECRET = "tok-9f8e7d6c5b4a39281706"
CODER = {"bids": {"GoalDefined": "exclusive"}, "workspace": {"mode": "rw"}}


class Steering(HoltTest):
    def test_claude_is_told_within_its_turn_and_remembers_it_in_the_rework(self):
        model, asked, told = use_models(self), threading.Event(), threading.Event()
        self.env["MY_TOKEN"] = SECRET
        first = Run("echo helo $MY_TOKEN | tee greeting | tr h H")
        model.script(
            first, lambda _: (asked.set(), told.wait(60), Run("echo helo > greeting"))[2], "Greet"
        )
        model.script(None, None, Run("echo hello > greeting"), "Greet", when="misspelt")
        coder = {"driver": "claude", "environment": ["MY_TOKEN"], **CODER}
        self.up({"Coder": coder, "Tests": check("grep -q hello greeting || ! echo misspelt")})
        workflow = self.start()
        self.assertTrue(asked.wait(120))

        self.assertIn("+helo [redacted:MY_TOKEN]", self.holt("diff", "last").stdout)
        sent = self.json("tell", workflow[:8], f"Use Decimal, and {SECRET}")
        told.set()
        self.assertEqual((sent["way"], sent["agents"]), ("this_turn", "Coder"))
        self.assertEqual(self.json("wait", workflow)["state"], "succeeded")
        self.assertIn("Use Decimal", model.requests[2].text)
        self.assertIn("Helo", model.requests[-1].tool_results[0])
        (message,) = self.artefacts(type="UserMessage")
        self.assertEqual(message["payload"], "Use Decimal, and [redacted:MY_TOKEN]")
        self.assertIsNone(self.board().claim_for(message["id"]))

        self.assertNotIn("Helo", self.holt("logs", "last").stdout)
        self.holt("report", workflow, "--out", page := self.scratch / "report.html")
        for text in (self.holt("logs", "--full", "last").stdout, page.read_text()):
            self.assertRegex(text, r"(?s)\| Helo \[redacted:MY_TOKEN.*Use Decimal.*continuing its")
            self.assertNotIn(SECRET, text)
        self.assertIn("holt revise", self.fails("workflow", "tell", workflow, "more"))

    def test_a_script_gets_it_with_its_next_job_and_its_work_shows_meanwhile(self):
        waits, release, mounts = self.gate()
        (outside := self.scratch / "outside").write_text("not the agent's")
        work = f"""echo "$input" | grep -o 'Use Decimal' > heard || {{
            echo draft > new; git add new; git commit -qm draft; rm README; mkfifo pipe
            ln -s {outside} link; echo x > junk.tmp; echo ready >&2; {waits}; rm pipe; }}"""
        agents = {"Coder": writer(work), "Tests": check("test -s heard")}
        self.up(agents, {".gitignore": "*.tmp"}, mounts=mounts)
        workflow = self.start()
        self.await_log("ready")
        job = self.await_event("job_started").data["job_id"]
        for name in (workflow, job[:8]):
            patch = self.holt("diff", name).stdout
            self.assertRegex(patch, r"(?s)-hello.*mode 120000.*\+draft")
            self.assertNotRegex(patch, "not the agent|junk")
        self.assertIn("README", self.holt("diff", job, "--stat").stdout)
        self.assertEqual(self.json("tell", job, "Use Decimal")["way"], "next_job")
        release()
        self.assertEqual(self.show(self.json("wait", workflow), "heard"), "Use Decimal")
        self.assertNotIn("Decimal", (ended := self.holt("diff", job).stdout))
        self.assertIn("+draft", ended)
        self.fails("workflow 'ffff' not found", "tell", "ffff", "hello")

    def test_a_contest_passes_a_message_on_and_names_its_writers(self):
        waits, _, mounts = self.gate()
        coder = writer(
            f"echo $HOLT_CONTENDER > n; echo ready$HOLT_CONTENDER >&2; {waits}", max_concurrent=2
        )
        self.up({"Coder": coder}, mounts=mounts)
        self.holt("forage", "--best-of", "2", "Number it")
        self.await_log("ready1")
        self.await_log("ready2")
        self.assertEqual(self.json("tell", "last", "Hurry")["agents"], "Coder")
        jobs = re.findall(r"holt diff (\w+)", self.fails("2 agents are writing", "diff", "last"))
        self.assertEqual({self.holt("diff", it).stdout[-3:] for it in jobs}, {"+1\n", "+2\n"})

    def test_an_answer_continues_the_writers_conversation_and_the_reviewer_has_none(self):
        acp = {"driver": "acp", "command": ["python3", "-c", AGENT, "end_turn"], "conversation_folder": "sessions"}  # fmt: skip
        reviewer = {**acp, "bids": {"CodeCommit": "review"}}
        self.up({"Coder": {**acp, **CODER, "args": ["curious"]}, "Reviewer": reviewer})
        workflow = self.forage(state="waiting")["workflow_id"]
        self.assertEqual(self.json("tell", workflow, "Use Decimal")["way"], "next_job")
        self.holt("answer", workflow, "That one")
        result = self.json("wait", workflow)
        self.assertEqual((self.show(result, "turns"), result["cost_usd"]), ("2", 3))
        reviewed = self.holt("logs", "--full", "Reviewer").stdout
        self.assertIn("Use Decimal", reviewed)
        self.assertNotIn("continuing", reviewed)

    def test_a_job_is_billed_even_if_the_pup_is_killed(self):
        model, asked = use_models(self), threading.Event()
        model.script(Run("echo hello > greeting"), lambda _: asked.set() or Hang())
        self.up({"Coder": {"driver": "codex", "prices": {"input": 2, "output": 10}, **CODER}})
        workflow = self.start()
        self.assertTrue(asked.wait(120))
        model.script(Hang())
        os.kill(self.pid("pups"), signal.SIGKILL)
        self.eventually(lambda: self.json("status", workflow)["cost_usd"] == 0.004, "the bill", 120)


class Entering(HoltTest):
    def failed_workflow(self, setup="echo built > product", mounts=(), **keys):
        gate = check("false", network="none", environment={"WHO": "gate"}, **keys)
        agents = {"Coder": writer("date +%N > new"), "Tests": gate}
        self.up(agents, setup=setup, mounts=list(mounts), orchestrator={"max_review_iterations": 1})
        self.start()
        self.holt("wait", "last", status=None)

    def enter(self, *command, stdin=""):
        argv = [*HOLT, "enter", "last", *command]
        return subprocess.run(
            argv, cwd=self.root, env=self.env, input=stdin, text=True, capture_output=True
        )

    def in_a_terminal(self):
        shell = pexpect.spawn(
            sys.executable, [*HOLT[1:], "enter", "last"], cwd=self.root, env=self.env, timeout=120, dimensions=(31, 97)
        )  # fmt: skip
        self.addCleanup(shell.close, force=True)
        shell.expect_exact("[holt Tests] $ ")
        shell.sendline("test -t 0 && stty size; echo $WHO-$((6*7)); cat")
        shell.expect(r"31 97\s+gate-42")
        shell.sendline("one")
        shell.expect(r"one\s+one")
        shell.sendintr()
        shell.expect_exact("[holt Tests] $ ")
        shell.sendline("exit 7")
        shell.expect(pexpect.EOF)
        self.assertEqual(shell.wait(), 7)

    def test_it_opens_the_gates_sandbox_and_keeps_nothing(self):
        self.failed_workflow()
        look = "test -s new && cat product -; echo $WHO; grep -c : /proc/net/dev; rm new; echo oops >&2; exit 5"
        for _ in range(2):
            done = self.enter("--", "sh", "-c", look, stdin="piped\n")
            self.assertEqual(
                (done.stdout, done.returncode), ("built\npiped\ngate\n1\n", 5), done.stderr
            )
        self.assertIn("oops", done.stderr)
        self.in_a_terminal()

    def test_a_tree_that_breaks_setup_can_be_entered_all_the_same(self):
        self.failed_workflow(setup="test ! -e new || { echo cannot build; exit 1; }")
        done = self.enter(stdin="ls new\n")
        self.assertEqual((done.stdout, done.returncode), ("new\n", 0), done.stderr)
        self.assertIn("cannot build", done.stderr)

    @unittest.skipUnless(shutil.which("script"), "no script")
    def test_with_no_python_script_makes_the_terminal(self):
        self.project.write({"../tools/bin/python3": "#!/bin/sh\nexit 127"})
        self.failed_workflow(mounts=[str(self.scratch / "tools")])
        self.assertEqual(self.enter("--", "python3").returncode, 127)
        self.in_a_terminal()

    @needs_docker
    def test_in_docker_with_python(self):
        self.failed_workflow(image=BASE)
        self.in_a_terminal()
