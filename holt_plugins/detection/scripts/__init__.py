"""Reads the scripts that a project tests itself with. Nothing of the project's is run."""

from collections.abc import Iterator

from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.scripts import makefile, nox, tasks, tox, workflows
from holt_plugins.detection.scripts.script import Script


def scripts(project: ProjectFiles) -> Iterator[Script]:
    """Each script that may run the tests, those that say most about what they need first."""
    for source in (tox, nox, tasks, workflows, makefile):
        yield from source.scripts(project)
