"""What of this machine a commit's gates may use, and keeping the working tree out of them."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from holt.config.model import Agent, Config
from holt.errors import UsageError
from holt.git.command import Git
from holt.jobs.sandbox import Capabilities
from holt.oneshot.gate_change import Change
from holt.oneshot.snapshot import Snapshot
from holt.workspace.repository import Workspace

# Unless these are set, `setup` is lent the user's own files, which may hold a login.
_NO_INDEX_SETTINGS = dict.fromkeys(
    ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "NETRC"), os.devnull
)


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How to run the gates. `allow` names protected paths that the change may touch.

    A `stranger` did not write holt.yml, so its word opens nothing: each gate is sandboxed, and
    gets only the `variables` and `mounts` that are named here.
    """

    allow: Sequence[str] = ()
    sandbox: str = ""
    stranger: bool = False
    variables: Sequence[str] = ()
    mounts: Sequence[Path] = ()

    def environ(self) -> Mapping[str, str]:
        if not self.stranger:
            return os.environ
        if unset := [name for name in self.variables if name not in os.environ]:
            raise UsageError(f"{unset[0]} is not set", "--env takes a variable's name.", "Set it.")
        return {**_NO_INDEX_SETTINGS, **{name: os.environ[name] for name in self.variables}}

    def config(self, config: Config) -> Config:
        agents = {name: self._agent(agent) for name, agent in config.agents.items()}
        protect = [*config.protect, *(f"!{path}" for path in self.allow)]
        config = dataclasses.replace(config, agents=agents, protect=protect)
        if not self.stranger:
            return config
        if missing := [path for path in self.mounts if not path.exists()]:
            raise UsageError(f"cannot mount {missing[0]}", "It does not exist.", "Check the path.")
        return dataclasses.replace(
            config, copy=(), mounts=list(map(str, self.mounts)), sandboxes={}
        )

    def _agent(self, agent: Agent) -> Agent:
        sandbox = self.sandbox or agent.sandbox
        if self.stranger and not Capabilities.of(sandbox).isolates:
            if self.sandbox:
                raise UsageError(
                    f"the {sandbox} sandbox confines nothing",
                    "--rerun runs someone else's code, so it always takes a sandbox.",
                    "Choose another, such as bwrap or docker.",
                )
            sandbox = Config.sandbox
        return dataclasses.replace(agent, sandbox=sandbox)


def read_from_working_tree(agents: Sequence[Agent], config: Config) -> list[str]:
    """Patterns for the paths that gates may take from the working tree, such as a bundle.

    That tree may be the very commit that is judged, so the commit must leave them alone.
    """
    options = [it for agent in agents for it in agent.options.values() if isinstance(it, str)]
    paths = [it for it in options if "/" in it or "." in it] + list(config.mounts)
    return [f"/{os.path.normpath(it)}" for it in paths if not it.startswith(("/", "~"))]


def lacks_context(agent: Agent, change: Change, workspace: Workspace, terms: Terms) -> bool:
    """Whether a gate's `build.context` is neither the base's nor a private folder of the user's."""
    git, folder = workspace._git.with_env(GIT_LITERAL_PATHSPECS="1"), agent.build_context
    if not folder or _is_committed(git, change, folder):
        return False
    path = workspace.root.resolve() / folder
    is_private = path.is_dir() and path.resolve() == path and not git("ls-files", "--", folder)
    return terms.stranger or not is_private


def _is_committed(git: Git, change: Change, folder: str) -> bool:
    return folder == "." or bool(git.maybe("rev-parse", "--verify", f"{change.source}:{folder}"))


def with_trusted_context(agent: Agent, change: Change, snapshot: Snapshot) -> Agent:
    """The agent, with its `build.context` as the source of holt.yml has it, if it has it."""
    store, folder = snapshot.runner.store, agent.build_context
    git = store.workspace._git.with_env(GIT_LITERAL_PATHSPECS="1")
    if not (folder and _is_committed(git, change, folder)) or not (
        git("status", "--porcelain", "--ignored", "--", folder)
        or git("diff-index", "--cached", "--name-only", change.source, "--", folder)
    ):
        return agent
    root = snapshot.folder / "contexts" / agent.name
    root.mkdir(parents=True)
    source = git("rev-parse", f"{change.source}^{{commit}}")
    store.import_commit(source)
    laying = store.git.with_env(GIT_WORK_TREE=root, GIT_INDEX_FILE=root.with_suffix(".index"))
    laying("read-tree", "-u", "--reset", source if folder == "." else f"{source}:{folder}")
    return dataclasses.replace(agent, build_context=str(root))
