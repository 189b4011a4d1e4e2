"""Cargo, whose report is its output, and whose tests may lie inside the source files."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from holt.api import Completed
from holt_plugins.drivers.check.change import line_at
from holt_plugins.drivers.check.definitions import Definition, without_comments
from holt_plugins.drivers.check.results import Case, Run, Status
from holt_plugins.drivers.check.runners import rust
from holt_plugins.drivers.check.runners.base import Invocation, Runner, with_old_sections

_COLOUR = re.compile(r"\x1b\[[\d;]*m|\x1b\(B")
_TARGET = re.compile(r"^ +(?:Running (?:unittests )?(\S+)|Doc-tests )", re.MULTILINE)
_RESULT = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_STATUS_OF = {"ok": Status.PASSED, "FAILED": Status.FAILED, "ignored": Status.SKIPPED}
_CANARY = "\n#[test]\nfn {name}() {{\n    assert_eq!(1, 2);\n}}\n"


class Cargo(Runner):
    settings = ("**/.cargo/config*", "nextest.toml", "clippy.toml", ".clippy.toml")
    suffixes = (".rs",)

    def is_used(self) -> bool:
        return bool(re.search(r"\bcargo\b", self.script))

    def turn_on_report(self, invocation: Invocation) -> None:
        """Have every target run, so that the report is whole."""
        if "fail-fast" in self.script:
            return
        argv = invocation.argv
        if PurePosixPath(argv[0]).name == "cargo" and (verbs := {"test", "run"} & {*argv[1:3]}):
            argv.insert(argv.index(verbs.pop()) + 1, "--no-fail-fast")
        command = re.compile(r"\bcargo (\+\S+ )?(test|nextest run)(?!\S)")
        argv[:] = [command.sub(r"\g<0> --no-fail-fast", word) for word in argv]

    def cases(self, done: Completed) -> list[Case]:
        out, err = (
            _COLOUR.sub("", it.decode(errors="replace")) for it in (done.stdout, done.stderr)
        )
        targets = itertools.chain(_TARGET.findall(out + err), itertools.repeat(""))
        found = []
        for block, target in zip(
            re.split(r"(?m)^running \d+ tests?$", out)[1:], targets, strict=False
        ):
            for name, ending in _RESULT.findall(block.partition("\nfailures:\n")[0]):
                example, is_example = re.subn(r" ?\(line \d+\).*", "", name)
                found.append((example if is_example else f"{target} > {name}", _STATUS_OF[ending]))
        return found

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(r"(^|/)(tests?\.rs|tests/.*\.rs)$", path))

    def definitions(self, path: str, text: str) -> Iterable[Definition]:
        for kind, name, (start, end) in rust.items(text):
            if kind == "fn":
                body = without_comments(text[start:end])
                yield Definition(path, name, line_at(text, start), line_at(text, end), body)

    def inline_tests(self, text: str) -> list[tuple[int, int]]:
        return list(rust.outermost(text).values())

    def restore(self, path: str, base: Run) -> str | None:
        if not self.change.is_edited(path):
            return None
        if PurePosixPath(path).name == "Cargo.toml":
            sections = r"test\]|lints|profile\.test"
            return with_old_sections(self.change.before(path), self.change.after(path), sections)
        if not path.endswith(".rs"):
            return None
        old, new = self.change.before(path), self.change.after(path)
        was, now = rust.comments(old), rust.comments(new)
        for name, (start, end) in reversed(now.items()):
            if name in was and "```" in (comment := old[slice(*was[name])]):
                new = new[:start] + comment + new[end:]
        return self.with_tests_of(old, new)

    def with_tests_of(self, donor: str, text: str) -> str:
        theirs, ours = rust.outermost(donor), rust.outermost(text)
        for key, (start, end) in reversed(ours.items()):
            text = text[:start] + donor[slice(*theirs.get(key, (0, 0)))] + text[end:]
        lacking = (donor[slice(*span)] for key, span in theirs.items() if key not in ours)
        return text + "".join(f"\n{it}\n" for it in lacking if not self._has_moved(it))

    def _has_moved(self, tests: str) -> bool:
        """Whether these tests went word for word to a new source file, with what they test."""
        added = (it for it in self.change.paths if it not in self.change.old and it.endswith(".rs"))
        sources = (self.change.after(path) for path in added if not self.is_test_file(path))
        return any(tests in text for text in sources)

    def canaries(self, files: Sequence[str], base: Run) -> Sequence[str]:
        """The first test file, and each changed file with tests inside."""
        tested = [
            it for it in self.change.paths if it.endswith(".rs") and self.change.is_edited(it)
        ]
        chosen = [path for path in (*files[:1], *tested) if "#[test]" in self.change.before(path)]
        return list(dict.fromkeys(chosen))

    def with_canary(self, path: str, text: str, name: str) -> str:
        modules = [end for kind, _, (_, end) in rust.items(text) if kind == "mod"]
        at = modules[-1] - 1 if modules and text[modules[-1] - 1] == "}" else len(text)
        return text[:at] + _CANARY.format(name=name) + text[at:]
