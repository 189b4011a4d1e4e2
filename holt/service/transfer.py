"""An instance's whole record, out to JSON Lines and back in."""

import contextlib
import io
from dataclasses import dataclass

from holt.blackboard.transfer.export import Export
from holt.blackboard.transfer.load import Loader
from holt.blackboard.transfer.spool import Spool
from holt.orchestrator.rules.imported import put_at_rest
from holt.service.base import Service


@dataclass(frozen=True)
class Imported:
    """How many records of each kind were new, and how many workflows arrived cancelled."""

    added: dict[str, int]
    cancelled: int


def export(service: Service) -> Export:
    return Export(service.board._connection, service.instance.name)


def load(service: Service, file: io.BufferedReader, source: str) -> Imported:
    """Check a whole export, then add its records. `source` names the file in errors."""
    connection = service.board._connection
    with contextlib.closing(Spool(source)) as spool:
        spool.fill(file)
        loader = Loader(connection, service.instance.name, spool, put_at_rest)
        loader.check()
        try:
            loader.load()
        except BaseException:
            service.warn("the import stopped part way. Run it again, and it adds the rest.")
            raise
    return Imported(loader.added, loader.cancelled)
