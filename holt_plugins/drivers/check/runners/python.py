"""What pytest and unittest share: Python's test files, doctests and the files it loads unasked."""

import ast
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from holt_plugins.drivers.check.definitions import Definition, by_indentation
from holt_plugins.drivers.check.results import Run, Status, family_of
from holt_plugins.drivers.check.runners.base import Runner

LOADED_UNASKED = ("sitecustomize.py", "usercustomize.py", "*.pth", "*.pyc", ".venv/")
_TEST = re.compile(
    r"^(?:[ \t]*@(?:.*\n)(?:(?![ \t]*(?:@|def |class |async )).*\n){0,200}?){0,20}"
    r"[ \t]*(?:async )?def (?P<name>test\w*)",
    re.MULTILINE,
)
_MAIN = re.compile(r"^(?=if __name__ ==)|\Z", re.MULTILINE)
_FUNCTION = """

def test_{name}():
    assert len("a") == 2
"""
_CLASS = """

class TestZz{name}(__import__("unittest").TestCase):
    def test_{name}(self):
        for check in (
            lambda: self.assertEqual(1, 2),
            lambda: self.assertAlmostEqual(1, 2),
            lambda: self.assertTrue(0),
            lambda: self.assertIn(1, []),
            lambda: self.assertRaises(KeyError, int),
        ):
            try:
                check()
            except AssertionError:
                continue
            return
        assert len("a") == 2
"""


class Python(Runner):
    suffixes = (".py",)

    def definitions(self, path: str, text: str) -> Iterable[Definition]:
        return by_indentation(path, text, _TEST)

    def canaries(self, files: Sequence[str], base: Run) -> Sequence[str]:
        # One process runs them all. In the last file, it stops no other test under `-x`.
        ran = [test for test, status in base.tests.items() if status is not Status.SKIPPED]
        for test in reversed(ran):
            words = set(family_of(test).split("."))
            if near := [path for path in files if PurePosixPath(path).stem in words]:
                return [max(near, key=lambda it: len(words.intersection(it.split("/"))))]
        named = [path for path in files if PurePosixPath(path).name.startswith("test")]
        return [] if base.tests else named[-1:]

    def with_canary(self, path: str, text: str, name: str) -> str:
        has_classes = re.search(r"^class .*Test.*\(|^class .*\(.*Test", text, re.MULTILINE)
        canary = (_FUNCTION + _CLASS if has_classes else _FUNCTION).format(name=name)
        return _MAIN.sub(lambda _: canary, text, count=1)

    def restore(self, path: str, base: Run) -> str | None:
        """Put back the docstrings that the base ran as doctests."""
        old, new = self.change.before(path), self.change.after(path)
        if not path.endswith(".py") or ">>>" not in old:
            return None
        file = PurePosixPath(path)
        module = file.parent.name if file.stem == "__init__" else file.stem
        was, lines = _docstrings(old, module), new.split("\n")
        for name, now in sorted(_docstrings(new, module).items(), key=lambda it: -it[1].start):
            if name in was and any(f".{test}".endswith(f".{name}") for test in base.tests):
                lines[now] = old.split("\n")[was[name]]
        return "\n".join(lines)


def _docstrings(text: str, module: str) -> dict[str, slice]:
    """The lines of each docstring, by the dotted name of what it documents."""
    try:
        pending: list[tuple[str, ast.AST]] = [(module, ast.parse(text))]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found = {}
    while pending:
        name, node = pending.pop()
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if ast.get_docstring(node) is not None:
                found[name] = slice(node.body[0].lineno - 1, node.body[0].end_lineno)
            pending += [(f"{name}.{getattr(it, 'name', '')}", it) for it in node.body]
    return found
