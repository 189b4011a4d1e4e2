"""What one run of a suite came to, and how its tests are named."""

import enum
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


class Status(enum.IntEnum):
    """How a test ended. `ERROR` may stand for a whole file that could not be loaded."""

    SKIPPED = 0
    PASSED = 1
    FAILED = 2
    ERROR = 3


BROKEN = (Status.FAILED, Status.ERROR)
Case = tuple[str, Status]


@dataclass(frozen=True, kw_only=True)
class Run:
    """One run of a suite.

    `problem` is empty if the command passed, and `tests` if it made no report. `is_junit` says
    that the report was the runner's own JUnit XML, and `was_stopped` that a limit ended the run.
    """

    problem: str = ""
    output: str = ""
    tests: Mapping[str, Status] = field(default_factory=dict)
    is_junit: bool = False
    was_stopped: bool = False

    def that(self, *statuses: Status) -> set[str]:
        return {test for test, status in self.tests.items() if status in statuses}

    @property
    def broken(self) -> set[str]:
        return self.that(*BROKEN)


@dataclass(frozen=True)
class Runs:
    """The base as it is, the new code under the base's tests, and the change as it is."""

    base: Run
    old: Run
    result: Run

    @property
    def did_not_load(self) -> bool:
        """Whether some of the base's tests could not even be loaded or compiled on the new code."""
        unloaded = self.old.that(Status.ERROR) - self.base.tests.keys()
        return bool(unloaded or (self.old.problem and not self.old.tests))


def numbered(cases: Iterable[Case]) -> dict[str, Status]:
    """Give each case a name of its own: the second one called `x` becomes `x #2`."""
    seen, tests = Counter[str](), {}
    for name, status in cases:
        seen[name] += 1
        tests[name if seen[name] == 1 else f"{name} #{seen[name]}"] = status
    return tests


def family_of(test: str) -> str:
    """A test's name without its parameters or its number."""
    name = re.sub(r" #\d+$", "", test)
    return name.partition("[")[0] or name if name.endswith("]") else name


def own_name(test: str) -> str:
    """A test's name without its file, class or parameters."""
    return family_of(test).rpartition(" > ")[2].rpartition("::")[2].rpartition(".")[2]


def missing_from(run: Run, expected: Iterable[str]) -> set[str]:
    """The expected tests that a run lacks. One that only has other parameters is not missing."""
    expected = set(expected)
    others = Counter(family_of(test) for test in run.tests.keys() - expected)
    lacking = expected - run.tests.keys()
    needed = Counter(map(family_of, lacking))
    return {test for test in lacking if others[family_of(test)] < needed[family_of(test)]}
