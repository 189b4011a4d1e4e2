"""Which image an agent runs in: the one that it names, or the one built from its folder."""

import hashlib
import os
import re
from pathlib import Path

from holt.api import Agent, HoltError
from holt.containers import images, labels
from holt.containers.engine import Engine
from holt.containers.images import Image, Say


class AgentImages:
    def __init__(self, engine: Engine, workspace: Path) -> None:
        self._engine = engine
        self._workspace = workspace

    def current(self, agent: Agent) -> Image:
        """An agent's image.

        As `make_ready` left it, perhaps in another process. Later edits wait for `up`.
        """
        name = self._built_name(agent) if self._dockerfile(agent) else agent.image
        found = images.find(self._engine, name) if name else None
        return found or self.make_ready(agent, lambda text: None)

    def make_ready(self, agent: Agent, say: Say) -> Image:
        if dockerfile := self._dockerfile(agent):
            return self._build(agent, dockerfile, say)
        if not agent.image:
            raise HoltError(
                f"agent {agent.name} has no image",
                "It uses the docker sandbox, which needs one.",
                "Give it an `image`, or a `build.context` that holds a Dockerfile.",
            )
        other_ways = (
            f"Or give {agent.name} a `build.context` with a Dockerfile, or another `image`."
        )
        return images.obtain(self._engine, agent.image, say, other_ways)

    def _dockerfile(self, agent: Agent) -> Path | None:
        path = self._workspace / agent.build_context / agent.dockerfile
        is_workers_own = agent.bid_image not in ("", agent.image)
        return path if agent.build_context and path.is_file() and not is_workers_own else None

    def _built_name(self, agent: Agent) -> str:
        """The tag of the image that is built for an agent.

        Two workspaces may use one `image` name for different things, so jobs go by this.
        """
        place = os.fsencode(self._workspace / agent.build_context / agent.dockerfile)
        role = "-".join(["holt-agent", *re.findall("[a-z0-9]+", agent.name.lower())])
        return f"{role}:{hashlib.sha256(place).hexdigest()[:12]}"

    def _build(self, agent: Agent, dockerfile: Path, say: Say) -> Image:
        name, folder = self._built_name(agent), self._workspace / agent.build_context
        named = images.find(self._engine, agent.image) if agent.image else None
        users_own = named if named and labels.CONTENT not in named.labels else None
        try:
            image = images.build_folder(self._engine, name, folder, dockerfile, say)
        except images.BuildFailed as error:
            if not users_own:
                raise
            why = error.explanation.rpartition("\n")[2]
            say(f"Warning: {agent.name} runs in {agent.image} as it is; its build failed: {why}")
            self._tag(users_own, name)
            return users_own
        if agent.image and not users_own and "@" not in agent.image:
            self._tag(image, agent.image)
        return image

    def _tag(self, image: Image, name: str) -> None:
        from docker.utils import parse_repository_tag

        with self._engine.trying(f"tag {name}") as api:
            api.tag(image.id, *parse_repository_tag(name))
