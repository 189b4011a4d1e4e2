"""What the writer may be told of a run. All that comes from a run's output passes through here."""

from collections.abc import Collection

from holt.text import first_line
from holt_plugins.drivers.check.results import Run, family_of

_MOST_LISTED = 30


class Feedback:
    """`level` is `full`, `names` or `none`."""

    def __init__(self, level: str) -> None:
        self._level = level

    @property
    def is_full(self) -> bool:
        return self._level == "full"

    def problem(self, problem: str) -> str:
        """How a run failed. An exit status is the tested code's to choose, so it is output too."""
        return problem if self.is_full else "failed"

    def output(self, run: Run) -> str:
        if self.is_full:
            return run.output
        return "This gate does not show its output. Work from the goal and the code."

    def listed(self, title: str, tests: Collection[str]) -> str:
        """Tests under a title, one on each line. Empty if there are none, or they are hidden."""
        names = self._names(tests)
        return f"{title}:{listed(names)}\n" if names else ""

    def in_short(self, tests: Collection[str]) -> str:
        """Name the first of some tests."""
        if not (names := self._names(tests)):
            return "a test"
        return first_line(min(names), 200) + (f" and {len(names) - 1} more" * (len(names) > 1))

    def _names(self, tests: Collection[str]) -> set[str]:
        if self._level == "none":
            return set()
        # Parameters are a test's inputs, and often its answers.
        return set(tests) if self.is_full else set(map(family_of, tests))


def listed(names: Collection[str]) -> str:
    shown = [first_line(name, 200) for name in sorted(names)[:_MOST_LISTED]]
    more = [f"and {len(names) - len(shown)} more"] if len(names) > len(shown) else []
    return "".join(f"\n  {line}" for line in [*shown, *more])
