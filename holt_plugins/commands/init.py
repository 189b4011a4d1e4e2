"""`init`: writes a team that works on this machine at once."""

import contextlib
import dataclasses
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

from holt import plugins
from holt.api import HoltError, Lister, UsageError, Workspace
from holt.config.location import CONFIG_NAMES
from holt.files import is_plain_path
from holt.workspace.scaffold import remember_written, split_changes, written_by_init
from holt_plugins.sandboxes.bwrap import why_unusable


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text()


class Init(Lister):
    """Write holt.yml at the root of this repository.

    With --agent, the team is a coder, this project's tests as a gate, and a reviewer. Without it,
    the coder is an example script that needs no key.
    """

    examples = (
        "holt init",
        "holt init --agent claude",
        "holt init --force --agent codex --image node:22",
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--agent", choices=("claude", "codex"), help="who codes and reviews")
        parser.add_argument(
            "--sandbox",
            choices=("bwrap", "docker", "none"),
            help="where that team runs (default: bwrap if it works here, else docker)",
        )
        parser.add_argument("--image", help="run that team in Docker, in this image")
        parser.add_argument(
            "--force", action="store_true", help="replace holt.yml and the example that init wrote"
        )

    def take_action(self, parsed_args: Namespace) -> tuple[Sequence[str], Sequence[Any]]:
        _check_flags(parsed_args)
        workspace = self.context.workspace
        existing = [name for name in CONFIG_NAMES if os.path.lexists(workspace.root / name)]
        if existing and not parsed_args.force:
            raise HoltError(
                f"{existing[0]} already exists",
                f"{workspace.root} has a team already, and nothing was changed.",
                "Start it with `holt up`, or replace it:\n  holt init --force",
            )
        config_name = (existing or CONFIG_NAMES)[0]
        if parsed_args.agent:
            files = {config_name: self._real_team(workspace, parsed_args)}
            first, goal = _key_step(parsed_args.agent), "WHAT YOU WANT DONE"
        else:
            files, first, goal = self._example_team(workspace, config_name), "", "hello world"
        rows = _write(workspace, files)
        users_changes, scaffold = split_changes(workspace)
        if parsed_args.agent:
            rows += _remove_example(workspace, scaffold)
        changed = [path for _, path in users_changes if path in files]
        if changed:  # `forage` excuses only those that git does not know yet
            first += f"  git commit {' '.join(changed)}\n"
        self.say(f'✓ Next:\n{first}  holt up\n  holt forage --wait --goal "{goal}"')
        return ("path", "action"), rows

    def _real_team(self, workspace: Workspace, flags: Namespace) -> str:
        from holt_plugins.commands.real_team import render
        from holt_plugins.detection import detect
        from holt_plugins.detection.project import ProjectFiles

        paths = workspace._git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        recipe = detect(ProjectFiles(workspace.root, paths))
        recipe = dataclasses.replace(recipe, image=flags.image or recipe.image)
        sandbox = flags.sandbox or ("docker" if flags.image else "bwrap")
        if sandbox == "bwrap" and not flags.sandbox and (why := why_unusable()):
            sandbox = "docker"
            self.say(f"Agents will run in Docker, in {recipe.image}, because {why}.")
        if recipe.test:
            self.say(f"The gate runs: {recipe.test}")
        else:
            self.warn(
                "no tests were found, so the only gate is the reviewer. Add yours to holt.yml."
            )
        template = _template("team.yml")
        return render(template, recipe, driver=flags.agent, sandbox=sandbox, root=workspace.root)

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


def _check_flags(flags: Namespace) -> None:
    if not flags.agent and (flags.sandbox or flags.image):
        raise UsageError(
            "--sandbox and --image need --agent",
            "They say where a team of coding agents runs.",
            "Add --agent claude or --agent codex.",
        )
    if flags.image and flags.sandbox not in (None, "docker"):
        raise UsageError(
            f"--image cannot go with --sandbox {flags.sandbox}",
            "An image runs only in Docker.",
            "Leave out one of the two.",
        )


def _key_step(driver: str) -> str:
    """The line that exports a key, unless one is set already."""
    names = plugins.load(plugins.DRIVERS, driver).credentials
    if any(os.environ.get(name) for name in names):
        return ""
    return f"  export {names[0]}=...    # or {', or '.join(names[1:])}\n"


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
        "Move agents/example-agent aside, or write a team that needs no folder:\n"
        "  holt init --agent claude",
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


def _remove_example(workspace: Workspace, scaffold: Sequence[str]) -> list[tuple[str, str]]:
    """A real team has no use for it. One that was edited or committed is the user's by now."""
    rows = []
    for name in scaffold:
        path = workspace.root / name
        if (
            is_plain_path(workspace.root, name)
            and path.read_bytes() == _template("run.sh").encode()
        ):
            path.unlink()
            rows.append((name, "removed"))
            with contextlib.suppress(OSError):  # as far up as the folders are empty
                os.removedirs(path.parent)
    return rows
