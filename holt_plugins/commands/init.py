"""`init`: writes a team that works on this machine at once."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from holt.api import HoltError, Lister, Workspace
from holt.config.location import CONFIG_NAMES
from holt.files import is_plain_path
from holt.workspace.scaffold import remember_written, written_by_init
from holt_plugins.sandboxes.bwrap import why_unusable


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text()


class Init(Lister):
    """Write holt.yml and an example agent at the root of this repository."""

    examples = ("holt init", "holt init --force")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--force", action="store_true", help="replace holt.yml and the example that init wrote"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        workspace = self.context.workspace
        existing = [name for name in CONFIG_NAMES if os.path.lexists(workspace.root / name)]
        if existing and not parsed_args.force:
            raise HoltError(
                f"{existing[0]} already exists",
                f"{workspace.root} has a team already, and nothing was changed.",
                "Start it with `holt up`, or replace it:\n  holt init --force",
            )
        files = self._example_team(workspace, (existing or CONFIG_NAMES)[0])
        rows = _write(workspace, files)
        self.say('✓ Next:\n  holt up\n  holt forage --wait --goal "hello world"')
        return ("path", "action"), rows

    def _example_team(self, workspace: Workspace, config_name: str) -> dict[str, str]:
        sandbox = "bwrap"
        if why := why_unusable():
            sandbox = "none  # bubblewrap could not run here; agents are not confined"
            self.warn(f"the example runs with `sandbox: none`, because {why}.")
        script = _template("run.sh")
        folder = _free_folder(workspace, script)
        config = _template("example.yml").replace("@SANDBOX@", sandbox)
        return {
            config_name: config.replace("agents/example-agent", folder),
            f"{folder}/run.sh": script,
        }


def _free_folder(workspace: Workspace, script: str) -> str:
    """Where the example can go without replacing anything of the user's."""
    root, ours = workspace.root, written_by_init(workspace)
    for folder in ("agents/example-agent", "agents/holt-example", "holt-agents/example-agent"):
        path = root / folder / "run.sh"
        parents_fit = all(
            it.is_dir() or not it.exists() for it in (path.parent, path.parent.parent)
        )
        if not (parents_fit and is_plain_path(root, f"{folder}/run.sh")):
            continue
        if not path.exists() or f"{folder}/run.sh" in ours or path.read_bytes() == script.encode():
            return folder
    raise HoltError(
        "no room for the example agent",
        "Each folder that init would use holds a file of yours.",
        "Write holt.yml yourself; docs/configuration.md shows how.",
    )


def _write(workspace: Workspace, files: Mapping[str, str]) -> list[tuple[str, str]]:
    remember_written(workspace, files)
    rows = []
    for name, text in files.items():
        path = workspace.root / name
        rows.append((name, "replaced" if os.path.lexists(path) else "created"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # never write through a link, into some other file
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
    return rows
