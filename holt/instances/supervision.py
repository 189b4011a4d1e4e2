"""The command line's side of the supervisor: starting it, giving it processes, stopping it."""

import contextlib
import json
import logging
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

from holt.errors import HoltError
from holt.files import holt_home
from holt.instances import aof_repair
from holt.instances.instance import Instance
from holt.instances.pidfile import PidFile, wait_until
from holt.instances.supervisor import MENDED, STOP_GRACE
from holt.text import tail

START_TIMEOUT = 30
_STOP_ORDER = ("pups", "orchestrator", "redis")
# Left to tune this itself, glibc keeps large freed blocks, a set of them for each job's thread.
_RETURN_LARGE_BLOCKS = {"MALLOC_MMAP_THRESHOLD_": str(256 << 10)}
LOG = logging.getLogger(__name__)


class StartFailed(HoltError):
    pass


def python_module(name: str) -> list[str]:
    # -P: the folder that it starts in must not be able to stand in for a package.
    return [sys.executable, "-P", "-m", name]


def bare_environment() -> dict[str, str]:
    """Enough to run holt's own code, and none of the user's secrets."""
    kept = ("PATH", "LANG", "LD_LIBRARY_PATH", "HOME")
    return {
        name: value
        for name, value in os.environ.items()
        if name in kept or name.startswith(("PYTHON", "COVERAGE_"))
    }


def redis_environment(instance: Instance) -> dict[str, str]:
    return {
        "HOLT_INSTANCE_NAME": instance.name,
        "HOLT_REDIS_PORT": str(instance.redis_port),
        "HOLT_REDIS_PASSWORD": instance._password,
    }


class Supervision:
    """A supervisor on probation: unless `keep` is called, leaving the block stops everything."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._started: list[str] = []
        self._kept = False
        logs = {name: instance._service_log(name) for name in ("supervisor", "redis")}
        self._logged = {name: log.stat().st_size for name, log in logs.items() if log.exists()}
        argv = [*python_module("holt.instances.supervisor"), str(instance._folder)]
        self._process = PidFile(instance._folder, "supervisor").spawn(
            argv, bare_environment(), instance._service_log("supervisor"), stdin=subprocess.PIPE
        )

    def __enter__(self) -> "Supervision":
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        if self._kept:
            self._process.returncode = 0  # it outlives us on purpose
        else:
            self._process.wait()

    def start(self, name: str, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._started.append(name)
        self._tell(json.dumps({"name": name, "argv": list(argv), "env": dict(env)}))

    def start_pups(self) -> None:
        """Start the pups with the user's environment, which is held nowhere but in memory."""
        env = {**os.environ, **redis_environment(self._instance), "HOLT_HOME": str(holt_home())}
        self.start("pups", python_module("holt.pup"), _RETURN_LARGE_BLOCKS | env)

    def wait_for(
        self, what: str, is_ready: Callable[[], bool], is_busy: Callable[[], bool] = lambda: False
    ) -> None:
        """Wait until a process is ready, or raise `StartFailed`.

        The time allowed starts again for as long as it `is_busy`.
        """

        def is_over() -> bool:
            return self._process.poll() is not None or is_ready()

        while not (in_time := wait_until(is_over, START_TIMEOUT)) and (is_busy() or is_over()):
            LOG.warning("Still waiting for %s, which is loading a large record.", what)
        if in_time and self._process.poll() is None:
            return
        self._refuse_damaged_data()
        logs = (self._instance._service_log(name) for name in ("supervisor", *self._started))
        said = [f"{log.stem}: {tail(log.read_bytes(), 800)}" for log in logs if log.exists()]
        why = "A process ended at once." if in_time else f"Nothing came of {START_TIMEOUT} seconds."
        raise StartFailed(
            f"{what} did not start",
            "\n".join([f"{why} The logs end with:\n", *said]),
            "Remove the cause, then run `holt up` again. `holt doctor` may name it.",
        )

    def keep(self) -> None:
        self._tell("keep")
        self._kept = True
        mended = self._news("supervisor").partition(MENDED)[2].partition("\n")[0]
        if mended or "aof-load-truncated is enabled" in self._news("redis"):
            LOG.warning(
                "Warning: Redis's append-only file was torn by a crash or a full disk. "
                "Every whole record in it was loaded. %s",
                mended,
            )

    def _news(self, service: str) -> str:
        """What a process has logged since this start began."""
        try:
            with open(self._instance._service_log(service), "rb") as log:
                log.seek(self._logged.get(service, 0))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

    def _refuse_damaged_data(self) -> None:
        logged = [it for it in self._news("redis").splitlines() if aof_repair.COMPLAINT in it]
        if not logged:
            return
        tool, data = "redis-check-aof", shlex.quote(str(self._instance._folder / "redis"))
        is_one_file = "manifest" not in logged[-1]  # as it is before Redis 7
        file = "appendonly.aof" if is_one_file else "appendonlydir/appendonly.aof.manifest"
        if self._instance.runtime == "docker":
            volume, data = f"holt-data-{self._instance.name}", "/data"
            tool = f"docker run --rm -it -u 65534 -v {volume}:{data} REDIS_IMAGE {tool}"
        raise StartFailed(
            "Redis's append-only file is damaged",
            "Cutting it short at the damage could lose records, so nothing was changed. "
            f"Redis logged:\n{logged[-1]}",
            "Restore it from a backup. Or copy it, then drop all that follows the damage:\n"
            f"  {tool} --fix {data}/{file}",
        )

    def _tell(self, line: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `wait_for` reports that it has ended
            self._process.stdin.write(line.encode() + b"\n")
            self._process.stdin.flush()


def is_alive(instance: Instance, service: str) -> bool:
    return PidFile(instance._folder, service).is_alive()


def stop_processes(instance: Instance) -> None:
    PidFile(instance._folder, "supervisor").stop(len(_STOP_ORDER) * STOP_GRACE + 5)
    for service in _STOP_ORDER:  # any that outlived a supervisor which was killed
        PidFile(instance._folder, service).stop(STOP_GRACE)
