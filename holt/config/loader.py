"""From a workspace's holt.yml to a `Config`, with every problem reported at once."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from holt import plugins
from holt.config import schema
from holt.config.model import IMAGE_SANDBOX, Agent, Config
from holt.errors import HoltError
from holt.parsing import values as v
from holt.parsing.location import CONFIG_NAMES, config_path
from holt.parsing.yaml_file import KeyPath, YamlFile, read_yaml

_CI_CONFIGURATION = (
    "/.github/workflows/",
    "/.github/actions/",
    "/.gitlab-ci.yml",
    "/.circleci/",
    "/.buildkite/",
    "/.ci/",
    "/.travis.yml",
    "/azure-pipelines.yml",
    "/Jenkinsfile",
)
_RESERVED_NAMES = ("user", "orchestrator")
_BID_KEYS = ("bids", "bidding_strategy", "bid_script", "synchronize")


def load_config(root: Path, warn: Callable[[str], object] = lambda message: None) -> Config:
    file = read_yaml(config_path(root))
    if (data := file.data) is None:
        raise HoltError(
            f"invalid {file.path.name}",
            f"{file.path.name}:1: the file is empty, and `version` and `agents` are required",
            "Restore it from git, or remove it and write a starter team:\n  holt init",
        )
    top = file.check(schema.TOP, data) or {}
    written = data if isinstance(data, dict) else {}
    sandbox = _plugin_name(file, plugins.SANDBOXES, written.get("sandbox"), ("sandbox",)) or "bwrap"
    entries = written["agents"] if isinstance(written.get("agents"), dict) else {}
    named = list(entries.items())[: schema.MAX_AGENTS]
    agents = [_agent(file, name, entry or {}, sandbox) for name, entry in named]
    sandboxes = _sandbox_options(file, written.get("sandboxes"))
    if judge := top.get("best_of", {}).get("judge"):
        judge = file.check(v.one_of(*entries), judge, ("best_of", "judge"))
    file.raise_problems("Correct those lines, then check the file:\n  holt doctor")
    for warning in file.warnings:
        warn(warning)
    team = {agent.name: agent for agent in agents if agent}
    budget, services = top.get("budget", {}), top.get("services", {})
    return Config(
        agents=team,
        sandbox=sandbox,
        sandboxes=sandboxes,
        protect=[
            *top.get("protect", default_protect(team)),
            *_scripts_in(root, top.get("notify", ())),
        ],
        **top.get("orchestrator", {}),
        **_present(
            setup=top.get("setup"),
            rebuild=top.get("rebuild"),
            setup_network=top.get("setup_network"),
            setup_logins=top.get("setup_logins"),
            judge=judge,
            notify=top.get("notify"),
            archive_keep=top.get("archive", {}).get("keep"),
            copy=top.get("copy"),
            mounts=top.get("mounts"),
            commit_message=top.get("commit", {}).get("message"),
            signoff=top.get("commit", {}).get("signoff"),
            budget_usd=budget.get("usd"),
            budget_minutes=budget.get("minutes"),
            redis_image=services.get("redis", {}).get("image"),
            orchestrator_base_image=services.get("orchestrator", {}).get("base_image"),
        ),
    )


def load_project_config(root: Path, warn: Callable[[str], None]) -> Config:
    """A project's holt.yml for a job with no instance. It need not exist, nor describe a team."""
    if not any((root / name).exists() for name in CONFIG_NAMES):
        return Config()
    file = read_yaml(config_path(root))
    if not isinstance(top := file.data or {}, dict) or "agents" in top:
        return load_config(root, warn)
    if unread := sorted(top.keys() - {"version", "sandbox", "sandboxes", "services", "forge"}):
        warn(f"{file.path.name} has no `agents`, so these are ignored: {', '.join(unread)}")
    sandboxes = _sandbox_options(file, top.get("sandboxes"))
    file.raise_problems("Correct those lines.")
    services = file.check(schema.TOP["services"], top.get("services") or {}, ("services",)) or {}
    return Config(
        sandbox=str(top.get("sandbox") or Config.sandbox).lower(),
        sandboxes=sandboxes,
        **_present(orchestrator_base_image=services.get("orchestrator", {}).get("base_image")),
    )


