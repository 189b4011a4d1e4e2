"""What the tests share: a project with a real instance, and agents written as shell scripts."""

import contextlib
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import unittest
from unittest import mock

import yaml

from holt.cli.context import AppContext
from holt.cli.main import main
from holt.instances.pidfile import PidFile, wait_until
from holt.testing import Project

TEST_TIMEOUT = 240
HOLT = [sys.executable, "-P", "-m", "holt"]


class QuickProject(Project):
    """Runs the command line in this process, which saves an interpreter's start each time."""

    def holt(self, *args, status=0, stdin=b"", cwd=None):
        streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin, b"", b"")]
        with (
            self.entered(cwd),
            mock.patch.multiple(
                sys, **dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
            ),
        ):
            code = main([str(arg) for arg in args])
        for stream in streams:
            stream.flush()
        out, err = (it.buffer.getvalue().decode(errors="surrogateescape") for it in streams[1:])
        return self._expect(subprocess.CompletedProcess(args, code, out, err), status)

    @contextlib.contextmanager
    def entered(self, cwd=None):
        with mock.patch.dict(os.environ, self.env, clear=True), contextlib.chdir(cwd or self.root):
            yield


def emit(artefact_type, payload="", structural_type=""):
    """Shell that prints an agent's result. `payload` is expanded by the shell."""
    fields = f'"artefact_type":"{artefact_type}","structural_type":"{structural_type}"'
    return f"""printf '{{{fields},"summary":"done","artefact_payload":"%s"}}' "{payload}\""""


COMMIT = "git add -A; git commit -qm work; " + emit("CodeCommit", "$(git rev-parse HEAD)")
APPROVE = emit("Review", "{}")
REJECT = emit("Review", "not good enough")


def script(text, bids=None, **keys):
    """An agent that runs shell, with its request in `$input`."""
    bidding = {"bids": bids} if bids else {}
    return {"command": ["sh", "-ec", f"input=$(cat); {text}"], **bidding, **keys}


def writer(text, bids=None, then=COMMIT, **keys):
    bids = bids or {"GoalDefined": "exclusive"}
    return script(f"{text}; {then}", bids, workspace={"mode": "rw"}, **keys)


def check(text, **keys):
    return {
        "driver": "check",
        "command": ["sh", "-ec", text],
        "bids": {"CodeCommit": "review"},
        **keys,
    }


class HoltTest(unittest.TestCase):
    """Each test has an empty repository, and fails rather than hangs."""

    maxDiff = None

    def setUp(self):
        signal.signal(signal.SIGALRM, lambda *_: self.fail("the test hung"))
        signal.alarm(TEST_TIMEOUT)
        self.addCleanup(signal.alarm, 0)
        self.project = self.enterContext(QuickProject())
        self.root, self.scratch, self.env = (
            self.project.root,
            self.project._scratch,
            self.project.env,
        )
        self.holt, self.json, self.git = self.project.holt, self.project.json, self.project.git

    def team(self, agents, files=None, **top):
        """Commit a holt.yml and other files. Return the commit."""
        config = yaml.safe_dump({"version": "1.0", **top, "agents": agents}, sort_keys=False)
        return self.project.commit({"holt.yml": config, "README": "hello\n", **(files or {})})

    def up(self, agents, files=None, **top):
        self.base = self.team(agents, files, **top)
        return self.json("up")

    def forage(self, goal="do it", *flags, state="succeeded"):
        """Run a workflow to its end, and return its status."""
        done = self.holt("forage", "--wait", "--goal", goal, *flags, "-f", "json", status=None)
        self.assertTrue(done.stdout, done.stderr)
        fields = json.loads(done.stdout)
        self.assertEqual(fields["state"], state, done.stderr)
        self.assertEqual(done.returncode, {"succeeded": 0, "waiting": 3}.get(state, 1))
        return self.json("status", fields["artefact_id"])

    def start(self, goal="do it"):
        return self.json("forage", "--goal", goal)["artefact_id"]

    def artefacts(self, **wanted):
        return [it for it in self.json("hoard") if wanted.items() <= it.items()]

    def show(self, result, path):
        return self.git("show", f"{result['branch']}:{path}")

    def fails(self, title, *args, status=1, **options):
        """Run holt, and expect an error with this title and no traceback. Return stderr."""
        stderr = self.holt(*args, status=status, **options).stderr
        self.assertIn(f"Error: {title}", stderr)
        self.assertNotIn("Traceback", stderr)
        return stderr

    def spawn(self, *args, **options):
        """Start holt as a real process."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*HOLT, *args], **{"cwd": self.root, "env": self.env, "text": True, **pipes, **options}
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def instance(self, name=None):
        with self.project.entered():
            return AppContext().instance_for(name)

    def folder(self, name="default-1"):
        return self.scratch / "state" / "instances" / name

    def board(self, name=None):
        with self.project.entered():
            board = AppContext().blackboard_for(name)
        self.addCleanup(board._redis.close)
        return board

    def pid(self, service, name="default-1"):
        return PidFile(self.folder(name), service).pid()

    def eventually(self, condition, what="the condition", timeout=60):
        self.assertTrue(wait_until(condition, timeout), f"never saw {what}")

    def await_event(self, name, **data):
        for event in self.board().events(timeout=60):
            if event.name == name and data.items() <= event.data.items():
                return event
        return self.fail(f"no {name} event with {data}")

    def await_log(self, text):
        logs = self.folder() / "logs" / "jobs"
        self.eventually(lambda: any(text in it.read_text() for it in logs.glob("*/*")), text)

    def gate(self):
        """Return shell that blocks, the function that releases it, and the `mounts` it needs."""
        folder = self.scratch / f"gate-{os.urandom(4).hex()}"
        folder.mkdir()
        flag = shlex.quote(str(folder / "open"))
        return f"until [ -e {flag} ]; do sleep 0.02; done", (folder / "open").touch, [str(folder)]
