"""The labels on all that holt makes in Docker. Anyone who can reach the engine can read them."""

from pathlib import Path

from holt.files import holt_home

PROJECT = "holt.project"
INSTANCE = "holt.instance.name"
RUN = "holt.instance.run_id"
WORKSPACE = "holt.workspace.path"
COMPONENT = "holt.component"
REDIS_PORT = "holt.redis.port"
AGENT_NAME = "holt.agent.name"
AGENT_ROLE = "holt.agent.role"
# One engine serves many users and HOLT_HOMEs, so a name does not say whose a thing is. These do.
HOME = "holt.home"
OWNER = "holt.owner"
HOLDER = "holt.holder"  # the host process that a sandbox's container must not outlive
CONTENT = "holt.content"  # on an image: the digest of what it was built from


def common(owner: str, workspace: Path) -> dict[str, str]:
    return {PROJECT: "true", HOME: str(holt_home()), OWNER: owner, WORKSPACE: str(workspace)}
