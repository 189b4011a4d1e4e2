"""Stands for one container under the supervisor: `python -m ...keeper ENGINE CONTAINER`.

It starts the container, copies its log, stops it on SIGTERM, and ends if it dies, so that the
supervisor treats it like a local process. A restart policy alone would not do: the engine ignores
it after `docker kill`. A container that someone stops with `docker stop` is left stopped.
"""

import contextlib
import signal
import sys
import time
from datetime import datetime

from holt.containers.engine import Engine, Record
from holt.errors import HoltError
from holt.instances.supervisor import STOP_GRACE

ORDERLY_EXITS = (0, 128 + signal.SIGTERM)
_LOOK_EVERY = 1.0


class Keeper:
    def __init__(self, engine: Engine, container: str) -> None:
        self._engine = engine
        self._container = container
        self._has_started = False
        self._copied_run = ""

    def run(self) -> int:
        """Keep the container running, and return its exit status once it has died."""
        said = ""
        while True:
            try:
                if status := self._attend():
                    return status
                trouble = "The container was stopped. `holt up` starts it again."
            except HoltError as error:
                trouble = f"{error.title}: {error.explanation}"
            if said != (said := trouble):
                print(trouble, flush=True)
            time.sleep(_LOOK_EVERY)

    def stop(self) -> None:
        with contextlib.suppress(HoltError), self._engine.trying("stop the container") as api:
            api.stop(self._container, timeout=STOP_GRACE - 2)

    def _attend(self) -> int:
        with self._engine.trying("keep the container running") as api:
            if not self._has_started:
                api.start(self._container)
                self._has_started = True
            began = self._state()["StartedAt"]
            if began != self._copied_run:
                since = datetime.fromisoformat(began).timestamp() - 1  # it may log before that
                for data in api.logs(self._container, stream=True, follow=True, since=since):
                    with contextlib.suppress(OSError):  # a full disk
                        sys.stdout.buffer.write(data)
                        sys.stdout.buffer.flush()
                self._copied_run = began
            state = self._state()
        if state["Restarting"] or state["StartedAt"] != began:  # its restart policy was quicker
            return state["ExitCode"] or 1
        return 0 if state["ExitCode"] in ORDERLY_EXITS else int(state["ExitCode"])

    def _state(self) -> Record:
        with self._engine.trying("find the container") as api:
            return dict(api.inspect_container(self._container)["State"])


if __name__ == "__main__":
    keeper = Keeper(Engine(sys.argv[1]), sys.argv[2])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        exit_status = keeper.run()
    except SystemExit:
        keeper.stop()
        raise
    sys.exit(exit_status)
