"""Works out from a project's files how it is set up and tested."""

from holt_plugins.detection import others, python
from holt_plugins.detection.project import ProjectFiles, Recipe

_DETECTORS = (
    others.rust,
    others.go,
    python.recipe,
    others.node,
    others.ruby,
    others.java,
    others.make,
)


def detect(project: ProjectFiles) -> Recipe:
    """The recipe of the language that most files are in, among those that have tests to run."""
    found = [recipe for detector in _DETECTORS if (recipe := detector(project))]
    return max(
        found,
        key=lambda recipe: (bool(recipe.test), project.count(recipe.extensions)),
        default=Recipe(image=others.PLAIN_IMAGE),
    )
