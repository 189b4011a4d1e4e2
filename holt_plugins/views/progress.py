"""Events as they happen: plain lines, and on a terminal a spinner for each job that is running."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TextIO, cast

from holt.api import Command, Event
from holt.durations import format_duration
from holt.service import workflows
from holt.service.base import Service
from holt.service.records import Child, JobState, WorkflowState
from holt.text import first_line
from holt_plugins.views.event_lines import DOING, progress_line
from holt_plugins.views.family import task_lines
from holt_plugins.views.terminal import app_of, console_for, is_terminal, one_line, styled

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_MOST_SPINNERS = 8
_SPINNER_EVENTS = ("job_started", "job_progress")


@dataclass
class _Running:
    workflow_id: str
    role: str
    kind: str
    started_ms: int
    doing: str = ""


class LiveView:
    """A context manager. While it is open, the command's messages print above the spinners."""

    def __init__(self, command: Command, stream: TextIO) -> None:
        self._app = app_of(command)
        self._stream = stream
        self._running: dict[str, _Running] = {}
        self._live: Live | None = None
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if is_terminal(self._stream) and self._app.options.verbose_level:
            from rich.file_proxy import FileProxy
            from rich.live import Live

            console = console_for(self._stream)
            self._live = Live(
                get_renderable=self._spinners,
                console=console,
                transient=True,
                refresh_per_second=8,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._undo.enter_context(self._live)
            if (stderr := self._app.stderr).isatty():
                self._undo.callback(setattr, self._app, "stderr", stderr)
                self._app.stderr = cast(TextIO, FileProxy(console, stderr))
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()
        self._live = None

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Give the terminal back, to ask a person something."""
        self.__exit__()
        yield
        self.__enter__()

    def print(self, line: str, lead: str = "") -> None:
        if self._live:
            text = styled("", self._stream)
            text.append(styled(lead, self._stream, "dim")).append(styled(line, self._stream))
            self._live.console.print(text)
        else:
            print(one_line(lead + line, self._stream), file=self._stream, flush=True)

    def print_graph(self, event: Event, lead: str = "") -> None:
        """Draw the graph whose tasks an event starts, if it does."""
        if event.name == "children_started" and not event.data["is_contest"]:
            for line in task_lines([Child(**it) for it in event.data["children"]], marks=False):
                self.print(f"  {line}", lead)

    def catch_up(self, states: Iterable[WorkflowState]) -> None:
        """Add the jobs that began before the events that will be shown."""
        jobs = ((state.workflow.id, job) for state in states for job in state.jobs.values())
        for workflow_id, job in jobs if self._live else ():
            if job.state is JobState.RUNNING and job.kind.is_work:
                self._running[job.id] = _Running(
                    workflow_id, job.role, job.kind, job.started_ms or 0
                )

    def track(self, event: Event) -> None:
        data = {name: str(event.data.get(name, "")) for name in ("agent_name", "kind", "text")}
        job_id = str(event.data.get("job_id"))
        if event.name == "job_started":
            role, kind = data["agent_name"], data["kind"]
            self._running[job_id] = _Running(event.workflow_id, role, kind, event.at_ms)
        elif event.name == "job_progress" and job_id in self._running:
            self._running[job_id].doing = first_line(data["text"], 200)
        elif event.name == "job_finished":
            self._running.pop(job_id, None)
        elif event.name == "workflow_finished":
            jobs = self._running.items()
            self._running = {key: it for key, it in jobs if it.workflow_id != event.workflow_id}

    def _spinners(self) -> "RenderableType":
        from rich.console import Group
        from rich.spinner import SPINNERS  # type: ignore[attr-defined]

        is_unicode = self._stream.encoding.lower().startswith("utf")
        frames = cast(str, SPINNERS["dots" if is_unicode else "line"]["frames"])
        now, jobs = time.time(), list(self._running.values())
        lines = []
        for job in jobs[:_MOST_SPINNERS]:
            spent = format_duration(max(int(now - job.started_ms / 1000), 0))
            what = f"{job.role} {DOING.get(job.kind, 'is working')} ({spent})"
            lines.append(f"{frames[int(now * 8) % len(frames)]} {what}  {job.doing}".rstrip())
        if len(jobs) > _MOST_SPINNERS:
            lines.append(f"  and {len(jobs) - _MOST_SPINNERS} more")
        texts = [styled(line, self._stream, "blue") for line in lines]
        for text in texts:
            text.no_wrap, text.overflow = True, "crop"
        return Group(*texts)


def _is_handover(event: Event) -> bool:
    """Whether an event is a step between the merge queue and the command that moves the branch."""
    is_waiting = event.name == "workflow_waiting" and event.data.get("phase") in (
        "ready",
        "blocked",
    )
    is_request = event.name == "person_acted" and event.data.get("action") == "land"
    return is_waiting or is_request or event.name == "workflow_resumed"


class Progress(LiveView):
    """The progress of some workflows and their children, on stderr. --quiet silences it."""

    def __init__(
        self,
        command: Command,
        service: Service,
        workflow_ids: Sequence[str],
        *,
        lands: bool = False,
    ) -> None:
        super().__init__(command, command.app.stderr)
        self._service = service
        self._lands = lands
        self._workflow_ids = workflow_ids
        self._names = {it: it[:8] if len(workflow_ids) > 1 else "" for it in workflow_ids}

    def __enter__(self) -> Self:
        super().__enter__()
        try:
            states = [workflows.state(self._service, it) for it in self._workflow_ids]
            children = [child for state in states for child in state.children if child.id]
            self._names |= {child.id: child.key for child in children}
            busy = (it.id for it in children if it.state == "running" and it.phase != "blocked")
            self.catch_up([*states, *(workflows.state(self._service, it) for it in busy)])
        except BaseException:
            self.__exit__()
            raise
        return self

    def show(self, event: Event) -> None:
        if not self._app.options.verbose_level or (self._lands and _is_handover(event)):
            return
        if (
            self._lands
            and event.name == "workflow_landed"
            and [event.workflow_id] == list(self._workflow_ids)
        ):
            return  # the command's last line says so
        self.track(event)
        name = self._names.get(event.workflow_id)
        if not (self._live and event.name in _SPINNER_EVENTS) and (line := progress_line(event)):
            self.print(line, lead=f"[{name}] " if name else "")
        if event.name == "children_started":
            self._names |= {child["id"]: child["key"] for child in event.data["children"]}
        self.print_graph(event)
