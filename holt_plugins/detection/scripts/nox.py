"""nox's sessions, as far as the text of noxfile.py shows them."""

import ast
import re
from collections.abc import Iterator, Mapping

from holt_plugins.detection.project import ProjectFiles
from holt_plugins.detection.scripts.script import Command, Script

_TEST_SESSION = re.compile(r"(unit_?|py|run_)?tests?|unit")
_UNKNOWN = "{}"


def scripts(project: ProjectFiles) -> Iterator[Script]:
    try:
        module = ast.parse(project.text("noxfile.py"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for function in module.body:
        if isinstance(function, ast.FunctionDef) and _TEST_SESSION.fullmatch(function.name):
            yield _session(function, _constants([*module.body, *function.body]))


def _constants(statements: list[ast.stmt]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for it in statements:
        if isinstance(it, ast.Assign) and isinstance(name := it.targets[0], ast.Name):
            found[name.id] = _words(it.value, found)[:200]
    return found


def _session(function: ast.FunctionDef, constants: Mapping[str, list[str]]) -> Script:
    commands: list[Command] = []
    env = {}
    calls = (it for it in ast.walk(function) if isinstance(it, ast.Call))
    for call in sorted(calls, key=lambda it: it.lineno):
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        words = [word for argument in call.args for word in _words(argument, constants)]
        if method == "install":
            commands.append(["pip", "install", *words])
        elif method in ("run", "run_install", "run_always") and words:
            commands.append(words)
            for it in call.keywords:
                if it.arg == "env" and isinstance(it.value, ast.Dict):
                    for key, value in zip(it.value.keys, it.value.values, strict=True):
                        env["".join(_words(key, constants))] = "".join(_words(value, constants))
    return Script("noxfile.py", commands, env)


def _words(node: ast.expr | None, constants: Mapping[str, list[str]]) -> list[str]:
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.Name(id=name) if name in constants:
            return constants[name]
        case ast.Starred(value=inner):
            return _words(inner, constants)
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
            return [word for part in parts for word in _words(part, constants)]
        case ast.Attribute(attr="posargs"):
            return []
        case ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups]):
            return [f"--group={word}" for it in groups for word in _words(it, constants)]
    return [_UNKNOWN]
