"""Which agent plays each specialist, and whether the oracle is among them."""

import dataclasses
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from holt import plugins
from holt.api import Agent, Config
from holt.service.base import Service
from holt.service.records import MODEL_STAGE
from holt.service.runs import choose_agent, project_config
from holt.settings import setting
from holt_plugins.forge.settings import Settings
from holt_plugins.forge.specialists import ORACLE, Specialist

_ORACLE_DRIVER = "codex"
# A second opinion from the same model is none, and a rehearsal must not spend.
_NO_ORACLE_BESIDE = (_ORACLE_DRIVER, "mock")
_ROLE_OPTIONS = ("instructions", "prompt_role")


class Staff:
    """Picks each specialist's agent.

    Every agent is read-only, whatever holt.yml says of it. Nothing here starts one.
    """

    def __init__(
        self, service: Service, root: Path, settings: Settings, agent: str, sandbox: str
    ) -> None:
        self._settings = settings
        self._sandbox = sandbox
        self._config = project_config(root, service.warn)
        self._folder = service.folder
        named = agent or settings.agent or setting("AGENT") or setting("AGENT_BUNDLE")
        self._usual = self._agent(named) if named else self._teams_model()

    def specialists(self) -> dict[str, Specialist]:
        everyone = self._settings.specialists
        return {name: it for name, it in everyone.items() if name != ORACLE or self._has_oracle(it)}

    def agents_for(self, specialists: Iterable[Specialist]) -> dict[str, Agent]:
        """By specialist's name."""
        own = {
            it.name: it.agent or (_ORACLE_DRIVER if it.name == ORACLE else "") for it in specialists
        }
        return {name: self._agent(its) if its else self._usual for name, its in own.items()}

    def config_for(self, agent: Agent) -> Config:
        """Reading needs no `setup`, unless the agent's own command does. `copy` may be secret."""
        setup = self._config.setup if agent.command else ()
        return dataclasses.replace(self._config, setup=setup, copy=())

    def _agent(self, reference: str) -> Agent:
        return choose_agent(
            reference, self._config, self._folder, name="Specialist", sandbox=self._sandbox
        )

    def _teams_model(self) -> Agent:
        """The team's first model, with its key and image but not its role; else the default."""
        team = self._config.agents.values()
        agent = self._agent(next((it.name for it in team if it.review_stage == MODEL_STAGE), ""))
        options = {key: value for key, value in agent.options.items() if key not in _ROLE_OPTIONS}
        return dataclasses.replace(agent, options=options)

    def _has_oracle(self, oracle: Specialist) -> bool:
        wanted = self._settings.oracle
        if wanted is None:
            wanted = bool(oracle.agent) or self._usual.driver not in _NO_ORACLE_BESIDE
        return wanted and bool(oracle.agent or _is_codex_available())


def _is_codex_available() -> bool:
    if not shutil.which(_ORACLE_DRIVER):
        return False
    return any(map(os.environ.get, plugins.load(plugins.DRIVERS, _ORACLE_DRIVER).credentials))
