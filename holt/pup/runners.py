"""An instance's job runners: one for all ordinary work, and one for each place in a contest."""

import threading

from holt.instances.instance import Instance
from holt.jobs.runner import JobRunner
from holt.workspace.repository import Workspace
from holt.workspace.store import Store


class Runners:
    """A job can read every object in its store, so rival contenders never share one."""

    def __init__(self, instance: Instance) -> None:
        self.main = JobRunner(Workspace(instance.workspace), instance._folder, instance._owner)
        self._folder = instance._folder / "contenders"
        self._all = {0: self.main}
        self._lock = threading.Lock()

    def of(self, contender: int) -> JobRunner:
        """The runner of the contender with this number. 0 is any other workflow."""
        with self._lock:
            if contender not in self._all:
                self._all[contender] = self.main.apart(self._folder / str(contender))
            return self._all[contender]

    def store_with(self, ref: str) -> Store | None:
        numbers = [0, *(int(it.name) for it in self._folder.glob("[0-9]*"))]
        return next((store for it in numbers if (store := self.of(it).store).resolve(ref)), None)
