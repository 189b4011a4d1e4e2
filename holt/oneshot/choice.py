"""From `--agent`, `--sandbox` and `--image` to the `Agent` that does the job."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from holt import plugins
from holt.config.loader import load_project_config
from holt.config.model import IMAGE_SANDBOX, Agent, Config
from holt.errors import HoltError, NotFoundError, UsageError
from holt.jobs.sandbox import Capabilities, Site
from holt.parsing.agent_keys import checked_keys
from holt.references import aliases
from holt.references.reference import DEFAULT, is_location, resolve
from holt.settings import setting
from holt.text import suggestion

DEFAULT_DRIVER = "claude"
DEFAULT_IMAGE = "golang:1.22"
DEFAULT_TIMEOUT = 7200


def project_config(root: Path, warn: Callable[[str], None]) -> Config:
    """The project's holt.yml, or the defaults if it has none."""
    config = load_project_config(root, warn)
    agents = {name: _anchored(agent, root) for name, agent in config.agents.items()}
    return dataclasses.replace(config, agents=agents)


def _anchored(agent: Agent, root: Path) -> Agent:
    """The agent with its bundle's path made absolute, starting from the project."""
    if agent.driver != "bundle" or not os.path.isfile(path := root / agent.options["bundle"]):
        return agent
    return dataclasses.replace(agent, options={**agent.options, "bundle": str(path)})


def choose_agent(
    reference: str,
    config: Config,
    folder: Path,
    *,
    name: str = "Agent",
    sandbox: str = "",
    image: str = "",
    writable: bool = False,
    keys: Mapping[str, str] | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Agent:
    """An agent that holt.yml names keeps its own name and settings, unless flags replace them."""
    reference = reference or setting("AGENT", environ) or setting("AGENT_BUNDLE", environ)
    agent = config.agents.get(reference) or _new_agent(
        reference or DEFAULT, config, folder, name, environ
    )
    options = {"command": agent.command, **agent.options, **checked_keys(agent.driver, keys or {})}
    agent = dataclasses.replace(agent, command=options.pop("command"), options=options)
    if (driver := plugins.load(plugins.DRIVERS, agent.driver)).needs_command and not agent.command:
        by_flag = " Or give --agent-command." * ("key_variable" in driver.options)
        raise HoltError(
            f"the {agent.driver} driver needs a command",
            "It runs a program of your choosing.",
            f"Describe the agent in holt.yml, and pass its name to --agent.{by_flag}",
        )
    sandbox = sandbox.strip().lower()
    if image and sandbox and not Capabilities.of(sandbox).accepts_image:
        raise UsageError(
            "--image needs Docker",
            f"The {sandbox} sandbox has no images.",
            "Drop one of the flags.",
        )
    if not sandbox:
        sandbox = _usual_sandbox(agent, image, folder)
    if Capabilities.of(sandbox).needs_image and not (image or agent.image or agent.build_context):
        image = _teams_image(config) or DEFAULT_IMAGE
    return dataclasses.replace(
        agent, sandbox=sandbox, image=image or agent.image, writable=writable
    )


def _usual_sandbox(agent: Agent, image: str, folder: Path) -> str:
    """The agent's own sandbox, unless that takes no image or is a default that cannot run."""
    if image and not Capabilities.of(agent.sandbox).needs_image:
        return IMAGE_SANDBOX
    if agent.sandbox == Config.sandbox:
        sandbox = plugins.load(plugins.SANDBOXES, agent.sandbox)(Site(owner="", workspace=folder))
        try:
            sandbox.prepare(agent, lambda text: None)
        except HoltError:
            return IMAGE_SANDBOX
    return agent.sandbox


def _teams_image(config: Config) -> str:
    """The project's `setup` was written for its agents' image, a writer's above all."""
    team = sorted(config.agents.values(), key=lambda agent: not agent.writable)
    return next((agent.image for agent in team if agent.image and not agent.build_context), "")


def _new_agent(
    reference: str, config: Config, folder: Path, name: str, environ: Mapping[str, str]
) -> Agent:
    driver_name, options = driver_for(reference, config, folder, environ)
    driver = plugins.load(plugins.DRIVERS, driver_name)
    writers = [it for it in config.agents.values() if it.driver == driver_name and it.writable]
    if "key_variable" in driver.options and len(writers) == 1:
        return writers[0]  # such as the coder that `init --agent acp` wrote
    return Agent(
        name=name,
        driver=driver_name,
        sandbox=config.sandbox,
        network=driver.default_network,
        timeout=DEFAULT_TIMEOUT,
        options=options,
    )


def driver_for(
    reference: str, config: Config, folder: Path, environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The driver that a reference stands for, and its options."""
    if reference in (DEFAULT, DEFAULT_DRIVER):
        is_mocked = setting("CLAUDE_DRIVER", environ).lower() == "mock"
        return "mock" if is_mocked else DEFAULT_DRIVER, {}
    drivers = plugins.available(plugins.DRIVERS)
    if reference in drivers:
        return reference, {}
    path = os.path.abspath(folder / os.path.expanduser(reference))
    if os.path.isfile(path) or is_location(reference):
        return _bundle(reference if "://" in reference else path, folder, environ)
    installed = aliases.read(environ)
    if reference in installed:
        return _bundle(reference, folder, environ)
    known = [DEFAULT, *sorted(drivers), *config.agents, *installed]
    raise NotFoundError(
        f"unknown agent '{reference}'",
        f"It is no file, URL, driver, alias or agent of holt.yml{suggestion(reference, known)}.",
        "See what there is:\n  holt agent list\n  holt plugins",
    )


def _bundle(reference: str, folder: Path, environ: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    resolve(reference, folder, environ)  # or say what is wrong with it
    return "bundle", {"bundle": reference}
