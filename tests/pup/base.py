import tempfile
from pathlib import Path

from tests.chaos.victims import Victims, is_running, own_ports
from tests.support import HoltTest, writer

QUICK = {"Coder": writer("echo done > x")}


class CrashTest(HoltTest):
    def setUp(self):
        self.enterContext(own_ports())
        super().setUp()

    def up(self, *args, **options):
        started = super().up(*args, **options)
        self.victims = Victims(self.folder())
        return started

    def up_with_a_slow_writer(self, **keys):
        """Return the function that lets it finish. `await_attempt` waits for its partial work."""
        block, release, mounts = self.gate()
        self.up(
            {"Coder": writer(f"echo partial > x; echo begun >&2; {block}; echo done > x", **keys)},
            mounts=mounts,
        )
        return release

    def await_attempt(self, number):
        logs = self.folder() / "logs" / "jobs"
        self.eventually(
            lambda: any("begun" in it.read_text() for it in logs.glob(f"*/*-{number}.log")),
            f"attempt {number}",
        )

    def kill(self, service):
        self.eventually(lambda: self.victims.process(service), f"{service} running")
        victim = self.victims.process(service)
        victim.kill()
        self.eventually(lambda: not is_running(victim))

    def reboot(self):
        self.victims.kill_all()
        self.eventually(lambda: self.state() == "Stopped")

    def state(self):
        return self.json("list")[0]["status"]

    def attempts(self, goal):
        return [self.git("show", f"{ref}:x") for ref in self.json("status", goal)["attempts"]]

    def log(self, service):
        return (self.folder() / "logs" / f"{service}.log").read_text()

    def follow(self, *args):
        """Start holt. Return the process, and functions that read its stdout and stderr so far."""
        out, err = (self.enterContext(tempfile.NamedTemporaryFile("r")) for _ in range(2))
        with open(out.name, "w") as stdout, open(err.name, "w") as stderr:
            process = self.spawn(*args, stdout=stdout, stderr=stderr)
        return process, *(Path(it.name).read_text for it in (out, err))
