"""A repository's pre-commit configuration as a gate, since Holt runs no hook on the host."""

from holt_plugins.detection.monorepo import Project
from holt_plugins.detection.project import Recipe

CONFIG = ".pre-commit-config.yaml"
_PRE_COMMIT = "PRE_COMMIT_HOME=$PWD/.pre-commit/hooks .pre-commit/venv/bin/pre-commit"

PRE_COMMIT = Project(
    folder="",
    title="Hooks",
    recipe=Recipe(
        image="python:3.12",
        setup=[
            "python3 -m venv .pre-commit/venv && .pre-commit/venv/bin/pip install pre-commit",
            f"{_PRE_COMMIT} install-hooks --config {CONFIG}",
        ],
        # As in a commit, only the changed files count. That one hook is about the branch.
        test=f"SKIP=no-commit-to-branch {_PRE_COMMIT} run --show-diff-on-failure "
        '--from-ref "$HOLT_BASE_COMMIT" --to-ref HEAD',
        tests=[f"/{CONFIG}"],
        programs=["python3"],
    ),
)
