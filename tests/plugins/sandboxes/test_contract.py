"""The shipped contract on each built-in sandbox, and what they promise beyond it."""

import os
import shutil
import signal
import subprocess
import unittest

import psutil

from holt.testing import SandboxContract
from holt_plugins.sandboxes import etc, syscalls
from tests.engine import BASE, needs_docker
from tests.jobs.base import JobTest
from tests.support import check, emit, script

WORK = {"GoalDefined": "exclusive"}


def running(marker):
    return [it for it in psutil.process_iter(["cmdline"]) if marker in (it.info["cmdline"] or ())]


class NoSandboxContract(SandboxContract, unittest.TestCase):
    sandbox = "none"


class BubblewrapContract(SandboxContract, unittest.TestCase):
    sandbox = "bwrap"


@needs_docker
class DockerContract(SandboxContract, unittest.TestCase):
    sandbox, image = "docker", BASE


class OnThisHost:
    """What holds for the sandboxes that share the host's files and kernel."""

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


class Bubblewrap(OnThisHost, JobTest):
    keys = {"sandbox": "bwrap"}

    def test_etc_has_what_programs_need_and_follows_the_hosts(self):
        self.approve(check('test "$(id -un)" = agent; test -s /etc/hosts; test ! -e /etc/shadow'))
        self.approve(check("test -s /etc/profile; test -s /etc/hosts"), mounts=["/etc/profile"])
        host = self.scratch / "etc"
        self.project.write({"../etc/resolv.conf": "one", "../etc/shadow": "hashes"})
        with self.project.entered():
            self.assertFalse((etc.current_copy(host) / "shadow").exists())
            self.assertIn("127.0.0.1 localhost", (etc.current_copy(host) / "hosts").read_text())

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
        self.succeed(script(f"sleep 876543 & {emit('Note')}", WORK))
        self.assertEqual(running("876543"), [])
        with subprocess.Popen(["sleep", "600"]) as sleeper:
            self.addCleanup(os.close, handle := syscalls.open_process(sleeper.pid))
            syscalls.kill_process(handle)
        self.assertEqual(sleeper.returncode, -9)
        self.assertRaises(ProcessLookupError, syscalls.kill_process, handle)

    def test_the_launchers_environment_is_not_in_proc(self):
        self.env["HOST_SECRET"] = "hunter2"
        self.approve(check("if cat /proc/*/environ | grep -q HOST_SECRE[T]=; then exit 1; fi"))


@needs_docker
class Docker(OnThisHost, JobTest):
    keys = {"image": BASE}
