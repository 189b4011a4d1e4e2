"""Finding the logs of agents, jobs, workflows and holt's own processes."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from holt.blackboard.state import JobRecord, WorkflowState
from holt.errors import HoltError, NotFoundError
from holt.instances.instance import Instance
from holt.instances.resolver import STOPPED
from holt.service import workflows
from holt.service.base import Service
from holt.service.ids import shortened

PROCESSES = ("orchestrator", "pups", "redis", "supervisor")
_CHUNK = 1 << 16


def find(service: Service, word: str) -> "Logs":
    """The logs of an agent or a process by name, or of a job or a workflow by ID."""
    return _Finder(service).find(word)


def of_attempt(service: Service, job: JobRecord, attempt: int) -> Path:
    return service.instance._job_log(job.role, f"{job.id}-{attempt}")


@dataclass
class Logs:
    """Some log files.

    `files` lists them as they are now, oldest first. `may_grow` says if more can come.
    """

    files: Callable[[], list[Path]]
    may_grow: Callable[[], bool] = lambda: True


class _Finder:
    """Finds logs by name or ID. They are files, so it works on a stopped instance too."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._instance = service.instance
        self._is_up = service.resolver.status(self._instance) != STOPPED

    def find(self, word: str) -> Logs:
        roles = self.roles()
        alike = [role for role in roles if role.lower() == word.lower()]
        if word in PROCESSES and word not in roles:
            path = self._instance._service_log(word)
            return Logs(lambda: [path] if path.exists() else [])
        if alike:
            role = word if word in alike else alike[0]
            return Logs(lambda: _job_logs(self._instance, f"{role}/*"))
        if re.fullmatch("[0-9a-f-]+|last", prefix := word.lower()) and (
            found := self._job(prefix) or self._workflow(prefix)
        ):
            return found
        names = ", ".join([*roles, *PROCESSES])
        if not self._is_up:
            raise NotFoundError(
                f"no logs for '{word}'",
                f"It is not the ID of a job, nor one of {names}.",
                f"A workflow's ID needs the instance:\n  holt up --name {self._instance.name}",
            )
        raise NotFoundError(
            f"no logs for '{word}'",
            f"It is not the ID of a job or workflow, nor one of {names}.",
            "A workflow's tree names its jobs:\n  holt status ID",
        )

    def roles(self) -> list[str]:
        found = {folder.name for folder in (self._instance._folder / "logs" / "jobs").glob("*")}
        if self._is_up:
            from holt.blackboard.configs import Configs
            from holt.blackboard.outages import OUTAGES

            configs = Configs(self._service.board._connection)
            try:
                found.update(configs[configs.current_digest()].agents)
            except OUTAGES:  # when Redis is down, its log is what people ask for
                self._is_up = False
        return sorted(found)

    def job_ids(self, prefix: str) -> set[str]:
        return {_job_id(path) for path in _job_logs(self._instance, f"*/{prefix}*")}

    def _state(self, workflow_id: str) -> WorkflowState:
        return self._service.board._state(workflow_id)

    def _open_jobs(self, prefix: str) -> dict[str, str]:
        """The workflow of each job that may yet print."""
        if not self._is_up:
            return {}
        board = self._service.board
        states = map(self._state, board._connection.read("SMEMBERS", board._keys.open_workflows))
        return {job: it.workflow.id for it in states for job in it.jobs if job.startswith(prefix)}

    def _job(self, prefix: str) -> Logs | None:
        workflow_of = self._open_jobs(prefix)
        ids = sorted({*self.job_ids(prefix), *workflow_of})
        if len(ids) > 1:
            raise HoltError(
                f"ambiguous ID '{prefix}'",
                "Several jobs start with it:" + "".join(f"\n  {each}" for each in ids[:10]),
                "Type more of the one you mean.",
            )
        if not ids:
            return None
        job = ids[0]
        return Logs(
            lambda: _job_logs(self._instance, f"*/{job}-*"),
            lambda: job in workflow_of and self._state(workflow_of[job]).jobs[job].is_open,
        )

    def _workflow(self, prefix: str) -> Logs | None:
        if not self._is_up:
            return None
        try:
            workflow_id = self._service.board.workflow(prefix).id
        except NotFoundError:
            return None

        def files() -> list[Path]:
            family = workflows.family(self._service, workflow_id)
            jobs = [job for state in (*family[1:], family[0]) for job in state.jobs.values()]
            paths = (
                self._instance._job_log(job.role, f"{job.id}-{attempt + 1}")
                for job in jobs
                for attempt in range(job.attempt)
            )
            return [path for path in paths if path.exists()]

        return Logs(files, lambda: self._state(workflow_id).workflow.is_open)


def subjects(service: Service, prefix: str) -> Iterator[str]:
    finder = _Finder(service)
    yield from (*PROCESSES, *finder.roles())
    if re.fullmatch("[0-9a-f-]+", prefix):
        yield from shortened(finder.job_ids(prefix), prefix)


def _job_logs(instance: Instance, pattern: str) -> list[Path]:
    """The job logs that match a pattern, oldest first."""
    times = {}
    for path in (instance._folder / "logs" / "jobs").glob(f"{pattern}.log"):
        with contextlib.suppress(FileNotFoundError):
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__)


def _job_id(log: Path) -> str:
    return log.stem.rpartition("-")[0]


def tail_offsets(files: list[Path], lines: int) -> dict[Path, int]:
    """Where to start in each file, for the last `lines` lines of them all."""
    offsets = {}
    for path in reversed(files):
        with open(path, "rb") as file:
            offsets[path], lines = _lines_back(file, lines)
    return offsets


def _lines_back(file: BinaryIO, lines: int) -> tuple[int, int]:
    """The offset of the last `lines` lines, and how many of them the file lacks."""
    size = file.seek(0, os.SEEK_END)
    if not (size and lines):
        return size, lines
    end = size - 1  # a final newline starts no line
    while end > 0:
        start = file.seek(max(end - _CHUNK, 0))
        chunk = file.read(end - start)
        if (count := chunk.count(b"\n")) >= lines:
            return start + len(chunk.rsplit(b"\n", lines)[0]) + 1, 0
        lines, end = lines - count, start
    return 0, lines - 1
