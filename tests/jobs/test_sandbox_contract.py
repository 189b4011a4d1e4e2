"""What every sandbox must do. Each one subclasses these, so that they cannot drift apart."""

import os
import shutil
import signal
import subprocess
import threading
import uuid

import psutil

from holt.jobs.process import Stop
from holt_plugins.sandboxes import etc, syscalls
from tests.containers import BASE, needs_docker
from tests.jobs.base import JobTest
from tests.support import check, emit, script, writer

WORK = {"GoalDefined": "exclusive"}


def running(marker):
    return [it for it in psutil.process_iter(["cmdline"]) if marker in (it.info["cmdline"] or ())]


class SandboxContract:
    keys = {}  # what puts an agent in the sandbox

    def test_a_writer_commits_with_git_and_its_work_comes_back(self):
        result = self.succeed(
            writer(
                "git log --oneline >&2; echo x > x; echo t > /tmp/holt-t$$; rm /tmp/holt-t$$",
                **self.keys,
            )
        )
        self.assertEqual(self.stored(result, "x"), "x")

    def test_only_named_variables_arrive(self):
        self.env.update(WANTED="yes", UNWANTED="no")
        self.approve(
            check(
                'test "$WANTED/$UNWANTED" = yes/; touch "$HOME/x"',
                environment=["WANTED"],
                **self.keys,
            )
        )

    def test_exit_status_and_both_streams_are_reported(self):
        outcome = self.run_job(script("echo out; echo err >&2; exit 5", WORK, **self.keys)).outcome
        self.assertEqual(outcome.evidence, {"exit_code": 5, "stdout": "out\n", "stderr": "err\n"})

    def test_what_a_job_writes_is_the_callers(self):
        self.succeed(writer("umask 077; mkdir d; echo x > d/x", **self.keys))
        files = list(self.runner().checkouts.folder.rglob("*"))
        self.assertIn("x", [path.name for path in files])
        self.assertEqual({path.lstat().st_uid for path in files}, {os.getuid()})

    def test_a_missing_command_exits_with_127(self):
        outcome = self.run_job({"command": ["no-such-program"], "bids": WORK, **self.keys}).outcome
        self.assertEqual(outcome.evidence["exit_code"], 127)

    def test_a_timeout_kills_the_whole_tree_and_keeps_the_work(self):
        seconds = str(uuid.uuid4().int % 10**6 + 10**6)
        text = f"echo x > x; (setsid sleep {seconds} &); trap '' TERM; sleep {seconds}"
        result = self.run_job(writer(text, timeout="3s", **self.keys))
        self.assertIn("timed out after 3s", result.outcome.summary)
        self.assertEqual(running(seconds), [])
        self.assertEqual(self.stored(result, "x"), "x")

    def test_what_an_agent_leaves_running_is_ended(self):
        seconds = str(uuid.uuid4().int % 10**6 + 10**6)
        self.succeed(script(f"sleep {seconds} & {emit('Note')}", WORK, **self.keys))
        self.assertEqual(running(seconds), [])

    def test_a_stop_ends_the_job(self):
        seconds, stop = str(uuid.uuid4().int % 10**6 + 10**6), Stop()
        stopper = threading.Thread(
            target=lambda: (self.eventually(lambda: running(seconds)), stop.request())
        )
        stopper.start()
        result = self.run_job(script(f"sleep {seconds}", WORK, **self.keys), stop=stop)
        stopper.join()
        self.assertIn("was stopped", result.outcome.summary)
        self.assertEqual(running(seconds), [])


