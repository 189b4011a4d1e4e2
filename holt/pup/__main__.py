import logging
import os
import signal
import sys
import threading

from holt.blackboard.service import link_from_environment, through_outages
from holt.errors import HoltError
from holt.instances.instance import Instance
from holt.pup.pack import Pack

LOG = logging.getLogger(__name__)


def main() -> int:
    link = link_from_environment()
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    try:
        pack = Pack(Instance._load(os.environ["HOLT_INSTANCE_NAME"]), link)
        pack.take_over()
    except HoltError as error:
        LOG.error("%s", error)
        return 1

    def follow() -> None:
        try:
            through_outages(pack.follow_orders)
        finally:
            ending.set()  # the supervisor starts a new pup

    threading.Thread(target=follow, daemon=True).start()
    ending.wait()
    pack.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
