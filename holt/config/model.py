"""A team's configuration after validation. Plain data, so that the orchestrator can read it."""

import fnmatch
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from holt import formats

BIDS = ("review", "claim", "exclusive", "ignore")
MODEL_STAGE, PEOPLE_STAGE = 1, 2  # values of `review_stage`; scripts are 0
IMAGE_SANDBOX = "docker"  # where an agent with an `image` runs, unless it is told otherwise
_VARIABLE = re.compile(r"\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*))")


@dataclass(frozen=True, kw_only=True)
class Agent:
    """One member of a team. `options` holds the keys that its driver declares."""

    name: str
    driver: str = "command"
    sandbox: str = "bwrap"
    command: Sequence[str] = ()
    image: str = ""
    build_context: str = ""
    dockerfile: str = "Dockerfile"
    writable: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    network: str | Sequence[str] = "full"
    timeout: float = 1800
    resources: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    health_check: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    bids: Mapping[str, str] = field(default_factory=dict)
    bidding_strategy: str = ""
    bid_script: Sequence[str] = ()
    bid_image: str = ""
    synchronize: Mapping[str, Any] = field(default_factory=dict)
    controller: bool = False
    max_concurrent: int = 1
    review_stage: int = 0


def fixed_bid(agent: Agent, artefact_type: str) -> str:
    """The bid that needs no script: the first pattern of `bids` to match, else the strategy."""
    for pattern, bid in agent.bids.items():
        if fnmatch.fnmatchcase(artefact_type, pattern):
            return bid
    return agent.bidding_strategy or "ignore"


def planner_of(agents: Iterable[Agent], request_type: str) -> Agent | None:
    """The agent that bids to work on a request to split a goal, else the first model."""
    team = list(agents)
    bidders = (
        it for it in team if it.bids and fixed_bid(it, request_type) in ("claim", "exclusive")
    )
    return next(bidders, next((it for it in team if it.review_stage == MODEL_STAGE), None))


def host_variables(agent: Agent) -> set[str]:
    """The names of the host's variables that an agent's `environment` draws on."""
    found = (_VARIABLE.findall(template) for template in agent.environment.values())
    return {braced or bare for pairs in found for braced, bare in pairs if braced or bare}


def expand_environment(agent: Agent, host: Mapping[str, str]) -> dict[str, str]:
    def value_of(found: re.Match[str]) -> str:
        return "$" if found[0] == "$$" else host.get(found[1] or found[2], "")

    return {name: _VARIABLE.sub(value_of, text) for name, text in agent.environment.items()}


@dataclass(frozen=True, kw_only=True)
class Config:
    """All of holt.yml. It names the host's variables but never holds their values."""

    agents: Mapping[str, Agent] = field(default_factory=dict)
    sandbox: str = "bwrap"
    setup: Sequence[str] = ()
    rebuild: Sequence[str] | None = None  # None runs `setup` again, and empty runs nothing
    setup_network: str | Sequence[str] = ()
    setup_logins: str = "base"
    copy: Sequence[str] = ()
    mounts: Sequence[str] = ()
    protect: Sequence[str] = ()
    commit_message: str = ""  # `writer` or `goal`; if empty, the writer's driver decides
    signoff: bool = False
    budget_usd: float = 10
    budget_minutes: float = 120
    max_review_iterations: int = 3
    max_jobs: int = 200
    max_running_jobs: int | None = None  # None depends on the machine, and 0 is no limit
    judge: str = ""
    notify: Sequence[str] = ()
    archive_keep: int | None = None  # None depends on the instance
    bid_timeout: float = 30
    redis_image: str = "redis:7-alpine"
    orchestrator_base_image: str = "python:3.12-slim"
    sandboxes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def _to_json(self) -> str:
        return json.dumps(formats.encode(self))

    @classmethod
    def _from_json(cls, text: str) -> Self:
        return formats.decode(cls, json.loads(text))

    @property
    def digest(self) -> str:
        """The SHA-256 of the meaning: comments and layout do not change it."""
        return hashlib.sha256(self._to_json().encode()).hexdigest()


formats.declare(
    Agent,
    "name driver sandbox command image build_context dockerfile writable environment network "
    "timeout resources health_check options bids bidding_strategy bid_script bid_image "
    "synchronize controller max_concurrent review_stage",
)
formats.declare(
    Config,
    "agents sandbox setup copy mounts protect budget_usd budget_minutes max_review_iterations "
    "max_jobs bid_timeout redis_image orchestrator_base_image",
    optional="sandboxes rebuild setup_network setup_logins commit_message signoff "
    "max_running_jobs judge notify archive_keep",
)


def allowing(config: Config, paths: Sequence[str]) -> Config:
    """The configuration for a goal that may change these protected paths."""
    return (
        replace(config, protect=[*config.protect, *(f"!{path}" for path in paths)])
        if paths
        else config
    )


def variables_of(agent: Agent, environ: Mapping[str, str]) -> dict[str, str]:
    """The host's variables under the agent's own, so that each agent can have its own key."""
    merged = {**environ, **expand_environment(agent, environ)}
    return {name: value.strip() for name, value in merged.items() if value.strip()}
