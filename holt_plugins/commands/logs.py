"""`logs`: what agents and holt's own processes printed."""

import codecs
import contextlib
import os
import re
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from holt.api import AppContext, Command, HoltError, Instance, NotFoundError
from holt.blackboard.flow import Flow
from holt.cli.completion import offer, shortened
from holt.instances.resolver import STOPPED
from holt.text import printable
from holt_plugins.commands.filters import limit

SERVICES = ("orchestrator", "pups", "redis", "supervisor")
_POLL_SECONDS = 0.15
_CHUNK = 1 << 16
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class _Subject:
    files: Callable[[], list[Path]]
    may_grow: Callable[[], bool] = lambda: True


class Logs(Command):
    """Show an agent's output, while it runs or afterwards."""

    examples = (
        "holt logs Coder --follow",
        "holt logs 9b1c04d7",
        "holt logs orchestrator --tail 20",
    )
    uses_instance = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        meaning = f"an agent's name, the ID of a job or a workflow, or one of {', '.join(SERVICES)}"
        offer(parser.add_argument("subject", metavar="ROLE|JOB", help=meaning), _subjects)
        parser.add_argument(
            "-f",
            "--follow",
            action="store_true",
            help="go on printing: until a job or workflow ends, or else until Ctrl-C",
        )
        parser.add_argument("--tail", type=limit, metavar="N", help="start N lines from the end")

    def take_action(self, parsed_args: Namespace) -> None:
        subject = _Finder(self.context, parsed_args.name).find(parsed_args.subject)
        files = subject.files()
        if not files:
            self.say(f"{parsed_args.subject} has no log yet.")
        self._offsets = {} if parsed_args.tail is None else _tail_offsets(files, parsed_args.tail)
        self._current: Path | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_mid_line = False
        try:
            while True:
                # Asked first, to miss no last words.
                goes_on = parsed_args.follow and subject.may_grow()
                for path in subject.files():
                    self._print_new(path)
                if not goes_on:
                    return
                time.sleep(_POLL_SECONDS)
        finally:
            self._end_line()

    def _print_new(self, path: Path) -> None:
        offset = self._offsets.get(path, 0)
        try:
            if (size := path.stat().st_size) == offset:
                return
            file = open(path, "rb")  # noqa: SIM115 - only the opening is guarded
        except FileNotFoundError:  # `gc` took it
            return
        if path != self._current and path.parent.parent.name == "jobs":
            self._end_line()
            self.say(f"==> {path.parent.name}, job {path.name[:8]}, attempt {_attempt(path)} <==")
        self._current = path
        with file:
            file.seek(offset if offset < size else 0)
            while chunk := file.read(_CHUNK):
                self._write(chunk)
            self._offsets[path] = file.tell()

    def _write(self, chunk: bytes) -> None:
        if self.app.stdout.isatty():
            self.app.stdout.write(printable(_COLOUR_CODE.sub("", self._decoder.decode(chunk))))
            self._is_mid_line = not chunk.endswith(b"\n")
        else:
            sys.stdout.buffer.write(chunk)
        self.app.stdout.flush()

    def _end_line(self) -> None:
        """On a terminal, so that the next heading or the prompt starts a line of its own."""
        if self._is_mid_line:
            self._write(b"\n")


class _Finder:
    """Logs are files, so those of a stopped instance can be read too."""

    def __init__(self, context: AppContext, name: str | None) -> None:
        self._context = context
        self._name = name
        self._instance = context.instance_for(name)
        self._is_up = context.resolver.status(self._instance) != STOPPED

    def find(self, word: str) -> _Subject:
        roles = self.roles()
        alike = [role for role in roles if role.lower() == word.lower()]
        if word in SERVICES and word not in roles:
            path = self._instance._service_log(word)
            return _Subject(lambda: [path] if path.exists() else [])
        if alike:
            role = word if word in alike else alike[0]
            return _Subject(lambda: _job_logs(self._instance, f"{role}/*"))
        if re.fullmatch("[0-9a-f-]+", prefix := word.lower()) and (
            found := self._job(prefix) or self._workflow(prefix)
        ):
            return found
        names = ", ".join([*roles, *SERVICES])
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

            configs = Configs(self._context.blackboard_for(self._name)._link)
            try:
                found.update(configs[configs.current_digest()].agents)
            except OUTAGES:  # when Redis is down, its log is what people ask for
                self._is_up = False
        return sorted(found)

    def job_ids(self, prefix: str) -> set[str]:
        return {_job_id(path) for path in _job_logs(self._instance, f"*/{prefix}*")}

    def _flow(self, workflow_id: str) -> Flow:
        return self._context.blackboard_for(self._name)._flow(workflow_id)

    def _open_jobs(self, prefix: str) -> dict[str, str]:
        """The workflow of each job that may yet print."""
        if not self._is_up:
            return {}
        board = self._context.blackboard_for(self._name)
        flows = map(self._flow, board._link.read("SMEMBERS", board._keys.open_workflows))
        return {job: it.workflow.id for it in flows for job in it.jobs if job.startswith(prefix)}

    def _job(self, prefix: str) -> _Subject | None:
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
        return _Subject(
            lambda: _job_logs(self._instance, f"*/{job}-*"),
            lambda: job in workflow_of and self._flow(workflow_of[job]).jobs[job].is_open,
        )

    def _workflow(self, prefix: str) -> _Subject | None:
        if not self._is_up:
            return None
        try:
            workflow_id = self._context.blackboard_for(self._name).workflow(prefix).id
        except NotFoundError:
            return None

        def files() -> list[Path]:
            jobs = self._flow(workflow_id).jobs.values()
            paths = (
                self._instance._job_log(job.role, f"{job.id}-{attempt + 1}")
                for job in jobs
                for attempt in range(job.attempt)
            )
            return [path for path in paths if path.exists()]

        return _Subject(files, lambda: self._flow(workflow_id).workflow.is_open)


def _subjects(context: AppContext, name: str | None, prefix: str) -> Iterator[str]:
    finder = _Finder(context, name)
    yield from (*SERVICES, *finder.roles())
    if re.fullmatch("[0-9a-f-]+", prefix):
        yield from shortened(finder.job_ids(prefix), prefix)


def _job_logs(instance: Instance, pattern: str) -> list[Path]:
    """Oldest first."""
    times = {}
    for path in (instance._folder / "logs" / "jobs").glob(f"{pattern}.log"):
        with contextlib.suppress(FileNotFoundError):
            times[path] = path.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__)


def _job_id(log: Path) -> str:
    return log.stem.rpartition("-")[0]


def _attempt(log: Path) -> str:
    return log.stem.rpartition("-")[2]


def _tail_offsets(files: list[Path], lines: int) -> dict[Path, int]:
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
