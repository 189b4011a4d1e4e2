"""Works out from a project's files how it is set up and tested."""

import dataclasses

from holt_plugins.detection import node, others, python
from holt_plugins.detection.project import ProjectFiles, Recipe


def detect(project: ProjectFiles, *, in_image: bool = False) -> Recipe:
    """The recipe of the language that most files are in, among those that have tests to run.

    With `in_image` it runs in the recipe's image, and else with this machine's toolchains.
    """
    in_python = python.recipe(project, in_image=in_image)
    # A crate that is a Python extension is tested from Python.
    is_extension = in_python and in_python.test and in_python.rebuild is None
    candidates = (
        None if is_extension else others.rust(project, in_image=in_image),
        others.go(project),
        in_python,
        node.recipe(project),
        others.ruby(project),
        others.java(project),
    )
    found = [it for it in candidates if it]
    is_compiled = in_python and in_python.test and in_python.rebuild != []
    with_make = [*found, *filter(None, [None if is_compiled else others.make(project)])]
    best = max(
        with_make,
        key=lambda recipe: (bool(recipe.test), project.count(recipe.extensions)),
        default=Recipe(image=others.PLAIN_IMAGE),
    )
    passed_over = [f"No gate runs `{it.test}`." for it in found if it.test and it is not best]
    return dataclasses.replace(best, notes=[*best.notes, *passed_over])
