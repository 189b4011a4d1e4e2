"""From `--agent`, `--sandbox` and `--image` to the `Agent` that does the job."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from holt import plugins
from holt.api import Agent, Config, HoltError, NotFoundError, UsageError
from holt.config.loader import load_config
from holt.config.location import CONFIG_NAMES, config_path
from holt.config.yaml_file import read_yaml, suggestion
from holt_plugins.bundles import aliases
from holt_plugins.bundles.reference import DEFAULT, is_location, resolve
from holt_plugins.runner.settings import setting
from holt_plugins.sandboxes.bwrap import why_unusable

DEFAULT_DRIVER = "claude"
DEFAULT_IMAGE = "golang:1.22"
DEFAULT_TIMEOUT = 7200


def project_config(root: Path, warn: Callable[[str], None]) -> Config:
    """The project's holt.yml, or the defaults if it has none. It need not describe a team."""
    if not any((root / name).exists() for name in CONFIG_NAMES):
        return Config()
    file = read_yaml(config_path(root))
    if isinstance(top := file.data or {}, dict) and "agents" not in top:
        if unread := sorted(top.keys() - {"version", "sandbox", "services", "forge"}):
            warn(f"{file.path.name} has no `agents`, so these are ignored: {', '.join(unread)}")
        return Config(sandbox=str(top.get("sandbox") or Config.sandbox).lower())
    config = load_config(root, warn)
    agents = {name: _anchored(agent, root) for name, agent in config.agents.items()}
    return dataclasses.replace(config, agents=agents)


def _anchored(agent: Agent, root: Path) -> Agent:
    """A bundle's path starts in the project, which need not be the current folder."""
    if agent.driver != "bundle" or not os.path.isfile(path := root / agent.options["bundle"]):
        return agent
    return dataclasses.replace(agent, options={**agent.options, "bundle": str(path)})


def choose_agent(
    reference: str,
    config: Config,
    *,
    name: str = "Agent",
    sandbox: str = "",
    image: str = "",
    writable: bool = False,
    environ: Mapping[str, str] = os.environ,
) -> Agent:
    """An agent that holt.yml names keeps its own name and settings, unless flags replace them."""
    reference = reference or setting("AGENT", environ) or setting("AGENT_BUNDLE", environ)
    agent = config.agents.get(reference) or _new_agent(reference or DEFAULT, config, name, environ)
    sandbox = sandbox.strip().lower()
    if image and sandbox in ("bwrap", "none"):
        raise UsageError(
            "--image needs Docker",
            f"The {sandbox} sandbox has no images.",
            "Drop one of the flags.",
        )
    if not sandbox:
        lacks_bwrap = not image and agent.sandbox == "bwrap" and why_unusable()
        sandbox = "docker" if image or lacks_bwrap else agent.sandbox
    plugins.load(plugins.SANDBOXES, sandbox)
    if sandbox == "docker" and not (image or agent.image or agent.build_context):
        image = _teams_image(config) or DEFAULT_IMAGE
    return dataclasses.replace(
        agent, sandbox=sandbox, image=image or agent.image, writable=writable
    )


def _teams_image(config: Config) -> str:
    """The project's `setup` was written for its agents' image, a writer's above all."""
    team = sorted(config.agents.values(), key=lambda agent: not agent.writable)
    return next((agent.image for agent in team if agent.image and not agent.build_context), "")


def _new_agent(reference: str, config: Config, name: str, environ: Mapping[str, str]) -> Agent:
    driver_name, options = driver_for(reference, config, environ)
    driver = plugins.load(plugins.DRIVERS, driver_name)
    if driver.needs_command:
        raise HoltError(
            f"the {driver_name} driver needs a command",
            "Only holt.yml can give it one.",
            "Describe the agent there, and pass its name to --agent.",
        )
    return Agent(
        name=name,
        driver=driver_name,
        sandbox=config.sandbox,
        network=driver.default_network,
        timeout=DEFAULT_TIMEOUT,
        options=options,
    )


def driver_for(
    reference: str, config: Config, environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The driver that a reference stands for, and its options."""
    if reference in (DEFAULT, DEFAULT_DRIVER):
        is_mocked = setting("CLAUDE_DRIVER", environ).lower() == "mock"
        return "mock" if is_mocked else DEFAULT_DRIVER, {}
    drivers = plugins.available(plugins.DRIVERS)
    if reference in drivers:
        return reference, {}
    if os.path.isfile(path := os.path.expanduser(reference)) or is_location(reference):
        return _bundle(reference if "://" in reference else os.path.abspath(path), environ)
    installed = aliases.read(environ)
    if reference in installed:
        return _bundle(reference, environ)
    known = [DEFAULT, *sorted(drivers), *config.agents, *installed]
    raise NotFoundError(
        f"unknown agent '{reference}'",
        f"It is no file, URL, driver, alias or agent of holt.yml{suggestion(reference, known)}.",
        "See what there is:\n  holt agent list\n  holt plugins",
    )


def _bundle(reference: str, environ: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    resolve(reference, Path.cwd(), environ)  # or say what is wrong with it
    return "bundle", {"bundle": reference}
