"""The holt.yml that `init --agent` writes: a coder, each project's tests and a reviewer."""

import re
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import yaml

from holt.globs import escape
from holt_plugins.detection.monorepo import Project
from holt_plugins.detection.toolchains import mounts

IN_IMAGE = ("docker", "kubernetes")  # the sandboxes whose agents need an `image`
_MAX_NAME = 60


@dataclass(frozen=True, kw_only=True)
class Member:
    """What the template needs to know of one agent."""

    name: str = ""
    image: str = ""
    environment: Sequence[str] = ()
    command: str = ""
    tests: Sequence[str] = ()
    paths: Sequence[str] = ()
    needs_network: bool = False


class Team:
    """The team for some projects. The coder and the reviewer run where the first one's tests do."""

    def __init__(self, projects: Sequence[Project], sandbox: str) -> None:
        self._projects = projects
        self._sandbox = sandbox
        # All images run the one `setup`, so each must be told which of its lines are meant.
        self._images_differ = sandbox in IN_IMAGE and len({it.recipe.image for it in projects}) > 1
        self.gates: list[Member] = []
        for project in projects:
            if project.recipe.test:
                self.gates.append(self._gate(project))

    def render(
        self, template: str, *, driver: str, keys: Mapping[str, Any], root: Path, offers_hooks: bool
    ) -> str:
        recipes = [it.recipe for it in self._projects]
        programs = [name for it in recipes for name in it.programs]
        programs += keys.get("command", [])[:1]
        variables = list(dict.fromkeys(line for it in recipes for line in it.environment))
        first = self._projects[0]
        jinja = jinja2.Environment(
            trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
        )
        jinja.filters.update(flow=_flow, block=_block)
        return jinja.from_string(template).render(
            sandbox=self._sandbox,
            driver=driver,
            keys=keys,
            mounts=mounts(programs, root) if self._sandbox == "bwrap" else [],
            setup=self._steps("setup"),
            rebuild=self._steps("rebuild") if self._can_rebuild() else None,
            instructions=self._instructions(),
            coder=Member(image=self._image(first), environment=variables + self._mark(first)),
            reviewer=Member(image=self._image(first), environment=self._mark(first)),
            gates=self.gates,
            offers_hooks=offers_hooks,
        )

    def _gate(self, project: Project) -> Member:
        recipe, folder = project.recipe, project.folder
        return Member(
            name=self._free_name(project),
            image=self._image(project),
            environment=self._mark(project),
            command=f"cd {_quoted(folder)} && {recipe.test}" if folder else recipe.test,
            tests=[_below(folder, it) for it in recipe.tests],
            paths=project.paths,
            needs_network=recipe.test_needs_network,
        )

    def _free_name(self, project: Project) -> str:
        words = [project.title, *re.findall(r"[A-Za-z0-9]+", project.folder)]
        name, taken = "-".join(words)[:_MAX_NAME], {it.name for it in self.gates}
        return f"{name}-{len(taken) + 1}" if name in taken else name

    def _image(self, project: Project) -> str:
        return project.recipe.image if self._sandbox in IN_IMAGE else ""

    def _mark(self, project: Project) -> list[str]:
        return [f"IMAGE={project.recipe.image}"] if self._images_differ else []

    def _can_rebuild(self) -> bool:
        return all(it.recipe.rebuild is not None for it in self._projects)

    def _steps(self, kind: str) -> list[str]:
        """The lines of every project's `setup` or `rebuild`. Those that several share run once."""
        blocks = []
        for project in self._projects:
            recipe = project.recipe
            steps = list(getattr(recipe, kind))
            if kind == "setup" and not self._can_rebuild():
                steps += recipe.rebuild or ()  # `setup` must then do all of it
            folder = project.folder if recipe.setup_folder is None else recipe.setup_folder
            if steps and folder:
                steps = ["(", *_indented([f"cd {_quoted(folder)}", *steps]), ")"]
            if steps and self._images_differ:
                test = f'if [ "$IMAGE" = {shlex.quote(recipe.image)} ]; then'
                steps = [test, *_indented(steps), "fi"]
            blocks.append(tuple(steps))
        return [line for block in dict.fromkeys(blocks) for line in block]

    def _instructions(self) -> list[str]:
        commands = [it.command for it in self.gates]
        lines = [f"Run the tests with `{it}`." for it in commands]
        if len(commands) > 1:
            lines = ["From the top folder, run those of these that your change concerns:"]
            lines += [f"- `{it}`" for it in commands]
        if lines and self._can_rebuild() and (steps := self._steps("rebuild")):
            lines += ["If you changed what is compiled or generated, first run:", *_indented(steps)]
        return lines


def _below(folder: str, pattern: str) -> str:
    """A project's pattern, as the top of the repository must spell it."""
    if not folder:
        return pattern
    return f"/{escape(folder)}{'' if pattern.startswith('/') else '/**/'}{pattern}"


def _quoted(folder: str) -> str:
    return shlex.quote(f"./{folder}" if folder.startswith("-") else folder)


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _flow(value: str | Sequence[str]) -> str:
    """YAML on one line, quoted only if it must be."""
    data = value if isinstance(value, str) else list(value)
    style = None if "".join(value).isprintable() else '"'
    text = yaml.safe_dump(
        data, default_flow_style=True, default_style=style, width=1 << 30, allow_unicode=True
    )
    return text.removesuffix("...\n").strip()


def _block(lines: Sequence[str], indent: int = 0) -> str:
    if len(lines) < 2 or not "".join(lines).isprintable():
        return _flow("\n".join(lines))
    return "|\n" + textwrap.indent("\n".join(lines), " " * (indent + 2))
