"""Python projects."""

import shlex

from holt_plugins.detection import suites
from holt_plugins.detection.project import ProjectFiles, Recipe
from holt_plugins.detection.python import building, declared, interpreter, needs, runners
from holt_plugins.detection.python.installers import Installer

_TEST_NAMES = ("test_*.py", "*_test.py", "*_tests.py", "tests.py", "test.py")


def recipe(project: ProjectFiles, *, in_image: bool) -> Recipe | None:
    if not project.count((".py",)):
        return None
    said = declared.read(project)
    # A script proves nothing: the tests may be those of the projects below, or left out.
    has_own_tests = runners.test_files(project) or project.named(r"test(s|ing)?/.*\.py")
    has_own_tests = has_own_tests or [it for it in said.runner if "doctest" in it]
    settings = [*needs.SETTINGS, *needs.requirements_files(project)]
    runner = (said.runner if has_own_tests else ()) or runners.guess(project, settings)
    if is_pytest := tuple(runner[:2]) == runners.PYTEST:
        runner = [*runner, *(f"--ignore={it}" for it in project.nested)]
    python = interpreter.choose(project, in_image=in_image)
    setup = Installer(project, python, needs.find(project, said), wants_pytest=is_pytest).steps()
    program = ".venv/bin/python" if setup else "python3"
    env = [f"{name}={shlex.quote(value)}" for name, value in said.env.items()]
    if setup and project.folder:  # or another project's .venv might come first
        env.append('PATH="$PWD/.venv/bin:$PATH"')
    steps = [*map(shlex.join, said.before), " ".join([*env, program, shlex.join(runner)])]
    notes = [python.note] if python.note else []
    if services := " and ".join(said.script.services):
        notes.append(f"{said.script.origin} starts {services}. The gate must start its own.")
    return Recipe(
        image=f"python:{python.version}",
        test=" && ".join(steps) if runner else "",
        tests=suites.patterns(project, _TEST_NAMES, any_file=True) or _TEST_NAMES[:1],
        setup=setup,
        rebuild=building.find(project).rebuild(),
        programs=[python.program or "python3", *["cargo"] * bool(project.count(("Cargo.toml",)))],
        # Or running the tests would add __pycache__ to the result, where git does not ignore it.
        environment=["PYTHONDONTWRITEBYTECODE=1"],
        extensions=(".py",),
        origin=said.script.origin,
        notes=notes,
    )
