"""Every configuration an instance has run, so that a workflow keeps the one it began with."""

import contextlib
import json
from collections.abc import Iterable

from holt.blackboard.codec import read_workflow
from holt.blackboard.connection import Connection
from holt.config.model import Config


class Configs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._known: dict[str, Config] = {}

    def __getitem__(self, digest: str) -> Config:
        if digest not in self._known:
            text = self._connection.redis.hget(self._connection.keys.configs, digest)
            self._known[digest] = Config._from_json(text) if text else Config()
        return self._known[digest]

    def current_digest(self) -> str:
        return str(self._connection.redis.get(self._connection.keys.current_config) or "")

    def make_current(self, config: Config, variables: Iterable[str]) -> None:
        """Store a configuration, for new workflows to use.

        `variables` names those of the host's that the team uses and that are set.
        """
        keys, transaction = self._connection.keys, self._connection.transaction()
        transaction.do("HSET", keys.configs, config.digest, config._to_json())
        transaction.do("HSET", keys.config_variables, config.digest, json.dumps(sorted(variables)))
        transaction.do("SET", keys.current_config, config.digest)
        transaction.commit()

    def variables_of_open_work(self) -> set[str]:
        redis, keys = self._connection.redis, self._connection.keys
        reads = (
            ("HGET", keys.workflow(it), "workflow") for it in redis.smembers(keys.open_workflows)
        )
        digests = set()
        for text in self._connection.read_many(reads):
            with contextlib.suppress(ValueError):  # a damaged workflow must not prevent `up`
                digests.add(read_workflow(text).config_digest)
        current = self.current_digest()
        return {name for digest in digests for name in self.variables(digest or current)}

    def variables(self, digest: str) -> list[str]:
        names = self._connection.read("HGET", self._connection.keys.config_variables, digest)
        return list(json.loads(names or "[]"))
