"""The `bwrap` sandbox: the host's system folders read-only, the job's shares, and nothing else."""

import contextlib
import functools
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from holt.api import Agent, Capabilities, Exit, HoltError, HostProcess, Launch, Sandbox, Share, Site
from holt.files import remove
from holt_plugins.sandboxes import account, etc, host_view, syscalls

_KILL_CHECK_MS = 200
_ISOLATION = (
    *("--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"),
    *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--hostname", etc.HOSTNAME, "--die-with-parent", "--new-session"),
)
_FORWARDER = Path(__file__).with_name("forwarder.py")
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_CURE = (
    "AppArmor keeps it from making user namespaces, as on Ubuntu 24.04 and later. To allow that, "
    "write `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` under the line "
    "`abi <abi/4.0>,` in /etc/apparmor.d/bwrap, then run: sudo systemctl reload apparmor"
)
# Products such as a virtualenv stop working when one of these is replaced.
_RUNTIMES = ("python3", "node", "ruby", "java", "cc")


def why_unusable() -> str:
    """Why bubblewrap cannot run on this machine, or '' if it can."""
    why = _try([], ":")
    with contextlib.suppress(OSError):
        is_refusal = "Permission denied" in why or "Operation not permitted" in why
        if is_refusal and _APPARMOR.read_text().strip() == "1":
            return f"{why}. {_APPARMOR_CURE}"
    return why


def _try(mounts: Sequence[str], script: str) -> str:
    if not (program := shutil.which("bwrap")):
        return "bwrap is not on PATH"
    system = host_view.system_arguments()
    argv = [program, *_ISOLATION, "--unshare-net", *system, *mounts, "/bin/sh", "-ec", script]
    done = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return (
        (done.stderr.strip() or f"bwrap exited with {done.returncode}") if done.returncode else ""
    )


@functools.cache
def _has_overlays(folder: Path) -> bool:
    """It takes bubblewrap 0.11 and Linux 5.11, and a file system that can hold an upper layer."""
    scratch = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".trial-"))
    try:
        for name in ("lower/folder/old", "upper"):
            (scratch / name).mkdir(parents=True)
        share = Share(scratch / "upper", "/trial", writable=True, layers=[scratch / "lower"])
        script = "cd /trial; rm -r folder; mkdir folder; test ! -e folder/old"
        return not _try([*host_view.overlay_arguments(share), share.target], script)
    finally:
        remove(scratch)


class Bubblewrap(Sandbox):
    capabilities = Capabilities(accepts_image=False, streams_stdin=True, copy_on_write=True)

    def __init__(self, site: Site) -> None:
        self._site = site
        self._program = shutil.which("bwrap") or "bwrap"
        self._works = False
        self._mark = f"holt-{site.owner}"

    def prepare(self, agent: Agent, say: Callable[[str], None]) -> Mapping[str, str]:
        if not self._works and (why := why_unusable()):
            raise HoltError(
                "bubblewrap cannot run here",
                f"Agent {agent.name} uses the bwrap sandbox, but: {why}",
                "Install bubblewrap and allow user namespaces (Linux only), give the agent an\n"
                "`image` to run it in Docker, or write `sandbox: none` to run it unconfined.",
            )
        self._works = True
        return {}

    def fingerprint(self, agent: Agent) -> str:
        found = filter(None, map(shutil.which, _RUNTIMES))
        system = [it for it in map(os.path.realpath, found) if it.startswith("/usr/")]
        stamps = [f"{path}:{os.stat(path).st_mtime_ns}" for path in system]
        return " ".join([*stamps, *filter(None, map(os.environ.get, host_view.CHOSEN))])

    def can_layer(self, folder: Path) -> bool:
        return _has_overlays(folder)

    def start(self, launch: Launch) -> HostProcess:
        path = [*launch.path, *host_view.search_path(launch.toolchains, self._site.hidden)]
        env = {
            **account.variables(etc.HOME),
            "PATH": os.pathsep.join(path),
            **host_view.toolchain_variables(launch.toolchains),
            **launch.env,
        }
        options = [
            *_ISOLATION,
            *([] if launch.network else ["--unshare-net"]),
            *host_view.system_arguments(),
            *etc.arguments(launch.toolchains),
            *host_view.share_arguments(launch.shares, launch.toolchains, self._site.hidden),
            *("--chdir", launch.cwd),
            *(word for name, value in env.items() for word in ("--setenv", name, value)),
        ]
        return _Confined(self._program, options, launch, self._mark)

    def reap(self) -> None:
        """Kill this site's bwrap processes.

        A bwrap that is killed while it starts can leave its child waiting for it for ever.
        """
        import psutil

        for process in psutil.process_iter(["name"]):
            with contextlib.suppress(psutil.Error):
                if process.info["name"] == "bwrap" and self._mark in process.cmdline():
                    process.kill()

    def explain_missing(self, programs: Sequence[str], toolchains: Sequence[Path]) -> str:
        return host_view.advice(programs, toolchains, self._site)