def _sandbox_options(file: YamlFile, written: Any) -> dict[str, Any]:
    """The keys under `sandboxes`, each checked by the sandbox that they are for."""
    found = {}
    for key, entry in (file.check(dict, written or {}, ("sandboxes",)) or {}).items():
        if name := _plugin_name(file, plugins.SANDBOXES, key, at := ("sandboxes", key)):
            rules = getattr(plugins.load(plugins.SANDBOXES, name), "options", {})
            found[name] = file.check(dict(rules), entry or {}, at)
    return found


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def default_protect(team: dict[str, Agent]) -> list[str]:
    folders = sorted({agent.build_context for agent in team.values()} - {"", "."})
    return ["/holt.yml", "/holt.yaml", "/.holt/", *(f"/{f}/" for f in folders), *_CI_CONFIGURATION]


def _scripts_in(root: Path, command: Sequence[str]) -> list[str]:
    """The project's files that a command on the host may run, which no agent may change."""
    words = dict.fromkeys(re.findall(r"[\w./-]+", " ".join(command)))
    files = (it for it in words if not it.startswith("/") and os.path.isfile(root / it))
    return [f"/{os.path.normpath(it)}" for it in files]


def _plugin_name(file: YamlFile, group: str, written: Any, at: KeyPath) -> str | None:
    if not isinstance(written, str):
        return None
    name: str | None = file.check(v.one_of(*plugins.available(group)), written, at)
    return name


def _agent(file: YamlFile, name: str, entry: Any, default_sandbox: str) -> Agent | None:
    at = ("agents", name)
    if not re.fullmatch(r"[A-Za-z0-9-]{1,64}", name) or name in _RESERVED_NAMES:
        file.complain(at, "a name is 1 to 64 letters, digits or hyphens, not user or orchestrator")
    elif not name[0].isupper():
        file.warn(at, "agent names start with a capital letter by convention")
    written = entry if isinstance(entry, dict) else {}
    sandbox = _plugin_name(file, plugins.SANDBOXES, written.get("sandbox"), (*at, "sandbox"))
    driver_at = (*at, "driver")
    driver_name = _plugin_name(file, plugins.DRIVERS, written.get("driver") or "command", driver_at)
    try:
        driver = plugins.load(plugins.DRIVERS, driver_name) if driver_name else None
    except HoltError as error:
        file.complain(driver_at, f"{error.title}: {error.explanation}")
        driver = None
    keys = file.check({**schema.AGENT, **(driver.options if driver else {})}, entry, at)
    if isinstance(entry, dict):
        _check_combination(file, at, entry, needs_command=bool(driver and driver.needs_command))
    if keys is None or driver is None or driver_name is None:
        return None
    controller = "mode" in keys
    work = {**keys, **keys.get("worker", {})} if controller else keys
    image = work.get("image", "")
    return Agent(
        name=name,
        driver=driver_name,
        sandbox=sandbox or _usual_sandbox(default_sandbox, image),
        image=image,
        bid_image=keys.get("image", image),
        writable=work.get("workspace", {}).get("mode") == "rw",
        network=keys.get("network", driver.default_network),
        max_concurrent=work.get("max_concurrent") or 1,
        controller=controller,
        review_stage=driver.review_stage,
        options={str(key): keys[str(key)] for key in driver.options if str(key) in keys},
        **_present(
            command=work.get("command"),
            build_context=keys.get("build", {}).get("context"),
            dockerfile=keys.get("build", {}).get("dockerfile"),
            **{key: keys.get(key) for key in ("environment", "timeout", "resources")},
            **{key: keys.get(key) for key in ("health_check", *_BID_KEYS)},
        ),
    )


def _usual_sandbox(default: str, image: str) -> str:
    """The team's sandbox, unless the agent has an image and that sandbox does not run in one."""
    if not image:
        return default
    capabilities = getattr(plugins.load(plugins.SANDBOXES, default), "capabilities", None)
    return default if capabilities and capabilities.needs_image else IMAGE_SANDBOX


def _check_combination(
    file: YamlFile, at: KeyPath, entry: dict[str, Any], *, needs_command: bool
) -> None:
    bid_keys = [key for key in _BID_KEYS if key in entry]
    if not bid_keys:
        file.complain(at, "say when it works, with bids, bidding_strategy or bid_script")
    if "synchronize" in bid_keys and len(bid_keys) > 1:
        file.complain((*at, "synchronize"), f"cannot be combined with {bid_keys[0]}")
    if "mode" in entry:
        if "worker" not in entry:
            file.complain((*at, "worker"), "this key is required with `mode: controller`")
    elif needs_command and "command" not in entry:
        file.complain((*at, "command"), "this key is required")
