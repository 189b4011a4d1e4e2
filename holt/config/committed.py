"""holt.yml as a commit has it, for those who must not trust the working tree."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from holt import plugins
from holt.config import schema
from holt.config.loader import load_config
from holt.config.model import Config
from holt.errors import HoltError
from holt.git.command import Git
from holt.parsing.location import CONFIG_NAMES, config_path
from holt.parsing.yaml_file import MAX_BYTES, YamlFile, read_yaml


def file_at(git: Git, commit: str, path: str) -> bytes | None:
    """A small file of a commit, or None if it has none. Symlinks inside the commit are followed."""
    asking = ("cat-file", "--batch-check=%(objecttype) %(objectname) %(objectsize)")
    found = git(*asking, "--follow-symlinks", stdin=os.fsencode(f"{commit}:{path}\n")).split()
    if found[0] != "blob":
        return None
    if int(found[2]) > MAX_BYTES:
        raise HoltError(
            f"{path} is too large",
            f"In {commit[:12]} it is larger than {MAX_BYTES // 1024} KiB.",
            "Commit a smaller one.",
        )
    return git.run("cat-file", "blob", found[1]).stdout


def config_at(git: Git, commit: str) -> Config | None:
    """A commit's team, or None if it has no holt.yml."""
    with _laid(git, commit) as file:
        if file is None:
            return None
        if isinstance(file.data, dict) and isinstance(team := file.data.get("agents"), dict):
            needed = {name: entry for name, entry in team.items() if _is_needed(entry)}
            if needed and needed != team:
                file.path.write_text(json.dumps({**file.data, "agents": needed}, indent=1))
        return load_config(file.path.parent)


def section_at(git: Git, commit: str, key: str) -> Any:
    """One top-level key of a commit's holt.yml, or None. The other keys need not be valid."""
    with _laid(git, commit) as file:
        if file is None or not isinstance(file.data, dict) or file.data.get(key) is None:
            return None
        section = file.check(schema.TOP[key], file.data[key], (key,))
        for warning in file.warnings:  # a misspelt key would switch a rule off
            file.complain((key,), warning.split(": ", 1)[1].replace(", ignored", ""))
        file.raise_problems("Commit a correction.")
        return section


def _is_needed(agent: Any) -> bool:
    """Whether to load an agent. Checking a commit must not take the writers' plugins."""
    if not isinstance(agent, dict) or "bid_script" in agent:
        return True
    is_installed = str(agent.get("driver") or "command").lower() in plugins.available(
        plugins.DRIVERS
    )
    return (
        is_installed or "review" in f"{agent.get('bids')} {agent.get('bidding_strategy')}".lower()
    )


@contextlib.contextmanager
def _laid(git: Git, commit: str) -> Iterator[YamlFile | None]:
    """A commit's holt.yml in a folder of its own. An error in the block names the commit."""
    found = {
        name: text for name in CONFIG_NAMES if (text := file_at(git, commit, name)) is not None
    }
    with tempfile.TemporaryDirectory(prefix="holt-") as folder:
        for name, text in found.items():
            Path(folder, name).write_bytes(text)
        try:
            yield read_yaml(config_path(Path(folder))) if found else None
        except HoltError as error:
            raise HoltError(
                f"{error.title} in {commit[:12]}",
                error.explanation.replace(folder, commit[:12]),
                "Commit a correction on that branch, or install the plugin that it names.",
            ) from error
