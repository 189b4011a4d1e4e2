"""Node: its own test runner, and the scripts of package.json that start any other."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

from holt_plugins.drivers.check.definitions import Definition, by_indentation
from holt_plugins.drivers.check.results import Run
from holt_plugins.drivers.check.runners.base import OWN_REPORT, Invocation, Runner

_TEST_KEYS = ("scripts", "config", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig")
_TEST = re.compile(
    r"""^[ \t]*(?:await )?(?:t\.)?(?P<function>x?(?:test|it))(?:\.\w+)?\(\s*"""
    r"""(?P<quote>['"`])(?P<name>.*?)(?P=quote)""",
    re.MULTILINE,
)
_CANARY = """
;{test}('{name}', () => {{
  const a = {name}Assert;
  const checks = ['equal', 'strictEqual', 'deepEqual', 'deepStrictEqual'].flatMap(
    (it) => [() => a[it](1, 2), () => a.strict[it](1, 2)]);
  checks.push(() => a.ok(0), () => a.throws(() => 0), () => a.match('', /a/));
  for (const check of checks) {{
    try {{ check(); }} catch {{ continue; }}
    return;
  }}
  throw new Error('must fail');
}});
"""


class Node(Runner):
    settings = (
        *(".npmrc", ".yarnrc*", "node.config.json", "node_modules/", ".mocharc*", ".taprc"),
        *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "ava.config.*"),
        *(".c8rc*", ".nycrc*", ".eslintrc*", ".eslintignore", "eslint.config.*"),
    )
    suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")

    def is_used(self) -> bool:
        return bool(re.search(r"\b(node|npm|npx|yarn|pnpm|jest|mocha|vitest)\b", self.script))

    def scripts(self, read: Callable[[str], str]) -> list[str]:
        manifests = [
            path
            for path in self.change.old
            if PurePosixPath(path).name == "package.json" and path[:-13] in self.script
        ]
        pending = [
            (name, str(text))
            for path in manifests
            if isinstance(scripts := _parse(read(path)).get("scripts"), dict)
            for name, text in scripts.items()
        ]
        found: list[str] = []
        while True:
            words = set(re.findall(r"[\w:-]+", " ".join([self.script, *found])))
            called = [it for it in pending if {it[0], re.sub("^(pre|post)", "", it[0])} & words]
            if not called:
                return found
            found += [text for _, text in called]
            pending = [it for it in pending if it not in called]

    def turn_on_report(self, invocation: Invocation) -> None:
        own = self.variable("NODE_OPTIONS")
        script = f"{self.script} {own}"
        if not re.search(r"\s--test(?![\w-])", script) or re.search(r"reporter[= ]junit", script):
            return
        # Node pairs reporters with destinations in order, and wants as many of one as the other.
        reporter, to_stdout = (
            self.provide("holt_reporter.mjs"),
            "--test-reporter-destination=stdout",
        )
        flags = [f"--test-reporter={json.dumps(reporter)}", to_stdout]
        if "--test-reporter" not in script:
            flags += ["--test-reporter=spec", to_stdout]
        elif "--test-reporter-destination" not in script:
            flags.append(to_stdout)
        invocation.env["NODE_OPTIONS"] = " ".join([*flags, own]).strip()
        invocation.env["HOLT_REPORT"] = f"{self.bench.output_path}/{OWN_REPORT}"

    def definitions(self, path: str, text: str) -> Iterable[Definition]:
        return by_indentation(path, text, _TEST)

    def restore(self, path: str, base: Run) -> str | None:
        if PurePosixPath(path).name != "package.json" or not self.change.is_edited(path):
            return None
        old, new = _parse(self.change.before(path)), _parse(self.change.after(path))
        restored = {key: value for key, value in new.items() if key not in _TEST_KEYS}
        restored |= {key: old[key] for key in _TEST_KEYS if key in old}
        return None if restored == new else json.dumps(restored, indent=2) + "\n"

    def canaries(self, files: Sequence[str], base: Run) -> Sequence[str]:
        # Each file runs in a process of its own, with only the modules that it loads.
        ran = {test.partition(" > ")[0] for test in base.tests}
        named = [path for path in files if any(f"/{path}".endswith(f"/{it}") for it in ran)]
        return [path for path in named or files if _TEST.search(self.change.before(path))]

    def with_canary(self, path: str, text: str, name: str) -> str:
        calls = [found["function"].lstrip("x") for found in _TEST.finditer(text)]
        is_module = re.search(r"^(import|export)\s", text, re.MULTILINE)
        load = "import {} from '{}';" if is_module else "const {} = require('{}');"
        lines = [text, "/* eslint-disable */", ";" + load.format(f"{name}Assert", "assert")]
        test = calls[0] if calls else "test"
        if "node:test" in text:
            lines.append(load.format(test := f"{name}Test", "node:test"))
        return "\n".join(lines) + _CANARY.format(test=test, name=name)


def _parse(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
