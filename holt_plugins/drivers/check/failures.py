"""A run that failed: which failures are the change's own, and which `known_failures` excuses."""

import fnmatch
import re
from collections.abc import Sequence

from holt_plugins.drivers.check.feedback import Feedback
from holt_plugins.drivers.check.results import Run, family_of, missing_from
from holt_plugins.drivers.check.suite import Suite
from holt_plugins.drivers.check.verdicts import Rejection


def known_among(run: Run, suite: Suite, known: Sequence[str]) -> set[str]:
    """The failures of a run that `known_failures` names. The word `base` names the base's."""
    patterns = [_dotted(name) for name in known if name != "base"]
    found = {
        test
        for test in run.broken
        for name in (_dotted(test), _dotted(family_of(test)) if " #" not in test else "")
        if any(f".{name}".endswith(f".{it}") or fnmatch.fnmatchcase(name, it) for it in patterns)
    }
    return found | (run.broken & suite.base.broken if "base" in known else set())


def _dotted(name: str) -> str:
    """One spelling for `tests/test_a.py::test_b` and `tests.test_a.test_b`."""
    return re.sub(r"\.py::|::|/| > ", ".", name)


def excuse(run: Run, suite: Suite, known: Sequence[str], feedback: Feedback) -> set[str]:
    """Return the failures of a failed run if all of them are known. Else raise `Rejection`."""
    summary = f"{suite.name} {feedback.problem(run.problem)}"
    if run.was_stopped:
        raise Rejection(summary, feedback.output(run))
    base, excused = suite.base, known_among(run, suite, known)
    others, note = run.broken - excused, ""
    if excused and not others:
        if base.problem and run.problem != base.problem:
            note = "Only known failures were reported, but the base ends in another way.\n"
        elif not base.problem and missing_from(run, base.tests):
            note = "Only known failures were reported, but other tests did not run.\n"
        else:
            return excused
    elif not run.broken and base.problem:
        note = "It fails on the base too, and no report says which tests do.\n"
    lists = (
        feedback.listed("New failures", others - base.broken),
        feedback.listed(
            "These fail on the base too, and must pass all the same", others & base.broken
        ),
        feedback.listed("Known failures, which need not be mended", excused),
    )
    if others and others <= base.broken:
        summary += ", as on the base"
    raise Rejection(summary, f"{''.join(lists)}{note}\n{feedback.output(run)}".strip())
