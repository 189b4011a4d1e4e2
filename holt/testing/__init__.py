"""Public. For testing plugins against the real thing: a throwaway project, and contract suites.

with Project() as project:
    board = project.up()
    assert project.json("forage", "--wait", "--goal", "hello")["state"] == "succeeded"
"""

from holt.testing.project import Project
from holt.testing.sandbox_contract import SandboxContract

__all__ = ["Project", "SandboxContract"]
