"""The thin loop around the rules: read a batch, step, and commit it all with its receipts."""

import json
import logging
from collections.abc import Sequence

import redis

from holt.blackboard.configs import Configs
from holt.blackboard.link import Link, Transaction
from holt.blackboard.queue import Entry, consume
from holt.blackboard.records import new_id, now_ms
from holt.blackboard.shapes import check
from holt.orchestrator import rules
from holt.orchestrator.ledger import Ledger
from holt.orchestrator.rules.turn import Turn

LOG = logging.getLogger(__name__)


class Orchestrator:
    """The only writer of claims, jobs and workflows. All it holds in memory can be read again."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._configs = Configs(link)
        self._id = new_id()

    def _reload(self) -> None:
        self._ledger = Ledger(self._link)
        self._pup = self._link.redis.get(self._link.keys.pup) or ""
        self._read_team()

    def _read_team(self) -> None:
        self._config_digest = self._configs.current_digest()
        self._images = self._link.redis.hgetall(self._link.keys.agent_images)

    def run(self) -> None:
        LOG.info("orchestrator ready")
        link = self._link
        next(filter(None, consume(link, link.keys.inbox)))  # idle, it needs no room on the disk
        # A predecessor's last transaction may still be on its way: shut it out, then read anew.
        link.redis.set(link.keys.orchestrator, self._id)
        self._reload()
        for batch in consume(link, link.keys.inbox):
            if batch:
                self._handle(batch)

    def _handle(self, batch: Sequence[Entry]) -> None:
        transaction = self._link.transaction()
        try:
            messages = [json.loads(text) for _, text in batch]
            self._ledger.read_ahead(messages)
            for message in messages:
                self._apply(transaction, message, is_alone=len(batch) == 1)
        except redis.RedisError:
            raise
        except Exception as error:
            # One bad message must not stop the rest: undo the batch, and find which it was.
            self._reload()
            if len(batch) > 1:
                for entry in batch:
                    self._handle([entry])
                return
            LOG.warning("dropped a message that cannot be handled (%r): %.500s", error, batch[0][1])
            transaction = self._in_place_of(batch[0][1], error)
        transaction.acknowledge(self._link.keys.inbox, (entry_id for entry_id, _ in batch))
        transaction.commit(as_orchestrator=self._id)
        self._ledger.forget_finished()

    def _in_place_of(self, text: str, error: Exception) -> Transaction:
        """A job whose last report is unusable has failed. Otherwise it would never end."""
        transaction = self._link.transaction()
        try:
            message = json.loads(text)
            if message["kind"] == "job_finished":
                report = {key: message[key] for key in ("kind", "workflow_id", "job_id", "attempt")}
                failure = {"reason": f"its report could not be recorded: {error!r:.300}"}
                refs = [ref for ref in message.get("refs", ()) if isinstance(ref, str)]
                report |= {"status": "failed", "failure": failure, "refs": refs}
                self._step(transaction, report["workflow_id"], report)
        except redis.RedisError:
            raise
        except Exception:
            self._reload()
            return self._link.transaction()
        return transaction

    def _apply(self, transaction: Transaction, message: rules.Message, *, is_alone: bool) -> None:
        if message["kind"] != "pup_started":
            self._step(transaction, message["workflow_id"], message)
        elif message["pup"] != self._pup:  # a repeat would send it every queued job again
            self._greet(transaction, message, is_alone)

    def _greet(self, transaction: Transaction, message: rules.Message, is_alone: bool) -> None:
        check(message["pup"], str, "pup")
        self._pup = message["pup"]
        self._read_team()
        transaction.do("SET", self._link.keys.pup, self._pup)
        client, keys = self._link.redis, self._link.keys
        # Those in memory too: this very batch may have reopened one.
        ids = list(client.smembers(keys.open_workflows) | self._ledger.held())
        times = client.zmscore(keys.workflows_by_time, ids) if ids else []
        for _, workflow_id in sorted(zip((it or 0 for it in times), ids, strict=True)):
            try:
                self._step(transaction, workflow_id, message)
            except redis.RedisError:
                raise
            except Exception as error:
                if not is_alone:  # what earlier messages did to it is not stored yet
                    raise
                self._ledger.forget(workflow_id)
                LOG.warning("left the malformed workflow %s as it is: %s", workflow_id, error)

    def _step(self, transaction: Transaction, workflow_id: str, message: rules.Message) -> None:
        flow = self._ledger.flow(workflow_id)
        flow.workflow.config_digest = flow.workflow.config_digest or self._config_digest
        config = self._configs[flow.workflow.config_digest]
        turn = Turn(flow, config, now_ms(), new_id, self._images)
        rules.step(turn, message)
        self._ledger.write(transaction, turn, self._pup)
