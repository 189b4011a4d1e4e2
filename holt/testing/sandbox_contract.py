"""What every sandbox must do, as tests that its author can run."""

import contextlib
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from unittest import mock

from holt.jobs.process import Stop
from holt.jobs.runner import JobRunner
from holt.jobs.sandbox import Capabilities, Process, Share
from holt.testing.project import Project
from holt.testing.scripted_job import Ran, run_scripts
from holt.workspace.repository import Workspace

if TYPE_CHECKING:
    from unittest import TestCase as _Mixin
else:
    _Mixin = object
_Test = TypeVar("_Test")


def _needs(capability: str) -> Callable[[_Test], _Test]:
    def mark(test: _Test) -> _Test:
        vars(test)["capability"] = capability
        return test

    return mark


class SandboxContract(_Mixin):
    """Mix it into a `unittest.TestCase`, and name the installed `sandbox` that it is to test.

    The sandbox needs `sh` and `git` inside. Tests of capabilities that it does not declare are
    left out.
    """

    sandbox: ClassVar[str]
    #: The agent's `image`, if the sandbox needs one.
    image: ClassVar[str] = ""
    #: The sandbox's own keys, as they would stand under `sandboxes.NAME` in holt.yml.
    options: ClassVar[Mapping[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, test in vars(SandboxContract).items() if hasattr(cls, "sandbox") else ():
            capability = getattr(test, "capability", None)
            if capability and not getattr(Capabilities.of(cls.sandbox), capability):
                setattr(cls, name, None)

    def setUp(self) -> None:
        super().setUp()
        self._project = self.enterContext(Project())
        self.enterContext(mock.patch.dict(os.environ, self._project.env, clear=True))
        folder = Path(os.environ["HOLT_HOME"], "runner")
        self._runner = JobRunner(Workspace(self._project.root), folder, str(uuid.uuid4()))
        self.addCleanup(self._runner.reap)

    def _run(
        self,
        *scripts: str,
        keys: Mapping[str, Any] | None = None,
        stop: Stop | None = None,
        **options: Any,
    ) -> Ran:
        agent = {"command": "true", "bidding_strategy": "exclusive", "workspace": {"mode": "rw"}}
        agent |= {"sandbox": self.sandbox, "image": self.image or None, **(keys or {})}  # type: ignore[dict-item]
        config = {
            "version": "1.0",
            "sandboxes": {self.sandbox: self.options},
            "agents": {"Agent": agent},
        }
        return run_scripts(self._project, self._runner, config, list(scripts), stop, **options)

    def _passes(self, *scripts: str, **options: Any) -> Ran:
        ran = self._run(*scripts, **options)
        self.assertEqual(ran.done.problem, "", ran.done.output)
        return ran

    def _kept(self, ran: Ran, path: str) -> str:
        return self._runner.store.git("show", f"{ran.result.commit}:{path}")

    def _assert_ended(self, marker: str) -> None:
        """Where the sandbox's processes can be seen from the host, none may have this argument."""
        import psutil

        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                self.assertNotIn(marker, process.cmdline())

    def test_a_writer_commits_with_git_and_its_work_comes_back(self) -> None:
        ran = self._passes(
            "git log --oneline; echo x > x; rm README; git add -A; git commit -m Mine"
        )
        self.assertEqual(
            self._runner.store.git("log", "-1", "--format=%s", ran.result.commit), "Mine"
        )
        self.assertEqual(
            self._runner.store.git("ls-tree", "--name-only", ran.result.commit), "holt.yml\nx"
        )

    def test_a_jobs_processes_see_each_others_files(self) -> None:
        ran = self._passes("echo one > x", "echo two >> x")
        self.assertEqual(self._kept(ran, "x"), "one\ntwo")

    def test_home_and_tmp_are_writable(self) -> None:
        self._passes('touch "$HOME/x"; rm "$(mktemp)"')

    def test_only_named_variables_arrive(self) -> None:
        os.environ.update(WANTED="yes", UNWANTED="no")
        self._passes('test "$WANTED/$UNWANTED" = yes/', keys={"environment": ["WANTED"]})

    def test_exit_status_and_both_streams_are_reported(self) -> None:
        done = self._run("echo out; echo err >&2; exit 5").done
        self.assertEqual((done.exit_code, done.stdout, done.stderr), (5, b"out\n", b"err\n"))

    def test_stdin_arrives_whole_and_then_ends(self) -> None:
        data = bytes(range(256)) * 4096
        self.assertEqual(self._passes("cat", stdin=data).done.stdout, data)

    def test_a_share_is_where_the_sandbox_says(self) -> None:
        (source := self._project.root.with_name("shared")).write_text("here")
        share = Share(source, "/holt/contract/file", content_key=uuid.uuid4().hex)
        for _ in ("sent", "known by its key"):
            self.assertEqual(
                self._passes(f"cat {share.target}", shares=[share]).done.stdout, b"here"
            )

    def test_what_a_job_writes_is_the_callers(self) -> None:
        self._passes("umask 077; mkdir d; echo x > d/x")
        files = list(self._runner.checkouts.folder.rglob("*"))
        self.assertIn("x", [path.name for path in files])
        self.assertEqual({path.lstat().st_uid for path in files}, {os.getuid()})

    def test_a_missing_command_exits_with_127(self) -> None:
        self.assertEqual(self._run("exec no-such-program").done.exit_code, 127)

    def test_a_timeout_kills_the_whole_tree_and_keeps_the_work(self) -> None:
        seconds = _long_time()
        script = f"echo x > x; (setsid sleep {seconds} &); trap '' TERM; sleep {seconds}"
        ran = self._run(script, keys={"timeout": "3s"})
        self.assertEqual(ran.done.problem, "timed out after 3s")
        self._assert_ended(seconds)
        self.assertEqual(self._kept(ran, "x"), "x")

    def test_what_an_agent_leaves_running_is_ended(self) -> None:
        self._passes(f"sleep {(seconds := _long_time())} &")
        self._assert_ended(seconds)

    def test_a_stop_ends_the_job(self) -> None:
        seconds, stop = _long_time(), Stop()
        ran = self._run(f"echo up; sleep {seconds}", stop=stop, on_line=lambda _: stop.request())
        self.assertEqual(ran.done.stopped, "cancelled")
        self._assert_ended(seconds)

    @_needs("streams_stdin")
    def test_a_running_process_can_be_written_to(self) -> None:
        started: list[Process] = []

        def answer(line: str) -> None:
            started[0].write(b"second\n" if line == "first" else None)

        ran = self._passes("cat", stdin=b"first\n", on_start=started.append, on_line=answer)
        self.assertEqual(ran.done.stdout, b"first\nsecond\n")

    @_needs("isolates")
    def test_a_read_only_workspace_is_enforced(self) -> None:
        self._passes("if touch x; then exit 1; fi", keys={"workspace": {"mode": "ro"}})

    @_needs("isolates")
    def test_the_users_files_and_holts_store_are_out_of_reach(self) -> None:
        unseen = f"{self._project.root} {os.environ['HOLT_HOME']} /run/docker.sock"
        self._passes(
            f"for path in {unseen}; do test ! -e $path; done; "
            "if touch /holt/objects/x; then exit 1; fi; "
            # Under a rootless engine, user 0 is only another name for the caller.
            'test "$(id -u)" != 0 || grep -qE "^ *0 +[1-9]" /proc/self/uid_map'
        )


def _long_time() -> str:
    """A number of seconds that also tells one test's `sleep` from any other."""
    return str(uuid.uuid4().int % 10**6 + 10**6)
