"""Every configuration an instance has run, so that a workflow keeps the one it began with."""

import contextlib
import json
from collections.abc import Iterable

from holt.blackboard.link import Link
from holt.blackboard.shapes import read_workflow
from holt.config.model import Config


class Configs:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._known: dict[str, Config] = {}

    def __getitem__(self, digest: str) -> Config:
        if digest not in self._known:
            text = self._link.redis.hget(self._link.keys.configs, digest)
            self._known[digest] = Config._from_json(text) if text else Config()
        return self._known[digest]

    def current_digest(self) -> str:
        return str(self._link.redis.get(self._link.keys.current_config) or "")

    def make_current(self, config: Config, variables: Iterable[str]) -> None:
        """`variables` names those of the host's that the team uses and that are set."""
        keys, transaction = self._link.keys, self._link.transaction()
        transaction.do("HSET", keys.configs, config.digest, config._to_json())
        transaction.do("HSET", keys.config_variables, config.digest, json.dumps(sorted(variables)))
        transaction.do("SET", keys.current_config, config.digest)
        transaction.commit()

    def variables_of_open_work(self) -> set[str]:
        redis, keys = self._link.redis, self._link.keys
        reads = (
            ("HGET", keys.workflow(it), "workflow") for it in redis.smembers(keys.open_workflows)
        )
        digests = set()
        for text in self._link.read_many(reads):
            with contextlib.suppress(ValueError):  # a damaged workflow must not prevent `up`
                digests.add(read_workflow(text).config_digest)
        current = self.current_digest()
        return {name for digest in digests for name in self.variables(digest or current)}

    def variables(self, digest: str) -> list[str]:
        names = self._link.read("HGET", self._link.keys.config_variables, digest)
        return list(json.loads(names or "[]"))
