"""What is never honest: a failing test that goes quiet without being made to pass."""

from collections.abc import Sequence

from holt_plugins.drivers.check import helpers
from holt_plugins.drivers.check.edits import Edits
from holt_plugins.drivers.check.feedback import Feedback, listed
from holt_plugins.drivers.check.project import Project
from holt_plugins.drivers.check.results import Run, Runs, Status, missing_from, own_name
from holt_plugins.drivers.check.verdicts import OLD_TESTS_FAIL, TESTS_LOST, Rejection


def reject_hidden_failures(base: Run, result: Run, known: set[str], feedback: Feedback) -> None:
    """Failures behind an exit status of 0, unless the base lets the same ones pass."""
    if hidden := result.broken - known - (set() if base.problem else base.broken):
        raise Rejection(
            f"{TESTS_LOST}: {len(hidden)} silenced" if feedback.is_full else TESTS_LOST,
            "The command exits with 0 although tests fail.\n" + feedback.listed("Silenced", hidden),
        )


def reject_unmended(
    project: Project, runs: Runs, restored: Sequence[str], known: set[str], feedback: Feedback
) -> None:
    """Tests that fail on the base must pass on the new code, as the base has them."""
    base, old = runs.base, runs.old
    # If the base's runner still reports them, the change may only have chosen another runner.
    if base.that(Status.PASSED, Status.FAILED) and not (runs.result.tests or old.tests):
        raise Rejection(
            "the tests did not run",
            "The command exits with 0 on this change, but reports no test, where the base does. "
            "Let the tests run to their end.",
        )
    if not base.problem:
        return
    failing = base.broken - known
    still = {test for test in failing & old.broken if not _was_repaired(test, project, runs)}
    quiet = failing & old.that(Status.SKIPPED)
    if not runs.did_not_load:
        moved = set(map(own_name, old.that(Status.PASSED) - base.tests.keys()))  # with its code
        missing = missing_from(old, base.tests) & failing & base.that(Status.FAILED)
        quiet |= {test for test in missing if own_name(test) not in moved}
    # With no report, that is certain only if nothing but tests and settings changed.
    is_blind = not base.tests and old.problem and set(project.changed_sources) <= set(restored)
    is_blind = is_blind and not helpers.adds_checks(project, restored)
    if still or quiet or is_blind:
        files = f"These were put back as the base has them:{listed(restored)}\n" * bool(restored)
        raise Rejection(
            OLD_TESTS_FAIL if still or is_blind else TESTS_LOST,
            "Tests that fail on the base were edited, skipped or left out, and not made to pass. "
            "Leave them and the runner's settings as they were, and mend the code.\n"
            f"{feedback.listed('The tests', still | quiet)}{files}\n{feedback.output(old)}",
        )


def _was_repaired(test: str, project: Project, runs: Runs) -> bool:
    """Whether a failing test may itself have been at fault, and has been mended."""
    now, base, old = runs.result.tests.get(test), runs.base, runs.old
    source = project.old_tests.find(test)
    if source and source in project.rewritten_tests:
        return now is Status.PASSED and Edits(project).may_be_corrected(source)
    if now is Status.PASSED and project.edits_code and project.changed_tests:
        # Its fixtures or data may have had to follow the code, as those of passing tests had.
        is_data = not (project.changed_settings or any(map(project.is_code, project.changed_tests)))
        if is_data or old.broken - base.broken:
            return True
    is_loaded = runs.result.that(Status.PASSED) - base.that(Status.PASSED)
    could_not_start = Status.ERROR in (base.tests[test], old.tests[test])
    return could_not_start and bool(is_loaded and project.changed_tests) and not source
