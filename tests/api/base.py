"""Installs plugins for a test, as a stranger's package would be."""

import re
import unittest
from pathlib import Path

from holt.testing import Project

ROOT = Path(__file__).parents[2]


def example(marker, page="plugins"):
    """The block of Python in the manual that holds this text."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    return next(block for block in blocks if marker in block)


class PluginTest(unittest.TestCase):
    """Each holt is a new process, since a process looks for plugins once."""

    def setUp(self):
        self.project = self.enterContext(Project())
        self.site = self.project._scratch / "site"
        self.project.env["PYTHONPATH"] = str(self.site)

    def install(self, modules, entry_points):
        info = self.site / "odd_plugins-2.5.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: odd-plugins\nVersion: 2.5\n")
        (info / "entry_points.txt").write_text(entry_points)
        for name, code in modules.items():
            (self.site / f"{name}.py").write_text(code)
