"""The thin loop around the rules: read a batch, step, and commit it all in one transaction."""

import json
import logging
from collections.abc import Sequence

import redis

from holt.blackboard import messages
from holt.blackboard.configs import Configs
from holt.blackboard.connection import Connection, Transaction
from holt.blackboard.messages import Message, PupStarted, Request, TeamChanged
from holt.blackboard.queue import Entry, consume
from holt.blackboard.records import new_id, now_ms
from holt.blackboard.state import WorkflowState
from holt.config.model import Config
from holt.orchestrator import rules
from holt.orchestrator.cache import StateCache
from holt.orchestrator.rules.turn import World

LOG = logging.getLogger(__name__)


class Orchestrator:
    """The only writer of claims, jobs and workflows. All it holds in memory can be read again."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._configs = Configs(connection)
        self._id = new_id()

    def _reload(self) -> None:
        self._cache = StateCache(self._connection)
        self._pup = self._connection.redis.get(self._connection.keys.pup) or ""
        self._read_team()

    def _read_team(self) -> None:
        self._config_digest = self._configs.current_digest()
        self._images = self._connection.redis.hgetall(self._connection.keys.agent_images)

    def run(self) -> None:
        LOG.info("orchestrator ready")
        connection = self._connection
        next(
            filter(None, consume(connection, connection.keys.inbox))
        )  # idle, it needs no room on the disk
        # A predecessor's last transaction may still be on its way: shut it out, then read anew.
        connection.redis.set(connection.keys.orchestrator, self._id)
        self._reload()
        for batch in consume(connection, connection.keys.inbox):
            if batch:
                self._handle(batch)

    def _handle(self, batch: Sequence[Entry]) -> None:
        transaction = self._connection.transaction()
        try:
            received = [messages.decode(json.loads(text)) for _, text in batch]
            self._cache.read_ahead(received)
            for message in received:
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
        transaction.acknowledge(self._connection.keys.inbox, (entry_id for entry_id, _ in batch))
        transaction.commit(as_orchestrator=self._id)
        self._cache.forget_finished()

    def _in_place_of(self, text: str, error: Exception) -> Transaction:
        """What to write for an unusable message: a job's last report fails it, or it never ends."""
        transaction = self._connection.transaction()
        try:
            message = json.loads(text)
            if message["kind"] == "job_finished":
                report = {key: message[key] for key in ("kind", "workflow_id", "job_id", "attempt")}
                failure = {"reason": f"its report could not be recorded: {error!r:.300}"}
                refs = [ref for ref in message.get("refs", ()) if isinstance(ref, str)]
                report |= {"status": "failed", "failure": failure, "refs": refs}
                self._step(transaction, report["workflow_id"], messages.decode(report))
        except redis.RedisError:
            raise
        except Exception:
            self._reload()
            return self._connection.transaction()
        return transaction

    def _apply(self, transaction: Transaction, message: Message, *, is_alone: bool) -> None:
        if isinstance(message, TeamChanged):
            self._read_team()
        elif not isinstance(message, PupStarted):
            self._step(transaction, message.workflow_id, message)
        elif message.pup != self._pup:  # a repeat would send it every queued job again
            self._greet(transaction, message, is_alone)

    def _greet(self, transaction: Transaction, message: PupStarted, is_alone: bool) -> None:
        self._pup = message.pup
        self._read_team()
        transaction.do("SET", self._connection.keys.pup, self._pup)
        client, keys = self._connection.redis, self._connection.keys
        # Those in memory too: this very batch may have reopened one.
        ids = list(client.smembers(keys.open_workflows) | self._cache.held())
        times = client.zmscore(keys.workflows_by_time, ids) if ids else []
        for _, workflow_id in sorted(zip((it or 0 for it in times), ids, strict=True)):
            try:
                self._step(transaction, workflow_id, message)
            except redis.RedisError:
                raise
            except Exception as error:
                if not is_alone:  # what earlier messages did to it is not stored yet
                    raise
                self._cache.forget(workflow_id)
                LOG.warning("left the malformed workflow %s as it is: %s", workflow_id, error)

    def _step(self, transaction: Transaction, workflow_id: str, message: Message) -> None:
        world = World(now_ms(), new_id, self._load, self._team, self._cache.queues, self._images)
        others = message.others if isinstance(message, Request) else []
        rules.step(world, [workflow_id, *others], message)
        self._cache.write(transaction, world, self._pup)

    def _load(self, workflow_id: str) -> tuple[WorkflowState, Config]:
        state = self._cache.state(workflow_id)
        state.workflow.config_digest = state.workflow.config_digest or self._config_digest
        return state, self._configs[state.workflow.config_digest]

    def _team(self) -> tuple[str, Config]:
        return self._config_digest, self._configs[self._config_digest]