class _Confined(HostProcess):
    def __init__(self, program: str, options: list[str], launch: Launch, mark: str) -> None:
        self._mark = mark
        self._init: int | None = None
        self._forwarder: subprocess.Popen[bytes] | None = None
        # The command waits until `go` is closed, by when the forwards listen.
        wait_for_go, go = os.pipe()
        try:
            pid = self._start(program, options, launch, wait_for_go)
            if pid and launch.forwards and not launch.network:
                self._forward(pid, launch.forwards)
        finally:
            os.close(wait_for_go)
            os.close(go)

    def _start(self, program: str, options: list[str], launch: Launch, wait_for_go: int) -> int:
        """Return the ID of the sandbox's first process, or 0 if bwrap failed before making it."""
        with contextlib.ExitStack() as opened:
            # Through a descriptor, since the values of variables must not show in `ps`.
            opened.callback(os.close, arguments := syscalls.memory_file("holt"))
            os.pwrite(arguments, b"".join(os.fsencode(word) + b"\0" for word in options), 0)
            info_reader, info_writer = os.pipe()
            info = open(info_reader, "rb")  # noqa: SIM115 - read once the writer is closed
            opened.callback(os.close, info_writer)
            argv = [program, "--args", str(arguments), "--info-fd", str(info_writer)]
            argv += [
                "--block-fd",
                str(wait_for_go),
                "--setenv",
                "HOLT_SANDBOX_MARK",
                self._mark,
                "--",
            ]
            # `sh` exits with 127 for a command that does not exist; bwrap would exit with 1.
            argv += ["/bin/sh", "-c", 'exec "$@"', "sh", *launch.argv]
            # No environment at all: the sandbox can read its launcher's in /proc/1/environ.
            passed = [arguments, info_writer, wait_for_go]
            super().__init__(
                argv, env={}, stdin=launch.stdin, pass_fds=passed, keep_stdin=launch.keep_stdin
            )
        # A handle on the sandbox's first process. When that is gone, all of them are.
        pid = 0
        with info, contextlib.suppress(ValueError, OSError):
            pid = json.loads(self._read_unless_killed(info.fileno()))["child-pid"]
            self._init = syscalls.open_process(pid)
        return pid

    def _read_unless_killed(self, pipe: int) -> bytes:
        """Read a pipe to its end, or until bwrap dies: its waiting child would keep it open."""
        poll, data = select.poll(), b""
        poll.register(pipe, select.POLLIN)
        while True:
            if poll.poll(_KILL_CHECK_MS):
                if not (chunk := os.read(pipe, 4096)):
                    return data
                data += chunk
            elif self._child.poll() is not None:
                return data

    def _forward(self, pid: int, forwards: Mapping[int, Path]) -> None:
        pairs = [f"{port}={path}" for port, path in forwards.items()]
        self._forwarder = subprocess.Popen(
            [sys.executable, "-I", "-S", _FORWARDER, str(pid), *pairs],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._forwarder.stdout
        if (said := self._forwarder.stdout.read()) != b"ready":
            said = b"".join(data for _, data in self.read(0) or ()) or said  # bwrap's own failure
            self.kill()
            self.wait()
            raise HoltError(
                "cannot forward ports into the sandbox",
                said.decode(errors="replace").strip(),
                "Give the agent `network: full`, or an `image` to run it in Docker.",
            )

    def wait(self) -> Exit:
        ended = super().wait()
        if self._init is not None:
            with contextlib.suppress(ProcessLookupError):
                syscalls.kill_process(self._init)
            poll = select.poll()
            poll.register(self._init, select.POLLIN)
            poll.poll()
            os.close(self._init)
            self._init = None
        if self._forwarder:
            with self._forwarder:
                self._forwarder.kill()
        return ended
