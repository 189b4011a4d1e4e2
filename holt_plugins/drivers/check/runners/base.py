"""What the gate asks of a test runner's adapter."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from holt.api import Completed, Workbench
from holt_plugins.drivers.check.change import Change
from holt_plugins.drivers.check.definitions import Definition
from holt_plugins.drivers.check.results import Case, Run

#: The reports that holt's own reporters write begin with this.
OWN_REPORT = "holt-report-"


@dataclass
class Invocation:
    """The command as it will be run."""

    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


class Runner:
    """One test runner. `script` is the gate's command, with the base's scripts that it starts."""

    #: Files that only configure the runner, as patterns. The base's tests get the base's.
    settings: ClassVar[Sequence[str]] = ()
    #: How the names of its test files end.
    suffixes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, bench: Workbench, change: Change, script: str) -> None:
        self.bench = bench
        self.change = change
        self.script = script

    def is_used(self) -> bool:
        raise NotImplementedError

    def scripts(self, read: Callable[[str], str]) -> list[str]:
        """The commands that this runner goes on to start. `read` gives a file's text."""
        return []

    def turn_on_report(self, invocation: Invocation) -> None:
        """Change the command so that it says how each test ended."""

    def cases(self, done: Completed) -> list[Case]:
        """The tests that the output tells of, for a runner that writes no JUnit XML."""
        return []

    def is_test_file(self, path: str) -> bool:
        """Whether a file holds only tests, although `tests` does not name it."""
        return False

    def definitions(self, path: str, text: str) -> Iterable[Definition]:
        """The tests that are written in a test file."""
        return ()

    def inline_tests(self, text: str) -> list[tuple[int, int]]:
        """The offsets between which a source file holds tests."""
        return []

    def with_tests_of(self, donor: str, text: str) -> str:
        """A source file's text, with the tests of another version in place of its own."""
        return text

    def restore(self, path: str, base: Run) -> str | None:
        """A file that is partly tests or settings: as changed, but with those parts the base's."""
        return None

    def canaries(self, files: Sequence[str], base: Run) -> Sequence[str]:
        """Which of these files of the base should get a test that must fail."""
        return ()

    def with_canary(self, path: str, text: str, name: str) -> str:
        """A file's text with that test added."""
        return text

    def provide(self, template: str) -> str:
        """Put one of holt's reporters where the sandbox sees it, and return its path there."""
        source = Path(__file__).with_name("templates") / template
        name = template.removesuffix(".txt")
        (self.bench.input_dir / name).write_bytes(source.read_bytes())
        return f"{self.bench.input_path}/{name}"

    def variable(self, name: str) -> str:
        """A variable that the gate's own `environment` sets."""
        return self.bench.variables.get(name, "") if name in self.bench.agent.environment else ""


def with_old_sections(old: str, new: str, header: str) -> str:
    """A TOML or INI file's `new` text, in which the sections that `header` matches are `old`."""

    def split(text: str) -> tuple[list[str], list[str]]:
        sections = re.split(r"(?m)^(?=\[\[?[\w\"'][^\n=,]*\][ \t\r]*(?:#.*)?$)", text)
        chosen = [it for it in sections if re.match(rf"\[+(?:{header})", it)]
        return [it.strip() for it in chosen], [it for it in sections if it not in chosen]

    (wanted, _), (present, others) = split(old), split(new)
    return new if wanted == present else "".join(others) + "".join(f"\n{it}\n" for it in wanted)
