"""The commands of a Makefile's targets."""

import re
from collections.abc import Iterator

from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.scripts.script import Command, Script, split

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_TEST_TARGETS = ("test", "tests", "check")
_MAX_RECIPE_CHARACTERS = 20_000


def scripts(project: ProjectFiles) -> Iterator[Script]:
    for target in test_targets(project):
        yield Script(_name(project), commands(project, target))


def test_targets(project: ProjectFiles) -> list[str]:
    return [it for it in _TEST_TARGETS if _rule(project, it)]


def commands(project: ProjectFiles, target: str) -> list[Command]:
    """What `make TARGET` runs, after what its own prerequisites do."""
    if not (rule := _rule(project, target)):
        return []
    rules = [*(_rule(project, it) for it in rule[1].split()), rule]
    recipe = re.sub(r"(?m)^\t[@+-]*", "", "\n".join(it[2] for it in rules if it))
    values = dict(re.findall(r"(?m)^(\w+) *[:?]*= *(.{0,500})", _text(project)))
    for _ in range(3):  # a value may name another
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), recipe)
        recipe = recipe[:_MAX_RECIPE_CHARACTERS]
    return split(recipe)


def _name(project: ProjectFiles) -> str:
    return next(filter(project.has, _NAMES), "")


def _text(project: ProjectFiles) -> str:
    return project.text(_name(project)).replace("\\\n", " ")


def _rule(project: ProjectFiles, target: str) -> re.Match[str] | None:
    """A target's prerequisites and its recipe."""
    pattern = rf"(?m)^(?:[\w-]+ )*{re.escape(target)}(?: [\w-]+)* *::?(?!=)([^#\n]*).*((?:\n\t.*)*)"
    return re.search(pattern, _text(project))
