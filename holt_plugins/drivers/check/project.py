"""A project's suite as the gate sees it: its runners, and which files are tests or settings."""

import functools
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from holt.api import Workbench
from holt.globs import matching
from holt_plugins.drivers.check.change import Change
from holt_plugins.drivers.check.definitions import Definition, Index, without_comments
from holt_plugins.drivers.check.runners import RUNNERS
from holt_plugins.drivers.check.runners.base import Runner

_STEP = re.compile(r"(?:^|&&)\s*(?![@-]*(?:#|echo |rm |cd ))\S", re.MULTILINE)
_RUNNER_SCRIPT = re.compile(
    r"(run[-_]?)?(tests?|checks?|ci|lint|verify)([-_]\w+)?(\.(\w*sh|py|.?js))?"
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|rs|go|rb|java|kt|c|h|cc|cpp|hpp|sh|bash|pl|pm|awk|php)$")
_MOST_SEARCHED = 200


class Project:
    """`script` is the gate's command with all that it is known to start, as the base has it."""

    def __init__(self, bench: Workbench, change: Change) -> None:
        self.change = change
        self.script = " ".join(bench.agent.command)
        words = set(re.findall(r"[\w./-]+", self.script))
        self._steps = [self.script, *(change.before(it) for it in self._scripts_among(words))]
        self.runners: list[Runner] = []
        #: The makefiles and manifests in which the change takes steps out of that script.
        self.shortened_scripts: list[str] = []
        for kind in RUNNERS:
            if (runner := kind(bench, change, "\n".join(self._steps))).is_used():
                self.runners.append(runner)
                self._steps += self._scripts_of(runner)
        self.script = "\n".join(self._steps)
        for runner in self.runners:
            runner.script = self.script

    def _scripts_of(self, runner: Runner) -> list[str]:
        edited = []

        def read_new(path: str) -> str:
            edited.extend([path] if self.change.is_edited(path) else [])
            return self.change.after(path)

        old, new = runner.scripts(self.change.before), runner.scripts(read_new)
        if len(_STEP.findall("\n".join(new))) < len(_STEP.findall("\n".join(old))):
            self.shortened_scripts += edited
        return old

    def _scripts_among(self, words: set[str]) -> list[str]:
        """The files of the base that these words name, and whose names say that they run tests."""
        named = {word.removeprefix("./") for word in words}.intersection(self.change.old)
        return sorted(it for it in named if _RUNNER_SCRIPT.fullmatch(PurePosixPath(it).name))

    @property
    def is_one_step(self) -> bool:
        """Whether the command starts one runner and nothing else, so its report tells all."""
        steps = (step.strip() for step in re.split(r"&&|\|\||[;|\n]", self.script))
        plain = re.compile(r"$|#|(.* -e?c )?(cd|set|export) |.*\b(make|npm|yarn|pnpm)\b")
        return sum(not plain.match(step) for step in steps) <= 1

    def runs(self, programs: str) -> bool:
        """Whether the command, or one of the base's tests, runs a program that a pattern names."""
        if re.search(programs, self.script):
            return True
        files = [it for it in self.change.old if self.is_test_file(it) and self.is_code(it)]
        files.sort(key=lambda it: not re.search("lint|style|qual|typ", it))
        texts = (without_comments(self.change.before(it)) for it in files[:_MOST_SEARCHED])
        started = re.compile(rf"""(?:import |from |['"]|^\s*)(?:{programs})\b""", re.MULTILINE)
        return any(map(started.search, texts))

    def is_code(self, path: str) -> bool:
        is_bare = "." not in PurePosixPath(path).name
        return bool(_CODE.search(path)) or (is_bare and self.change.after(path).startswith("#!"))

    def runner_of(self, path: str) -> Runner | None:
        return next((it for it in self.runners if path.endswith(it.suffixes)), None)

    def is_test_file(self, path: str) -> bool:
        return path in self.change.named_tests or any(it.is_test_file(path) for it in self.runners)

    @functools.cached_property
    def changed_tests(self) -> list[str]:
        return [path for path in self.change.paths if self.is_test_file(path)]

    @functools.cached_property
    def changed_settings(self) -> list[str]:
        """The changed files that do nothing but configure or start the runner."""
        paths = self.change.paths
        named = matching(paths, [pattern for it in self.runners for pattern in it.settings])
        scripts = self._scripts_among(set(re.findall(r"[\w./-]+", self.script)))
        return sorted({*named, *set(scripts).intersection(paths)})

    @functools.cached_property
    def changed_sources(self) -> list[str]:
        apart = {*self.changed_tests, *self.changed_settings}
        return [path for path in self.change.paths if path not in apart]

    @functools.cached_property
    def edits_code(self) -> bool:
        """Whether a source file of the base changes in more than its tests, comments or spacing."""
        return any(
            without_comments(self.code_of(path, at_base=True)).split()
            != without_comments(self.code_of(path)).split()
            for path in self.changed_sources
            if path in self.change.old and not path.endswith((".md", ".rst", ".txt"))
        )

    def definitions(self, paths: Iterable[str], *, at_base: bool) -> list[Definition]:
        """The tests that are written in these files."""
        read, found = self.change.before if at_base else self.change.after, list[Definition]()
        for path in paths:
            runner = self.runner_of(path)
            if runner and (self.is_test_file(path) or runner.inline_tests(read(path))):
                found.extend(runner.definitions(path, read(path)))
        return found

    @functools.cached_property
    def old_tests(self) -> Index:
        """The tests in the files that the change touches, as the base has them."""
        return Index(self.definitions(self.change.paths, at_base=True))

    @functools.cached_property
    def new_tests(self) -> Index:
        return Index(self.definitions(self.change.paths, at_base=False))

    @functools.cached_property
    def rewritten_tests(self) -> set[Definition]:
        """The base's tests that the change edits or removes."""
        kept = {(it.path, it.text) for it in self.new_tests.all}
        return {it for it in self.old_tests.all if (it.path, it.text) not in kept}

    @functools.cached_property
    def written_tests(self) -> list[Definition]:
        """The tests that the change adds or edits."""
        old = {(it.name, it.text) for it in self.old_tests.all}
        return [it for it in self.new_tests.all if (it.name, it.text) not in old]

    def source_of(self, test: str) -> Definition | None:
        """Where the base defines a test that it reported, also in a file that did not change."""
        words = set(re.findall(r"[\w-]+", test))
        files = [it for it in self.change.old if self.is_test_file(it) and self.runner_of(it)]
        near = [it for it in files if PurePosixPath(it).name.partition(".")[0] in words]
        index = Index([*self.old_tests.all, *self.definitions(near or files[:50], at_base=True)])
        return index.find(test)

    def outside_tests(self, path: str, *, at_base: bool = False) -> str:
        """A test file's helpers and fixtures: its text with the tests and comments blanked."""
        index = self.old_tests if at_base else self.new_tests
        lines = (self.change.before if at_base else self.change.after)(path).split("\n")
        for test in (it for it in index.all if it.path == path):
            lines[test.start - 1 : test.end] = [""] * (test.end - test.start + 1)
        return without_comments("\n".join(lines))

    def code_of(self, path: str, *, at_base: bool = False) -> str:
        """A source file's text with its inline tests blanked, so that lines keep their numbers."""
        text = self.change.before(path) if at_base else self.change.after(path)
        for start, end in reversed(
            runner.inline_tests(text) if (runner := self.runner_of(path)) else []
        ):
            text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
        return text
