import contextlib
import signal
import sys
import threading

from holt.blackboard.daemon import connect_from_environment, through_outages
from holt.orchestrator.adoption import Adopter
from holt.orchestrator.loop import Orchestrator


def main() -> None:
    # Each step is one transaction, so any moment is a safe one to stop at.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    connection = connect_from_environment()
    adopter = Adopter(connection)
    through_outages(adopter.subscribe)  # before `up` can return
    threading.Thread(target=through_outages, args=[adopter.run], daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        through_outages(lambda: Orchestrator(connection).run())


if __name__ == "__main__":
    main()
