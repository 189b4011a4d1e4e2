"""The thin loop around the rules: read a batch, step, and commit it all with its receipts."""

import json
import logging
from collections.abc import Sequence

import redis

from holt.blackboard.configs import Configs
from holt.blackboard.link import Link, Transaction
from holt.blackboard.queue import Entry, consume
from holt.blackboard.records import new_id, now_ms
from holt.orchestrator import rules
from holt.orchestrator.ledger import Ledger
from holt.orchestrator.rules.turn import Turn

LOG = logging.getLogger(__name__)


class Orchestrator:
    """The only writer of claims, jobs and workflows. All it holds in memory can be read again."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._configs = Configs(link)
        self._reload()

    def _reload(self) -> None:
        self._ledger = Ledger(self._link)
        self._pup = self._link.redis.get(self._link.keys.pup) or ""
        self._read_team()

    def _read_team(self) -> None:
        self._config_digest = self._configs.current_digest()
        self._images = self._link.redis.hgetall(self._link.keys.agent_images)

    def run(self) -> None:
        LOG.info("orchestrator ready")
        for batch in consume(self._link, self._link.keys.inbox):
            if batch:
                self._handle(batch)

    def _handle(self, batch: Sequence[Entry]) -> None:
        transaction = self._link.transaction()
        try:
            for _, text in batch:
                self._apply(transaction, json.loads(text))
        except redis.RedisError:
            raise
        except Exception:
            # One bad message must not stop the rest: undo the batch, and find which it was.
            self._reload()
            if len(batch) > 1:
                for entry in batch:
                    self._handle([entry])
                return
            LOG.exception("dropped a message that could not be handled: %.500s", batch[0][1])
            transaction = self._link.transaction()
        transaction.acknowledge(self._link.keys.inbox, (entry_id for entry_id, _ in batch))
        transaction.commit()
        self._ledger.forget_finished()

    def _apply(self, transaction: Transaction, message: rules.Message) -> None:
        if message["kind"] != "pup_started":
            self._step(transaction, message["workflow_id"], message)
            return
        self._pup = message["pup"]
        self._read_team()
        transaction.do("SET", self._link.keys.pup, self._pup)
        # Those in memory too: this very batch may have reopened one.
        stored = self._link.redis.smembers(self._link.keys.open_workflows)
        flows = [self._ledger.flow(each) for each in stored | self._ledger.held()]
        for flow in sorted(flows, key=lambda flow: flow.workflow.created_at_ms):
            self._step(transaction, flow.workflow.id, message)

    def _step(self, transaction: Transaction, workflow_id: str, message: rules.Message) -> None:
        flow = self._ledger.flow(workflow_id)
        flow.workflow.config_digest = flow.workflow.config_digest or self._config_digest
        config = self._configs[flow.workflow.config_digest]
        turn = Turn(flow, config, now_ms(), new_id, self._images)
        rules.step(turn, message)
        self._ledger.write(transaction, turn, self._pup)
