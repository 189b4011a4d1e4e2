"""Adopts artefacts that someone adds by hand, with HSET and then PUBLISH."""

import json
import logging

from holt.blackboard.archiving import ask_to_restore
from holt.blackboard.connection import BLOCK_MS, INDEXED_MARK, Connection
from holt.blackboard.daemon import through_outages
from holt.blackboard.posting import adopt
from holt.blackboard.stores import Stores

LOG = logging.getLogger(__name__)


class Adopter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._subscription = connection.redis.pubsub(ignore_subscribe_messages=True)

    def subscribe(self) -> None:
        self._subscription.subscribe(self._connection.keys.artefact_channel)

    def run(self) -> None:
        self.subscribe()
        while True:
            message = self._subscription.get_message(timeout=BLOCK_MS / 1000)
            if message and not message["data"].endswith(INDEXED_MARK):
                self._adopt(message["data"])

    def _workflow_of(self, artefact_id: str) -> str | None:
        found = Stores(self._connection).workflow_of(artefact_id)
        return found or ask_to_restore(self._connection, artefact_id)

    def _adopt(self, text: str) -> None:
        try:
            record = json.loads(text)
            if not isinstance(record, dict) or not isinstance(record.get("id"), str):
                raise ValueError("the message is not a JSON object with an id")
            through_outages(lambda: adopt(self._connection, record["id"], self._workflow_of))
        except Exception as error:  # whatever was written, the next artefact is still adopted
            LOG.warning("ignored a malformed artefact (%s): %.200r", error, text)
