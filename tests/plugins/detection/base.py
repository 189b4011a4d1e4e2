import json
import tempfile
import unittest
from pathlib import Path

from holt_plugins.detection import detect
from holt_plugins.detection.project import ProjectFiles

PYTEST = "def test_it(): pass\n"
PACKAGE = '[project]\nname = "x"\n'


def package_json(test="node --test", scripts=None, **keys):
    return json.dumps({"scripts": {"test": test, **(scripts or {})}, **keys})


class DetectionTest(unittest.TestCase):
    def files(self, files):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return ProjectFiles(root, files)

    def recipe(self, files, in_image=True):
        return detect(self.files(files), in_image=in_image)
