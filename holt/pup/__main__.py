import logging
import os
import signal
import sys
import threading

from holt.blackboard.daemon import connect_from_environment, through_outages
from holt.errors import HoltError
from holt.instances.instance import Instance
from holt.pup.archivist import Archivist
from holt.pup.dispatcher import Dispatcher
from holt.pup.notifier import Notifier

LOG = logging.getLogger(__name__)


def main() -> int:
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    try:
        instance = Instance._load(os.environ["HOLT_INSTANCE_NAME"])
        connection = connect_from_environment(instance._archive)
        dispatcher, notifier = Dispatcher(instance, connection), Notifier(instance, connection)
        dispatcher.take_over()
    except HoltError as error:
        LOG.error("%s", error)
        return 1

    def follow() -> None:
        try:
            through_outages(dispatcher.follow_orders)
        finally:
            ending.set()  # the supervisor starts a new pup

    threading.Thread(target=follow, daemon=True).start()
    threading.Thread(target=notifier.run, daemon=True).start()
    threading.Thread(target=Archivist(instance, connection).run, daemon=True).start()
    ending.wait()
    dispatcher.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