class ConfinedContract(SandboxContract):
    def test_a_read_only_workspace_is_enforced(self):
        self.succeed(script(f"if touch x; then exit 1; fi; {emit('Note')}", WORK, **self.keys))

    def test_the_users_files_and_holts_store_are_out_of_reach(self):
        unseen = " ".join(map(str, (self.root, self.scratch / "state", "/run/docker.sock")))
        text = (
            f"for p in {unseen}; do test ! -e $p; done; if touch /holt/objects/x; then exit 1; fi"
        )
        self.approve(check(f'{text}; test "$(id -u)" != 0', **self.keys))

    def test_a_mount_is_read_only_and_still_hides_holts_state(self):
        (self.scratch / "tool").write_text("here")
        self.scratch.chmod(0o755)  # root's containers run as someone else
        text = f"cd {self.scratch}; grep -q here tool; test ! -e state/runner; test ! -e project/.git/HEAD"
        self.approve(
            check(f"{text}; if touch new; then exit 1; fi", **self.keys), mounts=[str(self.scratch)]
        )

    def test_a_check_has_no_network(self):
        self.approve(
            check(
                "test $(grep -c : /proc/net/dev) -eq $(grep -cE '(lo|tunl0|sit0):' /proc/net/dev)",
                **self.keys,
            )
        )


class NoSandbox(SandboxContract, JobTest):
    keys = {"sandbox": "none"}


class Bubblewrap(ConfinedContract, JobTest):
    keys = {"sandbox": "bwrap"}

    def test_etc_has_what_programs_need_and_follows_the_hosts(self):
        self.approve(check('test "$(id -un)" = agent; test -s /etc/hosts; test ! -e /etc/shadow'))
        self.approve(check("test -s /etc/shells; test -s /etc/hosts"), mounts=["/etc/shells"])
        host = self.scratch / "etc"
        self.project.write({"../etc/resolv.conf": "one", "../etc/shadow": "hashes"})
        with self.project.entered():
            self.assertEqual(
                {it.name for it in etc.current_copy(host).iterdir()},
                {"resolv.conf", "passwd", "group"},
            )

            def follows():
                (host / "resolv.conf").write_text("two")
                return (etc.current_copy(host) / "resolv.conf").read_text() == "two"

            self.eventually(follows)

    def test_a_bwrap_that_is_killed_as_it_starts_hangs_no_job_and_is_reaped(self):
        # As the real one can: its child is left waiting, and holds every pipe open.
        real = shutil.which("bwrap")
        stuck = f'case $1 in --args) /bin/sleep 987654 & kill -9 $$;; esac; exec {real} "$@"'
        self.project.write({"../bin/bwrap": f"#!/bin/sh\n{stuck}"})
        self.env["PATH"] = f"{self.scratch}/bin:{self.env['PATH']}"
        self.assertIn("137", self.run_job(script("true", WORK)).outcome.summary)
        self.eventually(lambda: not running("987654"))
        mark = f"holt-{self.runner()._site.owner}"
        argv = [real, "--dev-bind", "/", "/", "--die-with-parent", "--setenv", "M"]
        ours, theirs = (
            self.enterContext(subprocess.Popen([*argv, it, "sleep", "600"]))
            for it in (mark, "other")
        )
        self.addCleanup(theirs.kill)
        self.runner().reap()
        self.assertEqual((ours.wait(30), theirs.poll()), (-9, None))

    def test_a_python_without_the_newer_system_calls_will_do(self):
        for module, name in (
            (os, "memfd_create"),
            (os, "pidfd_open"),
            (signal, "pidfd_send_signal"),
        ):
            if hasattr(module, name):
                self.addCleanup(setattr, module, name, getattr(module, name))
                delattr(module, name)
        self.test_what_an_agent_leaves_running_is_ended()
        with subprocess.Popen(["sleep", "600"]) as sleeper:
            self.addCleanup(os.close, handle := syscalls.open_process(sleeper.pid))
            syscalls.kill_process(handle)
        self.assertEqual(sleeper.returncode, -9)
        self.assertRaises(ProcessLookupError, syscalls.kill_process, handle)

    def test_the_launchers_environment_is_not_in_proc(self):
        self.env["HOST_SECRET"] = "hunter2"
        self.approve(check("if cat /proc/*/environ | grep -q HOST_SECRE[T]=; then exit 1; fi"))


@needs_docker
class Docker(ConfinedContract, JobTest):
    keys = {"image": BASE}
