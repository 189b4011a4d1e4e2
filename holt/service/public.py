"""`holt.api.Holt`: the small public face of the service."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from holt.blackboard.messages import Action
from holt.blackboard.records import Event, Workflow
from holt.service import applying, bases, goals, results, steering, workflows
from holt.service.base import Connections, Service, silence


class Holt:
    """Sets and steers goals on the running instance of the workspace that holds `path`.

    `name` picks an instance, as `--name` does. `say` gets progress and warnings. Wherever an ID is
    taken, a unique prefix will do. Whatever goes wrong is a `HoltError`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = ".",
        *,
        name: str | None = None,
        say: Callable[[str], None] = silence,
    ) -> None:
        self._folder = Path(path).absolute()
        self._name = name
        self._say = say
        self._warn: Callable[[str], None] = lambda text: say(f"Warning: {text}")
        self._connections = Connections()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connections.close()

    def start(
        self,
        goal: str,
        *,
        allow_dirty: bool = False,
        budget_usd: float | None = None,
        budget_minutes: float | None = None,
    ) -> Workflow:
        """Hand a goal to the team, as `holt forage` does, and return at once."""
        with self._service() as service:
            asked = goals.Goal(text=goal, budget_usd=budget_usd, budget_minutes=budget_minutes)
            return goals.start(service, asked, bases.pin(service, allow_dirty=allow_dirty))[0]

    def wait(
        self,
        id: str,
        *,
        timeout: float | None = None,
        on_event: Callable[[Event], object] = lambda event: None,
    ) -> Workflow:
        """Return a workflow once it ends or needs a person, or after `timeout` seconds."""
        with self._service() as service:
            cursor = service.board.cursor()  # first, so that nothing falls between
            workflow_id = workflows.find(service, id).id
            return workflows.follow(service, workflow_id, cursor, on_event, timeout)[0]

    def workflow(self, id: str) -> Workflow:
        """A workflow as it stands."""
        with self._service() as service:
            return workflows.find(service, id)

    def cancel(self, id: str) -> Workflow:
        """Stop a workflow's jobs. Their partial work is kept."""
        with self._service() as service:
            return steering.act(service, Action.CANCEL, id)[0]

    def resume(self, id: str) -> Workflow:
        """Continue a failed, cancelled or paused workflow."""
        with self._service() as service:
            return steering.act(service, Action.RESUME, id)[0]

    def revise(self, id: str, text: str) -> Workflow:
        """Send a finished result back to its writer, with what must change."""
        with self._service() as service:
            return steering.act(service, Action.REVISE, id, text)[0]

    def diff(self, id: str) -> bytes:
        """What a workflow changed, as a patch for `git apply`."""
        with self._service() as service:
            return results.diff(service, id)

    def apply(self, id: str) -> str:
        """Merge a workflow's result into the branch that is checked out. Return the new HEAD."""
        with self._service() as service:
            return applying.apply(service, id).head

    @classmethod
    def _sharing(cls, service: Service) -> Self:
        holt = cls(service.folder, name=service.name, say=service.say)
        holt._warn, holt._connections = service.warn, service._connections
        return holt

    @contextlib.contextmanager
    def _service(self) -> Iterator[Service]:
        service = Service(
            self._folder, self._name, say=self._say, warn=self._warn, connections=self._connections
        )
        try:
            yield service
        except Exception as error:
            if (explained := service.explain(error)) is error:
                raise
            raise explained from error
