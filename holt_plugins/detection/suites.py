"""Which files make up a project's suite, as patterns for a gate's `tests`."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence

from holt.globs import escape
from holt_plugins.detection.project import ProjectFiles

_TEST_FOLDER = re.compile(r"(?i)t|(__|unit_?|\w+[-_])?(tests?|testing|specs?)(__|suite)?|e2e")
_HAS_TESTS = re.compile(r"(?ms)^class \w+\([\w., ]*TestCase|^\s*def test.*^\s+(self\.)?assert")


def patterns(project: ProjectFiles, names: Sequence[str], *, any_file: bool = False) -> list[str]:
    """The test folders, and those of the file `names` that are also used outside them.

    A folder counts only if it holds a file with such a name, since `testing/` may as well be
    code that the project ships. With `any_file`, one at the top counts whatever it holds.
    """
    is_test = re.compile("|".join(map(fnmatch.translate, names))).match
    folders, loose = set[str](), set[str]()
    for path in project.paths:
        name, top = posixpath.basename(path), path.partition("/")[0]
        if any_file and top != path and _TEST_FOLDER.fullmatch(top):
            folders.add(top)
        elif is_test(name):
            if folder := _test_folder(path):
                folders.add(folder)
            elif not _is_shipped(project, path):
                loose.update(it for it in names if fnmatch.fnmatchcase(name, it))
    return [*(f"/{escape(it)}/" for it in sorted(folders)), *(it for it in names if it in loose)]


def _is_shipped(project: ProjectFiles, path: str) -> bool:
    """Whether it is a module of the project's that only has a test's name, as Jinja's tests.py."""
    if posixpath.basename(path) not in ("test.py", "tests.py"):
        return False
    return not _HAS_TESTS.search(project.text(path))


def _test_folder(path: str) -> str:
    """The outermost folder of tests that `path` lies in, or ''."""
    parts = path.split("/")[:-1]
    depth = next((n for n, part in enumerate(parts, 1) if _TEST_FOLDER.fullmatch(part)), 0)
    return "/".join(parts[:depth])
